/* --info: what was recorded, where and how, and with which caveats. */
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdarg.h>

#include "lib/base/clock.h"
#include "lib/base/escape.h"
#include "lib/store/read/row_lists.h"
#include "report/aggregate/wait_rows.h"
#include "report/common/columns.h"
#include "report/common/labels.h"
#include "report/common/quality_warnings.h"
#include "report/common/scope.h"
#include "report/timings/timing_rows.h"
#include "report/views/info_rows.h"
#include "report/views/views.h"

enum {
	MAX_IMAGES_AS_TEXT = 10
};

static const char *const loss_explanations[LOSS_CAUSES] = {
	[LOSS_OVERFLOW] = "records did not fit in a full buffer",
	[LOSS_DROPPED] =
		"samples were discarded by the kernel or the hardware, though there was room",
	[LOSS_UNSTORED] = "samples were dropped because the recorder could not write them",
	[LOSS_THROTTLED] = "pauses were forced by the kernel's rate limit",
	[LOSS_LATE] = "samples came too late to be placed, and are under [late]",
	[LOSS_UNMAPPED] = "samples were in no known mapping, and are under [unknown]",
	[LOSS_STACK_TOO_LARGE] =
		"went on beyond the bytes that were copied; record with a larger --stack-size if it was under 64K, or build with frame pointers, which also get past a stack page that was never touched",
	[LOSS_STACK_NO_RULE] =
		"met code with no usable unwind data; build it with -fasynchronous-unwind-tables or -fno-omit-frame-pointer (Java: -XX:+PreserveFramePointer)",
	[LOSS_STACK_BAD_ADDRESS] =
		"led to an address in no code, as after a switch of stacks, or with --callgraph=fp in code without frame pointers; try --callgraph=dwarf",
	[LOSS_STACK_SKID] =
		"were of a precise event, whose stack is taken some instructions later, and the sampled function's callers could not be proved; record without :p (for perf, name the event, as in -e cycles)",
	[LOSS_STACK_SWITCHED] =
		"end where Go's runtime switched stacks. The growth of a stack has no link to a goroutine; for C code on x86-64, add -fno-omit-frame-pointer to CGO_CFLAGS",
	[LOSS_STACK_LBR] =
		"went on beyond the LBR, which keeps only the last 16 or 32 calls, and none from before a fork or an attach; record with -g",
	[LOSS_STACK_TOO_DEEP] =
		"had more frames than are kept; the kernel's own limit is the sysctl kernel.perf_event_max_stack",
};

static bool is_about_stacks(int cause)
{
	return cause >= LOSS_STACK_TOO_LARGE && cause <= LOSS_STACK_TOO_DEEP;
}

struct core_total {
	struct core_key {
		const char *kind;
		uint64_t column;
	} key;
	uint64_t count;
};

struct info {
	const struct report *report;
	struct quality quality;
	struct table cores;
};

static void info_deinit(struct info *info)
{
	quality_deinit(&info->quality);
	table_deinit(&info->cores);
}

/* report/page/info.js tells a fact from a sentence by this indent and width. */
PRINTF_LIKE(3, 4)
static void print_fact(FILE *out, const char *label, const char *format, ...)
{
	char *text = NULL;
	va_list args;
	va_start(args, format);
	int length = vasprintf(&text, format, args);
	va_end(args);
	fprintf(out, "  %-11s", label);
	put_visible(out, length < 0 ? "?" : text);
	fputc('\n', out);
	if (length >= 0)
		free(text);
}

static void print_circumstances(const struct profile *profile, const struct run *run, FILE *out)
{
	size_t cpus = count_cpus(profile, run);
	print_fact(out, "Command", "%s (oplite %s)", run->command_line, run->version);
	print_fact(out, "Time", "%s, for %s; %s", format_start(run).text,
		   format_duration(run->duration).text, run_state(profile, run));
	if (run->exit_status.is_known)
		print_fact(out, "Exit", "status %s",
			   format_exit_status(run->exit_status.value).text);
	else if (run->was_stopped)
		print_fact(out, "Exit", "none: the command was stopped with the recording");
	print_fact(out, "Host", "%s, Linux %s on %s", run->host, run->kernel_release,
		   run->architecture);
	print_fact(out, "CPU", "%s; %zu CPU%s", run->cpu_model, cpus, plural(cpus));
}

static struct error *print_runs(const struct selection *selection, FILE *out)
{
	const struct profile *profile = selection->profile;
	struct row_lists notes DEINIT(row_lists_deinit) = {0};
	run_counts lost CLEANUP_VECTOR = {0};
	TRY(row_lists_make(&notes, &profile->notes, run, &profile->runs));
	TRY(count_lost_records(profile, &lost));
	fputs("Profile\n", out);
	vector_for_each(file, &profile->files)
		print_fact(out, "File", "%s (%s)", file->path, format_size(file->size).text);
	struct text scope DEINIT(text_deinit) = {0};
	scope_describe(profile, selection->options, RUNS_OF_SAMPLES | RUNS_OF_CALLS, &scope);
	remarks_for_each(line, &scope)
		print_fact(out, "Scope", "%s", line);
	profile_for_each(run, &profile->runs) {
		row_id id = profile_id_of(run, &profile->runs);
		fprintf(out, "\nRun %" PRIu32 "\n", id);
		print_fact(out, "Target", "%s", run->target);
		if (run->origin != ORIGIN_OPROFILE)
			print_circumstances(profile, run, out);
		else
			print_fact(out, "Time",
				   "about %s; OProfile keeps no length, host or command",
				   format_start(run).text);
		if (run->callgraph)
			print_fact(out, "Stacks", "--callgraph=%s", run->callgraph);
		if (run->topdown)
			print_fact(out, "Top-down", "%s", run->topdown);
		if (run->metrics)
			print_fact(out, "Metrics", "%s", run->metrics);
		if (profile_run_has_probes(profile, id))
			print_fact(out, "Calls",
				   "timed by " OPTIME ", with %s records lost; --calls shows them",
				   group_digits(lost.items[id]).text);
		row_lists_for_each(note, &notes, id)
			print_fact(out, "Note", "%s", profile->notes.items[note].text);
	}
	return NULL;
}

static double achieved_rate(const struct report_column *column)
{
	return (double)column->total.count * (double)SECOND / (double)column->time_running;
}

/* The times of a damaged file may be anything. */
static uint64_t scaled_total(const struct report_column *column)
{
	double total = (double)column->total.weight * 100 / running_percent(column);
	return total < 0x1p64 ? (uint64_t)total : UINT64_MAX;
}

/* Runs share an event's column, whatever kinds of branch each recorded. */
static void print_branch_kinds(FILE *out, const struct profile *profile, const struct event *event)
{
	struct text kinds DEINIT(text_deinit) = {0};
	profile_for_each(other, &profile->events) {
		if (other->name != event->name || !other->branch_kinds ||
		    (other->run == event->run && other != event))
			continue;
		struct path item = path_format(" %s ", other->branch_kinds);
		if (!strstr(text_string(&kinds), item.text))
			text_add_item(&kinds, "or", item.text);
	}
	if (kinds.length)
		print_fact(out, "Branches", "%s; --branches shows them", trim(kinds.data));
}

static void print_event(const struct info *info, size_t index)
{
	const struct selection *selection = info->report->selection;
	const struct report_column *column = &selection->columns.items[index];
	const struct event *event = &selection->profile->events.items[column->key.event];
	FILE *out = info->report->out;
	fputs("\nEvent ", out);
	put_visible(out, event_label(selection, column->key.event));
	fputc('\n', out);
	if (event->is_off_cpu) {
		print_fact(out, "Waits", "%s, lasting %s in all",
			   group_digits(column->total.count).text,
			   format_duration(column->total.weight).text);
		return;
	}
	print_fact(out, "Asked for", "%s", event->requested);
	print_fact(out, "Opened", "%s (type=%" PRIu64 " config=0x%" PRIx64 "), in %s", event->name,
		   event->type, event->config,
		   !event->kernel ? "user mode only"
		   : event->user  ? "user and kernel mode"
				  : "kernel mode only");
	if (event->type == PERF_TYPE_TRACEPOINT && event->mask_name)
		print_fact(out, "Filter", "%s", event->mask_name);
	print_branch_kinds(out, selection->profile, event);
	if (event->weight_field)
		print_fact(out, "Weight", "the field %s, which adds up to %s", event->weight_field,
			   group_digits(column->total.weight).text);
	if (event->frequency)
		print_fact(out, "Rate", "%" PRIu64 " Hz", event->frequency);
	else if (!event->period)
		print_fact(out, "Rate", "that of its group's leader");
	else
		print_fact(out, "Rate", "one sample every %s %s", group_digits(event->period).text,
			   event->is_clock ? "ns" : "events");
	/* The running time is that of the whole, so a part of the samples gives no rate. */
	bool is_whole = column->total.count == column->all_samples &&
			!selection_has_window(selection->options);
	if (column->time_running && is_whole)
		print_fact(out, "Samples", "%s; %.0f for each second that it ran on a CPU",
			   group_digits(column->total.count).text, achieved_rate(column));
	else
		print_fact(out, "Samples", "%s", group_digits(column->total.count).text);
	for (size_t i = 0; i < info->cores.count; i++) {
		const struct core_total *core = table_at(&info->cores, i);
		if (core->key.column == index)
			print_fact(out, "", "%s on %s", group_digits(core->count).text,
				   core->key.kind);
	}
	if (column->is_uneven && event->period && !event->weight_field)
		print_fact(out, "", "they differ in weight, and shares follow the weights");
	if (column->coverage.counted)
		print_fact(out, "Coverage", "%s", coverage_describe(&column->coverage).text);
	if (event->absent_on)
		print_fact(out, "", "none on %s, where it was not counted", event->absent_on);
	if (event->unit || event->scale != 1)
		print_fact(out, "Amount", "%g%s%s", (double)column->total.weight * event->scale,
			   event->unit ? " " : "", or_empty(event->unit));
	if (running_percent(column) == 0)
		print_fact(out, "Counted", "never: it was not once scheduled on a counter");
	else if (running_percent(column) < 99)
		print_fact(out, "Counted",
			   "%.1f%% of the time, as events took turns; about %s events in "
			   "all, scaled",
			   running_percent(column), group_digits(scaled_total(column)).text);
	if (event->precision)
		print_fact(out, "Precision", "%d of 3", event->precision);
	else if (event->is_clock)
		print_fact(out, "Precision",
			   "a timer cannot fire while interrupts are off; that time is "
			   "charged to where they come back on");
	else if (event->period != 1)
		print_fact(out, "Precision",
			   "0 of 3: a sample may land some instructions after its cause");
}

static void print_quality(const struct info *info)
{
	const struct quality *quality = &info->quality;
	FILE *out = info->report->out;
	fputs("\nLosses\n", out);
	bool any = false;
	for (int cause = 0; cause < LOSS_CAUSES; cause++) {
		if (!quality->losses[cause] || is_about_stacks(cause))
			continue;
		any = true;
		bool timed = cause == LOSS_THROTTLED && quality->throttled_time;
		print_fact(out, loss_cause_names[cause], "%s %s%s%s",
			   group_digits(quality->losses[cause]).text, loss_explanations[cause],
			   timed ? ", lasting " : "",
			   timed ? format_duration(quality->throttled_time).text : "");
	}
	if (!any)
		fputs("  No sample was lost, and sampling was never throttled.\n", out);

	fprintf(out, "\nNames\n  %s of %s samples (%.1f%%) have no function name.\n",
		group_digits(quality->unnamed).text, group_digits(quality->samples).text,
		quality->unnamed_percent);
	for (size_t i = 0; i < quality->images.count && i < MAX_IMAGES_AS_TEXT; i++) {
		const struct image *image =
			&info->report->profile->images.items[quality->images.items[i].key];
		char share[16];
		snprintf(share, sizeof(share), "%.1f%%", quality->images.items[i].percent);
		print_fact(out, share, "%s", image->path);
		print_fact(out, "", "%s", unnamed_remedy(info->report->profile, image).text);
	}
	if (quality->images.count > MAX_IMAGES_AS_TEXT)
		print_fact(out, "", "and %zu more images, which --format=csv lists",
			   quality->images.count - MAX_IMAGES_AS_TEXT);
	profile_for_each(image, &info->report->profile->images) {
		if (image->problem && image->names == NAMES_KERNEL)
			print_fact(out, "Refused", "%s", image->problem);
		else if (lacks_only_debug_data(image))
			print_fact(out, "Lines", "%s: %s", image->path, image->problem);
	}
}

static void print_stacks(const struct info *info)
{
	const struct quality *quality = &info->quality;
	FILE *out = info->report->out;
	if (!count_runs_with_stacks(info->report->profile) || !quality->samples)
		return;
	fprintf(out, "\nStacks\n  %s of %s stacks (%.1f%%) are complete.\n",
		group_digits(quality->samples - quality->cut).text,
		group_digits(quality->samples).text, complete_percent(quality));
	bool has_chains = false;
	profile_for_each(run, &info->report->profile->runs)
		has_chains |= same_text(run->callgraph, "fp");
	if (has_chains)
		fputs("  That is an upper bound: a chain of frame pointers can skip callers unseen in code that has no unwind data.\n",
		      out);
	if (!quality->cut)
		return;
	bool has_causes = false;
	for (int cause = 0; cause < LOSS_CAUSES; cause++)
		has_causes |= quality->losses[cause] && is_about_stacks(cause);
	fprintf(out, "  The others start at " TRUNCATED_NAME "%s.%s\n",
		profile_has_waits(info->report->profile) ? " or " UNSEEN_WAIT_NAME : "",
		has_causes ? " In the whole profile:" : "");
	for (int cause = 0; cause < LOSS_CAUSES; cause++) {
		if (quality->losses[cause] && is_about_stacks(cause))
			print_fact(out, group_digits(quality->losses[cause]).text, "%s",
				   loss_explanations[cause]);
	}
}

static struct error *add_up_cores(struct info *info)
{
	const struct profile *profile = info->report->profile;
	selection_for_each(group, info->report->selection) {
		struct core_key key = {group_core_kind(profile, group), group->key.column};
		if (!key.kind)
			continue;
		struct core_total *total = table_upsert(&info->cores, &key, NULL);
		TRY_ALLOC(total);
		total->count += group->cell.count;
	}
	return NULL;
}

unsigned info_keys(const struct profile *profile)
{
	profile_for_each(cpu, &profile->cpus) {
		if (cpu->core_kind)
			return BY_OFF_CPU | BY_CPU | BY_TASK;
	}
	return BY_OFF_CPU;
}

struct error *view_info(struct report *report)
{
	struct info info DEINIT(info_deinit) = {.report = report,
						.cores = TABLE_OF(struct core_total)};
	TRY(quality_assess(report->selection, &info.quality));
	if (report->options->format != FORMAT_TEXT) {
		write_info_rows(report, &info.quality);
		return NULL;
	}
	TRY(add_up_cores(&info));
	TRY(print_runs(report->selection, report->out));
	for (size_t i = 0; i < report->selection->columns.count; i++)
		print_event(&info, i);
	if (report->profile->events.count > 1) {
		print_quality(&info);
		print_stacks(&info);
	}
	return NULL;
}
