/* What things are called in a report. A NULL result means out of memory. */
#ifndef OPLITE_REPORT_COMMON_LABELS_H
#define OPLITE_REPORT_COMMON_LABELS_H

#include "report/common/report.h"

/* The column that adds a clock's samples and off-CPU time. */
#define WALL_TIME_NAME "wall-time"

static inline uint64_t frame_vma(const struct report *report, const struct frame *frame)
{
	return report->profile->images.items[frame->image].base + frame->address;
}

const char *app_label(const struct report *report, row_id app);
const char *image_label(const struct report *report, row_id image);
const char *function_label(struct report *report, const struct symbol *row);
/* As in OProfile, code with no symbol at all goes by its image's full path. */
const char *symbol_label(struct report *report, row_id image, row_id symbol);
/* A module's name, or in brackets what else the CPU was in: [kernel], [user space], [idle]. */
const char *module_label(const struct profile *profile, const struct sample_group *group);
const char *image_module_label(const struct image *image, enum cpu_mode mode);
/* NULL if there is no file. */
const char *file_label(const struct report *report, row_id file);
/* "file.c:12", or OProfile's words for none. */
const char *line_label(struct report *report, row_id file, int line);
/* Its name, or what was typed if another column has the same name. */
const char *event_label(const struct selection *selection, row_id event);

/* The text as put_visible() writes it, interned; "?" if it is empty. */
const char *visible_copy(struct pool *strings, const char *text);

#endif
