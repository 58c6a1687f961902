/* Names each address once, while its code still exists, and stores its image, symbol and line. */
#ifndef OPLITE_DAEMON_WRITER_SYMBOLIZER_H
#define OPLITE_DAEMON_WRITER_SYMBOLIZER_H

#include "daemon/records/row_batch.h"
#include "lib/store/write/writer.h"
#include "lib/symbols/find/finder.h"

struct kallsyms;
struct symbolizer;

struct symbolizer_options {
	struct store *store;
	row_id run;
	struct finder *finder;
	const char *kallsyms_path, *kernel_release;
	struct build_id kernel_build_id;
	/* If not NULL: the core kernel's functions, for the first symbolizer to take. */
	struct kallsyms *read_ahead;
	bool skip_lines;
	const struct offline *offline; /* NULL while recording */
};

struct named_frame {
	row_id id;
	uint32_t symbol; /* its index among its image's, plus 1; 0 if it has none */
	bool is_kernel;
	bool enters_interrupt; /* so the frame below it was interrupted, and made no call */
};

struct error *symbolizer_create(const struct symbolizer_options *options,
				struct symbolizer **symbolizer);
void symbolizer_destroy(struct symbolizer *symbolizer);
/* Reads the image's names, taking its descriptor. Nothing is stored until it has a frame. */
struct error *symbolizer_open_image(struct symbolizer *symbolizer, struct image_source *source);
/* Replaces the row if named->id is not 0. */
struct error *symbolizer_add_frame(struct symbolizer *symbolizer, const struct batch_frame *frame,
				   struct named_frame *named);
/* The same for JIT code, which brings its lines. `calls` are those of its batch. */
struct error *symbolizer_rename_frame(struct symbolizer *symbolizer,
				      const struct renamed_frame *renamed,
				      const struct batch_call *calls, struct named_frame *named);
/* NULL if the frame, which is of that image, has none. It lasts until a frame is added. */
const struct symbol *symbolizer_symbol(const struct symbolizer *symbolizer, uint32_t image,
				       const struct named_frame *named);
/* For the frames added since the last time. */
struct error *symbolizer_add_lines(struct symbolizer *symbolizer);
/* These add the missing lines and then let the files go. */
struct error *symbolizer_close_image(struct symbolizer *symbolizer, uint32_t number);
struct error *symbolizer_close_all(struct symbolizer *symbolizer);

#endif
