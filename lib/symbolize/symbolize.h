/*
 * lib/symbolize turns a binary's symbols and lines into a profile's rows, so that the recorder's
 * symbolizer and the reports follow the same rules. It works in memory, and writes no database.
 */
#ifndef OPLITE_SYMBOLIZE_SYMBOLIZE_H
#define OPLITE_SYMBOLIZE_SYMBOLIZE_H

#include "lib/store/model.h"
#include "lib/symbols/find/binary.h"

/* False for a kind of image that has no file. */
bool symbolize_request(const struct image *image, const char *release,
		       struct binary_request *request);
enum name_source symbolize_source(const struct binary *binary);
/* Notes in the row what a binary that was found adds: its file, names and lines. */
struct error *symbolize_adopt_binary(struct image *image, const struct binary *binary,
				     struct pool *strings);
/* Makes `failure` the image's problem. NULL takes an earlier one back. */
struct error *symbolize_note_unread_lines(struct image *image, const char *failure,
					  struct pool *strings);
bool symbolize_has_unread_lines(const struct image *image);
/*
 * Fills in all of a symbol but its image and line, from a match at a link-time address. Code
 * without a name is called after the image and its own start, as in "libz.so.1+0x5a20". A stretch
 * that is not known to be one function is a range, as in "libz.so.1+0x5a20..0x7000".
 */
struct error *symbolize_make_symbol(const struct image *image, const struct symtab *table,
				    const char *section, const struct symtab_match *match,
				    struct pool *strings, struct symbol *symbol);
/* The kernel code that a CPU first runs for an interrupt or an exception. */
bool symbolize_is_interrupt_entry(const char *name);
bool symbolize_is_idle_function(const char *name);

#endif
