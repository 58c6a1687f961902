/* The text of `perf script`: a line for each sample, and under it one for each frame. */
#include <inttypes.h>

#include "lib/base/escape.h"
#include "lib/cli/moment.h"
#include "report/common/labels.h"
#include "report/export/exporters.h"

enum {
	/* A row without times is repeated for each sample, up to this many, which share its weight.
	 */
	MOST_REPEATS = 10000
};

/* Each frame's line is formatted once. */
typedef VECTOR(const char *) frame_lines;

static const char *format_frame(struct report *report, const struct frame *frame)
{
	const struct image *image = &report->profile->images.items[frame->image];
	/* Readers know kernel frames by this name. */
	const char *path = image->kind == IMAGE_KERNEL ? "[kernel.kallsyms]" : image->path;
	const char *name = symbol_label(report, frame->image, frame->symbol);
	name = name ? visible_copy(&report->strings, name) : NULL;
	char *word CLEANUP(free) = visible_string(or_empty(path));
	/* They find the path by the last space and its parentheses. */
	for (char *at = word; at && (at = strpbrk(at, " ()"));)
		*at = '_';
	return name && word ? pool_format(&report->strings, "\t%16" PRIx64 " %s (%s)\n",
					  image->base + frame->address, name, word)
			    : NULL;
}

static struct error *write_stack(struct report *report, row_id stack, frame_lines *lines)
{
	const struct profile *profile = report->profile;
	const row_id *focus_calls = report->selection->focus_calls.items;
	while (stack) {
		row_id frame = profile->stacks.items[stack].frame;
		if (!lines->items[frame])
			TRY_ALLOC(lines->items[frame] =
					  format_frame(report, &profile->frames.items[frame]));
		fputs(lines->items[frame], report->out);
		stack = focus_calls && focus_calls[stack] == stack
				? 0
				: profile->stacks.items[stack].parent;
	}
	fputc('\n', report->out);
	return NULL;
}

static void write_heading(const struct report *report, const struct moment_sample *moment,
			  uint64_t weight)
{
	const struct profile *profile = report->profile;
	const struct task *task = &profile->tasks.items[moment->task];
	/* A line that begins with a space is a frame to the readers, and one with # a comment. */
	const char *comm = or_empty(task->comm);
	if (!*comm || *comm == ' ' || *comm == '#')
		fputc('_', report->out);
	put_visible(report->out, comm);
	fprintf(report->out, " %d/%d [%03d] %s: %" PRIu64 " ", task->pid > 0 ? task->pid : 0,
		task->tid > 0 ? task->tid : 0, moment->cpu > 0 ? moment->cpu : 0,
		format_seconds(shown_time(profile, moment->time), 6).text, weight);
	put_visible(report->out, profile->events.items[moment->event].name);
	fputs(": \n", report->out);
}

struct error *export_perf_script(struct report *report)
{
	frame_lines lines CLEANUP_VECTOR = {0};
	TRY(vector_extend_to(&lines, report->profile->frames.count));
	vector_for_each(moment, &report->selection->moments) {
		const struct sample_group *group =
			table_at(&report->selection->groups, moment->group);
		uint64_t repeats = moment->count < MOST_REPEATS ? moment->count : MOST_REPEATS;
		for (uint64_t i = 0; i < repeats; i++) {
			write_heading(report, moment,
				      moment->weight / repeats + (i < moment->weight % repeats));
			TRY(write_stack(report, group->key.stack, &lines));
		}
	}
	return NULL;
}
