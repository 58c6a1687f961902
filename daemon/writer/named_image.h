/* An image as the writer knows it. Private to symbolizer.c and line_writer.c. */
#ifndef OPLITE_DAEMON_WRITER_NAMED_IMAGE_H
#define OPLITE_DAEMON_WRITER_NAMED_IMAGE_H

#include "lib/symbolize/symbolize.h"

struct stored_symbol {
	struct code_address key;
	row_id id;
	struct symbol row;
};

struct stored_frame {
	row_id id;
	struct frame row;
};

struct named_image {
	struct image row;
	row_id id;
	struct binary *binary;
	struct symtab from_kallsyms; /* for a module with no file */
	const struct symtab *symbols;
	struct table stored_symbols;
	struct table source_files; /* by path alone, so that each is read once */
	/* Those that have yet to be given their lines. */
	VECTOR(struct stored_frame) new_frames;
	uint32_t first_new_symbol;
	bool is_unverified;
	bool lacks_lines; /* or inlined calls, which a report may yet find */
};

#endif
