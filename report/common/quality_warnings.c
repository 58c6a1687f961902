#include "report/common/quality_warnings.h"

#include "lib/base/message.h"
#include "lib/cli/cli.h"
#include "lib/symbolize/symbolize.h"
#include "report/common/columns.h"
#include "report/common/runtime_warnings.h"
#include "report/load/label_sets.h"

/* The shares, in percent, from which a warning is worth its line. The first is OProfile's. */
#define WORRYING_LOSS 0.01
#define WORRYING_DROPS 1.0
#define WORRYING_UNNAMED 5.0
#define WORRYING_CUT 5.0

static int compare_images(const void *left, const void *right)
{
	const struct unnamed_image *a = left, *b = right;
	return a->percent != b->percent ? COMPARE(b->percent, a->percent) : COMPARE(a->key, b->key);
}

/* Its share of the selected weight. Events differ in unit, so each counts by its samples. */
static double percent_of(const struct selection *selection, const struct sample_group *group,
			 uint64_t samples)
{
	const struct report_column *column = &selection->columns.items[group->key.column];
	double own = column->is_uneven ? (double)group->cell.weight / column->mean_weight
				       : (double)group->cell.count;
	return samples ? 100 * own / (double)samples : 0;
}

static uint64_t count_samples(const struct selection *selection)
{
	uint64_t samples = 0;
	vector_for_each(column, &selection->columns)
		samples += column->total.count;
	return samples;
}

static struct error *count_cut_stacks(const struct selection *selection, struct quality *quality)
{
	const struct profile *profile = selection->profile;
	bool *is_cut CLEANUP(free) = calloc(profile->stacks.count, sizeof(bool));
	TRY_ALLOC(is_cut);
	profile_for_each(stack, &profile->stacks) {
		const struct image *image =
			&profile->images.items[profile->frames.items[stack->frame].image];
		is_cut[profile_id_of(stack, &profile->stacks)] =
			stack->parent ? is_cut[stack->parent]
				      : image->kind == IMAGE_UNKNOWN &&
						(!strcmp(image->name, TRUNCATED_NAME) ||
						 !strcmp(image->name, UNSEEN_WAIT_NAME));
	}
	selection_for_each(group, selection) {
		if (!is_cut[group->key.stack])
			continue;
		quality->cut += group->cell.count;
		quality->cut_percent += percent_of(selection, group, quality->samples);
	}
	return NULL;
}

struct error *quality_assess(const struct selection *selection, struct quality *quality)
{
	const struct profile *profile = selection->profile;
	*quality = (struct quality){.samples = count_samples(selection)};
	vector_for_each(column, &selection->columns)
		quality->has_waits |= column->has_off_cpu;
	profile_for_each(loss, &profile->losses) {
		if (loss->slice < selection->first_slice || loss->slice >= selection->end_slice ||
		    (profile->events.count > 1 && profile_run_has_probes(profile, loss->run)))
			continue;
		quality->losses[loss->cause] += loss->count;
		quality->throttled_time += loss->nanoseconds;
	}
	struct table images DEINIT(table_deinit) = TABLE_OF(struct unnamed_image);
	selection_for_each(group, selection) {
		const struct frame *frame = group_frame(profile, group);
		if (profile->symbols.items[frame->symbol].named)
			continue;
		struct unnamed_image *image = table_upsert(&images, &frame->image, NULL);
		TRY_ALLOC(image);
		image->count += group->cell.count;
		image->percent += percent_of(selection, group, quality->samples);
		quality->unnamed += group->cell.count;
		quality->unnamed_percent += percent_of(selection, group, quality->samples);
	}
	for (size_t i = 0; i < images.count; i++)
		TRY(vector_push(&quality->images, *(struct unnamed_image *)table_at(&images, i)));
	vector_sort(&quality->images, compare_images);
	return count_cut_stacks(selection, quality);
}

void quality_deinit(struct quality *quality)
{
	vector_free(&quality->images);
}

struct message unnamed_remedy(const struct profile *profile, const struct image *image)
{
	const char *id = or_empty(image->build_id), *problem = or_empty(image->problem);
	const char *stop = *problem ? "; " : "";
	bool has_file = image->kind == IMAGE_FILE || image->kind == IMAGE_VDSO;
	if (image->kind == IMAGE_MODULE && image->names == NAMES_NONE && !*id &&
	    profile->runs.items[image->run].origin == ORIGIN_PERF)
		return message_format("the recording has no build id for it; record with "
				      "'perf record --buildid-mmap', or with " OPERF);
	if (image->kind == IMAGE_MODULE && image->names == NAMES_NONE)
		return message_format(
			"%s%sname the folder of this build of %s.ko with --image-path", problem,
			stop, or_empty(image->module));
	if (image->kind == IMAGE_FILE && image->names == NAMES_NONE && *id)
		return message_format(
			"%s%sname a folder that has this build of it with --image-path", problem,
			stop);
	if (has_file && image->names != NAMES_NONE && image->names != NAMES_SYMBOL_TABLE) {
		if (strlen(id) < 3 || build_id_is_hash(id))
			return message_format("%s%sit is stripped and has no build id; profile an "
					      "unstripped build",
					      problem, stop);
		return message_format(
			"%s%sit is stripped; install /usr/lib/debug/.build-id/%.2s/%s.debug "
			"(its debug package) and add --root=/, or name the folder of an "
			"unstripped copy with --image-path",
			problem, stop, id, id + 2);
	}
	struct message of_runtime = runtime_image_remedy(profile, image);
	if (image->kind == IMAGE_ANONYMOUS && *of_runtime.text)
		return of_runtime;
	return message_format("%s", *problem ? problem : "no symbol covers these addresses");
}

static const struct profile_file *file_of_run(const struct profile *profile, const struct run *run)
{
	row_id before = profile_id_of(run, &profile->runs) - 1;
	return &profile->files
			.items[vector_count_up_to(&profile->files, first[TABLE_RUN], before) - 1];
}

const char *run_state(const struct profile *profile, const struct run *run)
{
	if (run->finished)
		return "finished";
	const struct profile_file *file = file_of_run(profile, run);
	row_id last = file->first[TABLE_RUN] + file->count[TABLE_RUN];
	return file->being_recorded && last == profile_id_of(run, &profile->runs) ? "being recorded"
										  : "unfinished";
}

void quality_warn_of_runs(const struct profile *profile, bool of_calls, struct text *remarks)
{
	profile_for_each(run, &profile->runs) {
		if (run->finished ||
		    profile_run_has_probes(profile, profile_id_of(run, &profile->runs)) != of_calls)
			continue;
		struct message which = profile->files.count > 1
					       ? message_format("the recording in %s",
								file_of_run(profile, run)->path)
				       : profile->runs.count > 2
					       ? message_format("in run %u of %zu, the recording",
								profile_id_of(run, &profile->runs),
								profile->runs.count - 1)
					       : message_format("the recording");
		if (!strcmp(run_state(profile, run), "unfinished"))
			cli_remark(remarks,
				   "warning: %s is unfinished: its recorder stopped without "
				   "saving, so only its first %s are here",
				   which.text, format_duration(run->duration).text);
		else
			cli_remark(remarks, "%s is still going on; this covers its first %s",
				   which.text, format_duration(run->duration).text);
	}
	/* Each of a recorder's rotated files has the same warnings. */
	struct table said DEINIT(table_deinit) = SET_OF(char *);
	profile_for_each(note, &profile->notes) {
		bool is_new;
		if (note->is_warning && profile_run_has_probes(profile, note->run) == of_calls &&
		    (!table_upsert(&said, &note->text, &is_new) || is_new))
			cli_remark(remarks, "warning: %s", note->text);
	}
}

static void warn_of_names(const struct profile *profile, const struct quality *quality,
			  struct text *remarks)
{
	double share = quality->unnamed_percent;
	if (!quality->images.count || share < WORRYING_UNNAMED)
		return;
	const struct image *worst = &profile->images.items[quality->images.items[0].key];
	struct message lead =
		message_format("warning: %.0f%% of the %s no function name", share,
			       quality->has_waits ? "time in this report has" : "samples have");
	const char *where = quality->images.count == 1 ? "all in" : "above all in";
	if (!strcmp(worst->name, HIDDEN_KERNEL_NAME))
		cli_remark(remarks, "%s: %s", lead.text, or_empty(worst->problem));
	else if (worst->kind == IMAGE_UNKNOWN) /* it stands for no file */
		cli_remark(remarks, "%s, %s %s%s%s", lead.text, where, worst->name,
			   worst->problem ? ": " : "", or_empty(worst->problem));
	else
		cli_remark(remarks, "%s, %s %s; --info says which files would supply them",
			   lead.text, where, worst->name);
}

size_t count_runs_with_stacks(const struct profile *profile)
{
	size_t count = 0;
	profile_for_each(run, &profile->runs)
		count += run->callgraph != NULL;
	return count;
}

static void warn_of_stacks(const struct profile *profile, const struct quality *quality,
			   struct text *remarks)
{
	size_t with_stacks = count_runs_with_stacks(profile);
	if (profile->pairs.count > 1)
		cli_remark(
			remarks,
			"OProfile recorded pairs of caller and callee, not stacks, so only " OPREPORT
			" -c and " OPGPROF " show callers");
	else if (with_stacks < profile->runs.count - 1)
		cli_remark(remarks,
			   "%s no call stacks, so callers are unknown; record with " OPERF " -g",
			   with_stacks ? "some of these recordings have" : "this profile has");
	if (quality->cut_percent > WORRYING_CUT)
		cli_remark(
			remarks,
			"warning: %.0f%% of the stacks are cut short, so their outer callers are under-counted; --info says why",
			quality->cut_percent);
}

static void warn_of_losses(const struct selection *selection, const struct quality *quality,
			   struct text *remarks)
{
	const struct profile *profile = selection->profile;
	uint64_t lost = quality->losses[LOSS_OVERFLOW], dropped = quality->losses[LOSS_DROPPED];
	if (lost && 100.0 * (double)lost > WORRYING_LOSS * (double)selection->all_samples)
		cli_remark(
			remarks,
			"warning: %s records were lost, so shares may be off and mappings missing; "
			"record at a lower rate or with more --ring-pages",
			group_digits(lost).text);
	if (100.0 * (double)dropped > WORRYING_DROPS * (double)selection->all_samples)
		cli_remark(
			remarks,
			"warning: the kernel or the hardware discarded %s samples; record at a lower rate",
			group_digits(dropped).text);
	if (quality->losses[LOSS_THROTTLED] && !quality->throttled_time)
		cli_remark(
			remarks,
			"warning: the kernel throttled sampling, so busy code is under-counted; record at a lower rate");
	else if (quality->losses[LOSS_THROTTLED])
		cli_remark(
			remarks,
			"warning: the kernel throttled sampling %s time%s, for %s in all, so busy code is "
			"under-counted; record at a lower rate",
			group_digits(quality->losses[LOSS_THROTTLED]).text,
			plural(quality->losses[LOSS_THROTTLED]),
			format_duration(quality->throttled_time).text);
	vector_for_each(column, &selection->columns) {
		if (running_percent(column) == 0)
			cli_remark(
				remarks,
				"warning: %s was never scheduled on a counter, so it has no samples",
				profile->events.items[column->key.event].requested);
		struct message low = coverage_warning(&column->coverage);
		if (*low.text && column->is_first && !column->coverage.event.is_auxiliary)
			cli_remark(remarks, "warning: %s", low.text);
	}
}

static void warn_of_limits(const struct profile *profile, const char *key, struct text *remarks)
{
	if (label_key_has_value(profile, key, OTHER_LABEL_VALUE))
		cli_remark(
			remarks,
			"warning: %s had too many values to keep; those that came last are counted together as " OTHER_LABEL_VALUE,
			key);
	if (label_key_has_value(profile, key, OVERFLOW_LABEL_VALUE))
		cli_remark(
			remarks,
			"warning: the keys had over %s combinations, so some samples of any value of %s may be under " OVERFLOW_LABEL_VALUE
			"; name fewer in --keys, or this one first",
			group_digits(MAX_LABEL_COMBINATIONS).text, key);
}

void quality_warn_of_filters(const struct selection *selection, struct text *remarks)
{
	vector_for_each(filter, &selection->options->spec->labels)
		warn_of_limits(selection->profile, filter->key, remarks);
}

void quality_warn_of_key(const struct selection *selection, const char *key)
{
	vector_for_each(filter, &selection->options->spec->labels) {
		if (!strcmp(filter->key, key))
			return;
	}
	warn_of_limits(selection->profile, key, NULL);
}

struct error *quality_list_warnings(const struct selection *selection, bool shows_names,
				    bool uses_stacks, struct text *remarks)
{
	/* Timings have caveats of their own: see list_call_warnings. */
	if (selection->options->self_time_event)
		return NULL;
	struct quality quality DEINIT(quality_deinit) = {0};
	TRY(quality_assess(selection, &quality));
	quality_warn_of_runs(selection->profile, false, remarks);
	warn_of_losses(selection, &quality, remarks);
	if (selection->groups.count)
		quality_warn_of_filters(selection, remarks);
	if (shows_names)
		warn_of_names(selection->profile, &quality, remarks);
	TRY(warn_of_runtimes(selection, percent_of, quality.samples, remarks));
	if (selection->unmatched_symbol && selection->groups.count)
		cli_remark(remarks, "warning: no sampled function is called %s",
			   selection->unmatched_symbol);
	if (selection->options->unnamed_language)
		warn_of_language(selection, percent_of, quality.samples, remarks);
	if (uses_stacks || selection->options->hides_runtime)
		warn_of_stacks(selection->profile, &quality, remarks);
	return NULL;
}

void quality_warn_of_lines(const struct selection *selection)
{
	const struct profile *profile = selection->profile;
	uint64_t samples = count_samples(selection);
	double lacking = 0;
	double *by_image CLEANUP(free) = calloc(profile->images.count, sizeof(*by_image));
	if (!by_image)
		return;
	row_id worst = 0;
	selection_for_each(group, selection) {
		const struct frame *frame = group_frame(profile, group);
		if (frame->file)
			continue;
		lacking += percent_of(selection, group, samples);
		by_image[frame->image] += percent_of(selection, group, samples);
		worst = by_image[frame->image] > by_image[worst] ? frame->image : worst;
	}
	if (lacking <= 50)
		return;
	const struct image *image = &profile->images.items[worst];
	cli_say("warning: %.0f%% of the samples have no source line, in %s for one; lines need a file with debug data, which %s can name",
		lacking, image->name, image->kind == IMAGE_KERNEL ? "--vmlinux" : "--image-path");
}

void quality_warn_of_branches(const struct selection *selection)
{
	uint64_t all = 0, other = 0;
	vector_for_each(branch, &selection->branches) {
		all += branch->is_range ? 0 : branch->count;
		other += branch->is_range || branch->from ? 0 : branch->count;
	}
	if (other)
		cli_say("warning: %s of the %s branch records are under " OTHER_LABEL_VALUE
			", as a recording keeps only its first %s edges and ranges; record less, or fewer "
			"kinds of branch",
			group_digits(other).text, group_digits(all).text,
			group_digits(MAX_BRANCHES).text);
	if (selection->undecided_branches)
		cli_say("warning: %s branch records are left out that may match: past %s edges and "
			"ranges a recording keeps no thread for a new one, and past %s no addresses",
			group_digits(selection->undecided_branches).text,
			group_digits(MAX_THREAD_BRANCHES).text, group_digits(MAX_BRANCHES).text);
}
