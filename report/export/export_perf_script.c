/* The text of `perf script`: a line for each sample, and under it one for each frame. */
#include <ctype.h>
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

/* Readers tell a kernel frame by its path: FlameGraph by the bracket, Firefox by "kallsyms". */
static const char *frame_path(struct report *report, const struct image *image)
{
	if (image->kind == IMAGE_MODULE)
		return pool_format(&report->strings, "[kernel.kallsyms].%s",
				   image->module ? image->module : or_empty(image->name));
	return image->kind == IMAGE_KERNEL ? "[kernel.kallsyms]" : or_empty(image->path);
}

/* Both drop a frame that begins with a parenthesis, as "(anonymous namespace)::f()" does. */
static void brace_leading_parentheses(char *name)
{
	if (*name != '(')
		return;
	*name = '{';
	char *closing = strchr(name, ')');
	if (closing)
		*closing = '}';
}

static const char *format_frame(struct report *report, const struct frame *frame)
{
	const struct image *image = &report->profile->images.items[frame->image];
	const char *path = frame_path(report, image);
	const char *label = symbol_label(report, frame->image, frame->symbol);
	char *name CLEANUP(free) = label ? visible_string(*label ? label : "?") : NULL;
	char *word CLEANUP(free) = path ? visible_string(path) : NULL;
	if (!name || !word)
		return NULL;
	brace_leading_parentheses(name);
	/* Readers find the path by the last space and its parentheses. */
	for (char *at = word; (at = strpbrk(at, " ()"));)
		*at = '_';
	return pool_format(&report->strings, "\t%16" PRIx64 " %s (%s)\n",
			   image->base + frame->address, name, word);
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

/*
 * Readers take a line that begins with a space for a frame, with # for a comment and with { for
 * JSON. speedscope and FlameGraph take the first number after a space for the thread's id, and
 * want two characters before that space, so the name is followed by two spaces.
 */
static struct error *write_comm(FILE *out, const char *comm)
{
	if (!*comm || strchr(" #{", *comm))
		fputc('_', out);
	char *copy CLEANUP(free) = strdup(comm);
	TRY_ALLOC(copy);
	for (char *at = copy; (at = strchr(at, ' ')); at++) {
		if (isdigit((unsigned char)at[1]))
			*at = '_';
	}
	put_visible(out, copy);
	fputs("  ", out);
	return NULL;
}

static struct error *write_heading(const struct report *report, const struct moment_sample *moment,
				   uint64_t weight)
{
	const struct profile *profile = report->profile;
	const struct task *task = &profile->tasks.items[moment->task];
	TRY(write_comm(report->out, or_empty(task->comm)));
	fprintf(report->out, "%d/%d [%03d] %s: %" PRIu64 " ", task->pid > 0 ? task->pid : 0,
		task->tid > 0 ? task->tid : 0, moment->cpu > 0 ? moment->cpu : 0,
		format_seconds(shown_time(profile, moment->time), 6).text, weight);
	put_visible(report->out, profile->events.items[moment->event].name);
	fputs(": \n", report->out);
	return NULL;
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
			TRY(write_heading(report, moment,
					  moment->weight / repeats +
						  (i < moment->weight % repeats)));
			TRY(write_stack(report, group->key.stack, &lines));
		}
	}
	return NULL;
}
