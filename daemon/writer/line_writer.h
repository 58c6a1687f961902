/* Stores the source files, lines and inlined calls of frames and symbols. */
#ifndef OPLITE_DAEMON_WRITER_LINE_WRITER_H
#define OPLITE_DAEMON_WRITER_LINE_WRITER_H

#include "daemon/records/row_batch.h"
#include "daemon/writer/named_image.h"
#include "lib/store/write/writer.h"

struct known_file {
	struct source_file key;
	row_id id;
};

struct line_writer {
	struct store *store;
	struct pool *strings;
	bool is_offline;
	struct table source_files, jit_calls;
};

void line_writer_init(struct line_writer *writer, struct store *store, struct pool *strings,
		      bool is_offline);
void line_writer_deinit(struct line_writer *writer);

/* For the frames and symbols that are new since the last time. The image's binary must be open. */
struct error *line_writer_add_lines(struct line_writer *writer, struct named_image *image);

/* *id is 0 if the path is NULL. */
struct error *line_writer_jit_file(struct line_writer *writer, const char *path, bool is_trusted,
				   row_id *id);
/* Replaces *id, which is that of its parent. */
struct error *line_writer_jit_call(struct line_writer *writer, const struct batch_call *call,
				   bool is_trusted, row_id *id);

#endif
