#include "report/timings/timing_rows.h"

#include "lib/base/text.h"
#include "report/load/function_names.h"
#include "report/load/label_sets.h"
#include "report/load/timed_stacks.h"

struct same_probe {
	struct probe_identity {
		const char *name, *image_path;
		uint64_t address, kind;
	} key;
	row_id id;
};

struct same_site {
	struct site_identity {
		const char *section, *file;
		uint64_t image, position, line;
	} key;
	row_id id;
};

struct grouper {
	const struct profile *profile;
	const struct selection_options *options;
	enum call_detail detail;
	struct timing_rows *rows;
	struct table sites;
};

static void grouper_deinit(struct grouper *grouper)
{
	table_deinit(&grouper->sites);
}

void timing_rows_deinit(struct timing_rows *rows)
{
	for (size_t i = 0; i < rows->rows.count; i++) {
		struct timing_row *row = table_at(&rows->rows, i);
		vector_free(&row->buckets);
		vector_free(&row->counters);
	}
	table_deinit(&rows->rows);
	vector_free(&rows->same_probes);
	vector_free(&rows->row_of_timing);
	vector_free(&rows->sorted);
	vector_free(&rows->events);
	vector_free(&rows->lost_records);
}

struct error *count_lost_records(const struct profile *profile, run_counts *lost)
{
	TRY(vector_extend_to(lost, profile->runs.count));
	profile_for_each(loss, &profile->losses) {
		if (loss->cause == LOSS_OVERFLOW || loss->cause == LOSS_DROPPED)
			lost->items[loss->run] += loss->count;
	}
	return NULL;
}

static unsigned match_image(const struct grouper *grouper, const struct probe *probe)
{
	enum image_kind kind = probe->module                                      ? IMAGE_MODULE
			       : probe->in_kernel && probe->kind != PROBE_SYSCALL ? IMAGE_KERNEL
										  : IMAGE_FILE;
	struct image image = {.kind = kind,
			      .name = probe->image,
			      .path = probe->image_path,
			      .module = probe->module};
	return spec_match_image(grouper->options->spec, &image);
}

static struct error *choose_probes(struct grouper *grouper)
{
	const struct profile *profile = grouper->profile;
	struct table firsts DEINIT(table_deinit) = TABLE_OF(struct same_probe);
	TRY(vector_extend_to(&grouper->rows->same_probes, profile->probes.count));
	profile_for_each(probe, &profile->probes) {
		struct symbol symbol = {.name = probe->name, .demangled = probe->demangled};
		if ((probe->kind == PROBE_LINE) != (grouper->detail == CALLS_BY_LINE) ||
		    !spec_wants_mode(grouper->options->spec, probe_mode(probe)) ||
		    !symbol_passes_lists(grouper->options, &symbol))
			continue;
		struct probe_identity key = {probe->name, probe->image_path, probe->address,
					     probe->kind};

		struct same_probe *same = table_upsert(&firsts, &key, NULL);
		TRY_ALLOC(same);
		row_id id = profile_id_of(probe, &profile->probes);
		grouper->rows->same_probes.items[id] = same->id = same->id ? same->id : id;
	}
	return count_lost_records(profile, &grouper->rows->lost_records);
}

static struct error *find_row(struct grouper *grouper, row_id probe_id, struct timing_row_key key,
			      struct timing_row **row)
{
	const struct probe *probe = &grouper->profile->probes.items[probe_id];
	bool is_new;
	key.probe = grouper->rows->same_probes.items[probe_id];
	TRY_ALLOC(*row = table_upsert(&grouper->rows->rows, &key, &is_new));
	(*row)->is_exact = (is_new || (*row)->is_exact) && !probe->missed && !probe->may_be_short &&
			   !grouper->rows->lost_records.items[probe->run] &&
			   grouper->profile->runs.items[probe->run].finished;
	return NULL;
}

static struct error *find_position(struct grouper *grouper, const struct timing *timing,
				   row_id *position)
{
	const struct profile *profile = grouper->profile;
	*position = grouper->detail == CALLS_BY_STACK ? timing->stack : 0;
	if (grouper->detail != CALLS_BY_SITE)
		return NULL;
	/* A system call's stack runs on into the kernel, and is made by its last user frame. */
	row_id caller = profile->stacks.items[timing->stack].parent;
	while (caller && profile->probes.items[timing->probe].kind == PROBE_SYSCALL &&
	       profile->images.items[profile->frames.items[profile->stacks.items[caller].frame]
					     .image]
			       .mode != MODE_USER)
		caller = profile->stacks.items[caller].parent;
	row_id id = profile->stacks.items[caller].frame;
	const struct frame *frame = &profile->frames.items[id];
	/* The compiler can duplicate a call, so a call site is identified by its source line. */
	struct site_identity key = {
		frame->section, profile->source_files.items[frame->file].path, frame->image,
		frame->file ? profile->symbols.items[frame->symbol].address : frame->address,
		(uint64_t)frame->line};
	struct same_site *same = table_upsert(&grouper->sites, &key, NULL);
	TRY_ALLOC(same);
	*position = same->id = same->id ? same->id : id;
	return NULL;
}

/* A saturating add, because a damaged file's times may be anything. */
static void add_to(uint64_t *sum, uint64_t value)
{
	if (__builtin_add_overflow(*sum, value, sum))
		*sum = UINT64_MAX;
}

static void add_signed(uint64_t *sum, uint64_t value)
{
	int64_t total;
	if (__builtin_add_overflow((int64_t)*sum, (int64_t)value, &total))
		total = (int64_t)value < 0 ? INT64_MIN : INT64_MAX;
	*sum = (uint64_t)total;
}

void timing_add(struct timing *sum, const struct timing *timing)
{
	if (timing->timed && (!sum->timed || timing->shortest < sum->shortest))
		sum->shortest = timing->shortest;
	sum->longest = timing->longest > sum->longest ? timing->longest : sum->longest;
	add_to(&sum->calls, timing->calls);
	add_to(&sum->timed, timing->timed < timing->calls ? timing->timed : timing->calls);
	add_to(&sum->errors, timing->errors);
	add_to(&sum->jumps, timing->jumps);
	add_to(&sum->wall, timing->wall);
	add_to(&sum->on_cpu, timing->on_cpu);
	add_to(&sum->self, timing->self);
	add_to(&sum->recursive_wall,
	       timing->recursive_wall < timing->wall ? timing->recursive_wall : timing->wall);
	add_to(&sum->recursive_on_cpu, timing->recursive_on_cpu < timing->on_cpu
					       ? timing->recursive_on_cpu
					       : timing->on_cpu);
}

/* --focus and -x, which an export can have. */
static bool is_in_focus(const struct grouper *grouper, const struct timing *timing,
			const struct app *app)
{
	const struct profile *profile = grouper->profile;
	const char *focus = grouper->options->focus;
	if (grouper->options->own_code_only &&
	    profile->probes.items[timing->probe].image_path != app->path)
		return false;
	for (row_id id = timing->stack; focus && id; id = profile->stacks.items[id].parent) {
		const struct frame *frame = &profile->frames.items[profile->stacks.items[id].frame];
		if (symbol_is_called(&profile->symbols.items[frame->symbol], focus))
			return true;
	}
	return !focus;
}

static struct error *assign_timing(struct grouper *grouper, const struct timing *timing)
{
	const struct profile *profile = grouper->profile;
	const struct profile_spec *spec = grouper->options->spec;
	const struct task *task = &profile->tasks.items[timing->task];
	const struct app *app = &profile->apps.items[task->app];
	if (!grouper->rows->same_probes.items[timing->probe] ||
	    !spec_wants_labels(spec, profile, timing->labels) ||
	    !spec_wants_task(spec, task, timing->cpu) || !is_in_focus(grouper, timing, app) ||
	    !spec_wants_matches(spec, spec_match_app(spec, app),
				match_image(grouper, &profile->probes.items[timing->probe])))
		return NULL;
	unsigned keys = grouper->rows->keys;
	const struct run *run = &profile->runs.items[task->run];
	struct timing_row_key key = {
		.app = keys & (BY_APP | BY_PID) ? app->name : NULL,
		.cgroup = keys & BY_CGROUP ? task->cgroup : NULL,
		.host = keys & BY_HOST ? run->host : NULL,
		.pid = keys & (BY_PID | BY_THREAD) ? task->pid : -1,
		.tid = keys & BY_THREAD ? task->tid : -1,
		.cpu = keys & BY_CPU ? timing->cpu : -1,
		.is_tail_call = grouper->detail == CALLS_BY_SITE && timing->is_tail_call,
	};
	for (size_t i = 0; i < MAX_CALL_LABELS && grouper->rows->labels[i]; i++)
		key.labels[i] = label_set_value(profile, timing->labels, grouper->rows->labels[i]);
	struct timing_row *row;
	TRY(find_position(grouper, timing, &key.position));
	TRY(find_row(grouper, timing->probe, key, &row));
	row->task = timing->task;
	timing_add(&row->sum, timing);
	const char *untimed = profile->probes.items[timing->probe].untimed;
	if (untimed) {
		row->untimed = untimed;
		add_to(&row->only_counted, timing->calls);
	}
	grouper->rows->row_of_timing.items[profile_id_of(timing, &profile->timings)] =
		table_index(&grouper->rows->rows, row) + 1;
	return NULL;
}

static struct error *add_uncalled(struct grouper *grouper)
{
	const struct profile_spec *spec = grouper->options->spec;
	profile_for_each(probe, &grouper->profile->probes) {
		row_id id = profile_id_of(probe, &grouper->profile->probes);
		struct timing_row *row;
		if (grouper->rows->same_probes.items[id] && probe->kind != PROBE_SYSCALL &&
		    !(probe->kind == PROBE_FUNCTION && probe->parent) &&
		    spec_wants_matches(spec, MATCHES_OWN_LIST, match_image(grouper, probe)))
			TRY(find_row(grouper, id,
				     (struct timing_row_key){.pid = -1, .tid = -1, .cpu = -1},
				     &row));
	}
	return NULL;
}

static struct timing_row *row_of(const struct timing_rows *rows, row_id timing)
{
	row_id position = rows->row_of_timing.items[timing];
	return position ? table_at(&rows->rows, position - 1) : NULL;
}

int compare_buckets(const void *left, const void *right)
{
	return COMPARE(((const struct bucket *)left)->least, ((const struct bucket *)right)->least);
}

static struct error *add_buckets(struct timing_rows *rows)
{
	VECTOR(struct bucket) all CLEANUP_VECTOR = {0};
	profile_for_each(bucket, &rows->profile->buckets) {
		if (row_of(rows, bucket->timing) && bucket->least < INT64_MAX)
			TRY(vector_push(&all, *bucket));
	}
	vector_sort(&all, compare_buckets);
	vector_for_each(bucket, &all) {
		__auto_type own = &row_of(rows, bucket->timing)->buckets;
		if (own->count && own->items[own->count - 1].least == bucket->least)
			add_to(&own->items[own->count - 1].count, bucket->count);
		else
			TRY(vector_push(own, *bucket));
	}
	return NULL;
}

const struct counter *timing_row_counter(const struct timing_row *row, const char *event)
{
	vector_for_each(counter, &row->counters) {
		if (counter->event == event)
			return counter;
	}
	return NULL;
}

static struct error *add_counters(struct timing_rows *rows)
{
	profile_for_each(counter, &rows->profile->counters) {
		struct timing_row *row = row_of(rows, counter->timing);
		bool is_listed = false;
		vector_for_each(event, &rows->events)
			is_listed |= *event == counter->event;
		if (!row || (!is_listed && rows->events.count == MAX_SHOWN_COUNTERS))
			continue;
		if (!is_listed)
			TRY(vector_push(&rows->events, counter->event));
		if (!timing_row_counter(row, counter->event))
			TRY(vector_push(&row->counters, (struct counter){.event = counter->event}));
		struct counter *sum = (struct counter *)timing_row_counter(row, counter->event);
		add_to(&sum->calls, counter->calls);
		(counter_is_sum(counter->event) ? add_signed : add_to)(&sum->total, counter->total);
	}
	return NULL;
}

/* The first --sum ranks the rows. */
static int64_t first_sum(const struct timing_rows *rows, const struct timing_row *row)
{
	vector_for_each(event, &rows->events) {
		const struct counter *sum = timing_row_counter(row, *event);
		if (counter_is_sum(*event))
			return sum ? (int64_t)sum->total : INT64_MIN;
	}
	return 0;
}

static struct error *find_labels(const struct selection_options *options, struct timing_rows *rows)
{
	for (size_t i = 0; i < MAX_CALL_LABELS && options->call_labels[i]; i++) {
		const char *word = options->call_labels[i];
		rows->labels[i] = find_label_key(rows->profile, word);
		/* A recording in which nothing was called has no labels at all. */
		if (rows->labels[i] || rows->profile->timings.count <= 1)
			continue;
		string_list known CLEANUP_VECTOR = {0};
		struct text names DEINIT(text_deinit) = {0};
		TRY(list_label_keys(rows->profile, &known));
		vector_for_each(key, &known)
			text_add(&names, ", %s", *key);
		return error_new(
			"--by: '%s' is no key for calls; choose from thread, process, app, cpu, cgroup, host%s, or record with " OPTIME
			" --arg",
			word, text_string(&names));
	}
	return NULL;
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct timing_row *a = *(struct timing_row *const *)left,
				*b = *(struct timing_row *const *)right;
	const struct probe *probes = ((const struct timing_rows *)context)->profile->probes.items,
			   *one = &probes[a->key.probe], *other = &probes[b->key.probe];
	int order = 0;
	if (one->kind == PROBE_LINE) {
		order = COMPARE(one->parent, other->parent);
		order = order ? order : strcmp(or_empty(one->file), or_empty(other->file));
		order = order ? order : COMPARE(one->line, other->line);
	}
	order = order ? order : COMPARE(first_sum(context, b), first_sum(context, a));
	order = order ? order : COMPARE(timing_row_wall(b), timing_row_wall(a));
	order = order ? order : COMPARE(b->sum.calls, a->sum.calls);
	order = order ? order : strcmp(one->name, other->name);
	return order ? order : COMPARE(a, b);
}

struct error *timing_rows_make(const struct profile *profile,
			       const struct selection_options *options, unsigned keys,
			       enum call_detail detail, struct timing_rows *rows)
{
	*rows = (struct timing_rows){
		.profile = profile, .rows = TABLE_OF(struct timing_row), .keys = keys};
	/* The same pid on two hosts is two processes. */
	profile_for_each(run, &profile->runs) {
		if (run->host != profile->runs.items[1].host && (keys & (BY_PID | BY_THREAD)))
			rows->keys |= BY_HOST;
	}
	struct grouper grouper DEINIT(grouper_deinit) = {profile, options, detail, rows,
							 TABLE_OF(struct same_site)};
	if (keys & BY_LABELS)
		TRY(find_labels(options, rows));
	TRY(choose_probes(&grouper));
	TRY(vector_extend_to(&rows->row_of_timing, profile->timings.count));
	profile_for_each(timing, &profile->timings)
		TRY(assign_timing(&grouper, timing));
	if (!keys && !options->focus && !options->own_code_only &&
	    (detail == CALLS_BY_FUNCTION || detail == CALLS_BY_LINE))
		TRY(add_uncalled(&grouper));
	TRY(add_buckets(rows));
	TRY(add_counters(rows));
	for (size_t i = 0; i < rows->rows.count; i++)
		TRY(vector_push(&rows->sorted, table_at(&rows->rows, i)));
	vector_sort_with(&rows->sorted, compare_rows, rows);
	return NULL;
}

uint64_t timing_row_quantile(const struct timing_row *row, double share)
{
	double rank = share * (double)row->sum.timed, seen = 0;
	if (rank <= 1)
		return row->sum.shortest;
	vector_for_each(bucket, &row->buckets) {
		seen += (double)bucket->count;
		if (seen < rank || rank > (double)row->sum.timed - 1)
			continue;
		uint64_t middle = bucket->least + bucket_width(bucket->least) / 2;
		return middle < row->sum.shortest  ? row->sum.shortest
		       : middle < row->sum.longest ? middle
						   : row->sum.longest;
	}
	return row->sum.longest;
}
