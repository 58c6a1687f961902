#include "report/views/by_keys.h"

#include <strings.h>

#include "lib/base/parse.h"
#include "report/common/labels.h"

static const struct task *task_of(const struct report *report, const struct sample_group *group)
{
	return &report->profile->tasks.items[group->key.task];
}

static struct key_value app_value(struct report *report, const struct sample_group *group)
{
	return (struct key_value){app_label(report, group->key.app), 0};
}

static struct key_value image_value(struct report *report, const struct sample_group *group)
{
	return (struct key_value){image_label(report, group_frame(report->profile, group)->image),
				  0};
}

static struct key_value module_value(struct report *report, const struct sample_group *group)
{
	return (struct key_value){module_label(report->profile, group), 0};
}

static struct key_value symbol_value(struct report *report, const struct sample_group *group)
{
	const struct frame *frame = group_frame(report->profile, group);
	return (struct key_value){symbol_label(report, frame->image, frame->symbol), 0};
}

/* The whole path, which is shortened only when it is shown. */
static struct key_value file_value(struct report *report, const struct sample_group *group)
{
	const struct frame *frame = group_frame(report->profile, group);
	return (struct key_value){report->profile->source_files.items[frame->file].path, 0};
}

static struct key_value line_value(struct report *report, const struct sample_group *group)
{
	const struct frame *frame = group_frame(report->profile, group);
	return (struct key_value){NULL, frame->file ? frame->line : NO_NUMBER};
}

static struct key_value pid_value(struct report *report, const struct sample_group *group)
{
	return (struct key_value){NULL, task_of(report, group)->pid};
}

static struct key_value inner_pid_value(struct report *report, const struct sample_group *group)
{
	int32_t pid = task_of(report, group)->inner_pid;
	return (struct key_value){NULL, pid ? pid : NO_NUMBER};
}

static struct key_value thread_value(struct report *report, const struct sample_group *group)
{
	return (struct key_value){task_of(report, group)->comm, task_of(report, group)->tid};
}

static struct key_value cpu_value(struct report *report, const struct sample_group *group)
{
	(void)report;
	return (struct key_value){NULL, group->key.cpu};
}

static struct key_value core_value(struct report *report, const struct sample_group *group)
{
	return (struct key_value){group_core_kind(report->profile, group), 0};
}

static struct key_value cgroup_value(struct report *report, const struct sample_group *group)
{
	return (struct key_value){task_of(report, group)->cgroup, 0};
}

static struct key_value mode_value(struct report *report, const struct sample_group *group)
{
	return (struct key_value){cpu_mode_names[group_mode(report->profile, group)], 0};
}

static struct key_value host_value(struct report *report, const struct sample_group *group)
{
	return (struct key_value){report->profile->runs.items[group->key.run].host, 0};
}

static struct key_value slice_value(struct report *report, const struct sample_group *group)
{
	(void)report;
	return (struct key_value){NULL, group->key.slice};
}

/* clang-format off */
static const struct by_key keys[] = {
	{BY_APP, "app", .text_title = "app", .value = app_value},
	{BY_IMAGE, "image", .text_title = "image", .value = image_value},
	{BY_MODULE, "module", .text_title = "module", .value = module_value},
	{BY_SYMBOL, "symbol", .text_title = "symbol", .value = symbol_value, .needs_frames = true},
	{BY_FILE, "file", .text_title = "file", .value = file_value, .needs_frames = true},
	{BY_LINE, "line", .number_title = "line", .value = line_value, .needs_frames = true},
	{BY_PID, "pid", "process", .number_title = "pid", .text_title = "process",
	 .value = pid_value, .needs = BY_TASK | BY_HOST, .merges = BY_PID | BY_THREAD},
	{BY_THREAD, "thread", "tid", .number_title = "tid", .text_title = "comm",
	 .value = thread_value, .needs = BY_TASK | BY_HOST, .merges = BY_PID | BY_THREAD},
	{BY_CPU, "cpu", .number_title = "cpu", .value = cpu_value, .needs = BY_CPU,
	 .merges = BY_CPU},
	{BY_CORE, "core", .text_title = "core", .value = core_value, .needs = BY_CPU | BY_TASK,
	 .merges = BY_CPU},
	{BY_CGROUP, "cgroup", .text_title = "cgroup", .value = cgroup_value, .needs = BY_TASK},
	{BY_MODE, "mode", .text_title = "mode", .value = mode_value},
	{BY_TIME, "time", .number_title = "second", .value = slice_value, .needs = BY_TIME},
	{BY_HOST, "host", .text_title = "host", .value = host_value, .needs = BY_HOST},
	{BY_INNER_PID, .number_title = "inner_pid", .value = inner_pid_value, .needs = BY_TASK},
	{BY_CLOCK, .text_title = "clock", .value = slice_value, .needs = BY_TIME},
};
/* clang-format on */
_Static_assert(ARRAY_LENGTH(keys) <= MAX_BY_KEYS, "a report may ask for every key");

static bool has_key(const struct view_options *options, enum group_key key)
{
	for (size_t i = 0; i < options->by_count; i++) {
		if (options->by[i]->key == key)
			return true;
	}
	return false;
}

static void add_key(struct view_options *options, enum group_key key)
{
	for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
		if (keys[i].key == key && !has_key(options, key))
			options->by[options->by_count++] = &keys[i];
	}
}

static struct error *parse_key(const char *word, enum group_key *key)
{
	const char *names[ARRAY_LENGTH(keys) + 1] = {0};
	enum group_key named[ARRAY_LENGTH(keys)];
	int count = 0, chosen;
	for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
		if (!keys[i].name)
			continue;
		if (keys[i].alias && !strcasecmp(word, keys[i].alias))
			word = keys[i].name;
		named[count] = keys[i].key;
		names[count++] = keys[i].name;
	}
	TRY(parse_choice(word, names, "key", &chosen));
	*key = named[chosen];
	return NULL;
}

struct error *by_parse(const char *list, struct view_options *options)
{
	struct pool strings DEINIT(pool_deinit) = {0};
	string_list words CLEANUP_VECTOR = {0};
	TRY(parse_list(&strings, list, &words));
	options->by_count = 0;
	if (!words.count)
		TRY(vector_push(&words, ""));
	vector_for_each(word, &words) {
		enum group_key key = 0;
		TRY(parse_key(*word, &key));
		if (key == BY_LINE)
			add_key(options, BY_FILE);
		add_key(options, key);
	}
	return NULL;
}

void by_prepare_selection(const struct view_options *options, struct selection_options *selected)
{
	bool needs_frames = false;
	for (size_t i = 0; i < options->by_count; i++) {
		selected->needed |= options->by[i]->needs;
		selected->merged |= options->by[i]->merges;
		needs_frames |= options->by[i]->needs_frames;
	}
	if ((selected->needed & (BY_TIME | BY_HOST)) && !needs_frames)
		selected->detail = LEAF_IMAGES;
}

bool by_needs_lines(const struct view_options *options)
{
	return has_key(options, BY_FILE);
}

static void add_key_after(struct view_options *options, enum group_key key, enum group_key leader)
{
	if (!has_key(options, leader) || has_key(options, key))
		return;
	add_key(options, key);
	size_t at = options->by_count - 1;
	const struct by_key *added = options->by[at];
	for (; options->by[at - 1]->key != leader; at--)
		options->by[at] = options->by[at - 1];
	options->by[at] = added;
}

void by_add_implied_keys(struct view_options *options, const struct profile *profile)
{
	bool has_inner_pids = false;
	profile_for_each(task, &profile->tasks)
		has_inner_pids |= task->inner_pid != 0;
	if (has_inner_pids)
		add_key_after(options, BY_INNER_PID, BY_PID);
	if (profile->is_on_clock)
		add_key_after(options, BY_CLOCK, BY_TIME);
	/* The same pid on two hosts is two processes. */
	profile_for_each(run, &profile->runs) {
		if (run->host != profile->runs.items[1].host &&
		    (has_key(options, BY_PID) || has_key(options, BY_THREAD)))
			add_key(options, BY_HOST);
	}
}
