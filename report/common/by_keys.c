#include "report/common/by_keys.h"

#include <inttypes.h>
#include <strings.h>

#include "lib/base/parse.h"
#include "lib/store/memory_labels.h"
#include "report/common/labels.h"
#include "report/common/quality_warnings.h"
#include "report/load/label_sets.h"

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

static struct key_value comm_value(struct report *report, const struct sample_group *group)
{
	return (struct key_value){task_of(report, group)->comm, 0};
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
	enum cpu_mode shown = group_mode(report->profile, group);
	return (struct key_value){cpu_mode_names[unfolded_mode(shown, group->key.is_folded)], 0};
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
	{BY_APP, .name = "app", .text_title = "app", .value = app_value},
	{BY_IMAGE, .name = "image", .text_title = "image", .value = image_value},
	{BY_MODULE, .name = "module", .text_title = "module", .value = module_value},
	{BY_SYMBOL, .name = "symbol", .text_title = "symbol", .value = symbol_value,
	 .needs_frames = true},
	{BY_FILE, .name = "file", .text_title = "file", .value = file_value,
	 .needs_frames = true},
	{BY_LINE, .name = "line", .number_title = "line", .value = line_value,
	 .needs_frames = true},
	{BY_PID, .name = "pid", .alias = "process", .number_title = "pid", .text_title = "process",
	 .value = pid_value, .needs = BY_TASK | BY_HOST, .merges = BY_PID | BY_THREAD},
	{BY_THREAD, .name = "thread", .alias = "tid", .number_title = "tid", .text_title = "comm",
	 .value = thread_value, .needs = BY_TASK | BY_HOST, .merges = BY_PID | BY_THREAD},
	{BY_COMM, .name = "comm", .text_title = "comm", .value = comm_value, .needs = BY_TASK,
	 .merges = BY_PID | BY_THREAD},
	{BY_CPU, .name = "cpu", .number_title = "cpu", .value = cpu_value, .needs = BY_CPU,
	 .merges = BY_CPU},
	{BY_CORE, .name = "core", .text_title = "core", .value = core_value,
	 .needs = BY_CPU | BY_TASK, .merges = BY_CPU},
	{BY_CGROUP, .name = "cgroup", .text_title = "cgroup", .value = cgroup_value,
	 .needs = BY_TASK},
	{BY_MODE, .name = "mode", .text_title = "mode", .value = mode_value, .needs = BY_MODE},
	{BY_TIME, .name = "time", .number_title = "second", .value = slice_value,
	 .needs = BY_TIME},
	{BY_HOST, .name = "host", .text_title = "host", .value = host_value, .needs = BY_HOST},
	{BY_INNER_PID, .number_title = "inner_pid", .value = inner_pid_value, .needs = BY_TASK},
	{BY_CLOCK, .text_title = "clock", .value = slice_value, .needs = BY_TIME},
};
/* clang-format on */
enum {
	MAX_LABEL_KEYS = MAX_BY_KEYS - ARRAY_LENGTH(keys)
};

static bool has_key(const struct view_options *options, enum group_key key)
{
	for (size_t i = 0; i < options->by_count; i++) {
		if (options->by[i].key == key)
			return true;
	}
	return false;
}

static void add_key(struct view_options *options, enum group_key key)
{
	for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
		if (keys[i].key == key && !has_key(options, key))
			options->by[options->by_count++] = keys[i];
	}
}

static const struct by_key *find_key(const char *word)
{
	for (const struct by_key *key = keys; key < keys + ARRAY_LENGTH(keys); key++) {
		if ((key->name && !strcasecmp(word, key->name)) ||
		    (key->alias && !strcasecmp(word, key->alias)))
			return key;
	}
	return NULL;
}

static struct error *add_label_key(struct view_options *options, const char *name)
{
	size_t labels = 0;
	for (size_t i = 0; i < options->by_count; i++) {
		if (options->by[i].key == BY_LABELS && !strcasecmp(options->by[i].name, name))
			return NULL;
		labels += options->by[i].key == BY_LABELS;
	}
	if (labels == MAX_LABEL_KEYS)
		return error_new("it takes at most %d labels", MAX_LABEL_KEYS);
	options->by[options->by_count++] =
		(struct by_key){BY_LABELS, .name = name, .text_title = name, .needs = BY_LABELS};
	return NULL;
}

struct error *by_parse(const char *list, struct pool *strings, struct view_options *options)
{
	string_list words CLEANUP_VECTOR = {0};
	TRY(parse_list(strings, list, &words));
	options->by_count = 0;
	if (!words.count)
		TRY(vector_push(&words, ""));
	vector_for_each(word, &words) {
		const struct by_key *key = find_key(*word);
		if (key && key->key == BY_LINE)
			add_key(options, BY_FILE);
		if (key)
			add_key(options, key->key);
		else
			TRY(add_label_key(options, *word));
	}
	return NULL;
}

static struct error *no_such_key(const struct profile *profile, const char *word)
{
	if (is_memory_label(word))
		return error_new("no sample here has the key '%s'; it comes from " OPERF
				 " --memory%s, where the CPU reports it",
				 word, strcmp(word, DATA_LABEL) ? "" : " or -e page-faults");
	string_list names CLEANUP_VECTOR = {0};
	for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
		if (keys[i].name)
			TRY(vector_push(&names, keys[i].name));
	}
	TRY(list_label_keys(profile, &names));
	TRY(vector_push(&names, NULL));
	struct error *error = parse_choice(word, names.items, "key", &(int){0});
	return error ? error : error_new("write the key '%s' in full", word);
}

struct error *by_find_labels(struct view_options *options, const struct profile *profile)
{
	for (struct by_key *key = options->by; key < options->by + options->by_count; key++) {
		const char *name =
			key->key == BY_LABELS ? find_label_key(profile, key->name) : key->name;
		if (key->key == BY_LABELS && !name)
			return error_wrap(no_such_key(profile, key->name), "--by");
		if (key->key == BY_LABELS)
			key->name = key->text_title = name;
	}
	return NULL;
}

void by_warn_of_labels(const struct view_options *options, const struct selection *selection)
{
	for (const struct by_key *key = options->by; key < options->by + options->by_count; key++) {
		if (key->key == BY_LABELS)
			quality_warn_of_key(selection, key->name);
	}
}

struct key_value by_value(const struct by_key *key, struct report *report,
			  const struct sample_group *group)
{
	return key->value
		       ? key->value(report, group)
		       : (struct key_value){
				 label_set_value(report->profile, group->key.labels, key->name), 0};
}

void by_describe(const struct view_options *options, unsigned skipped, struct report *report,
		 const struct sample_group *group, struct text *text)
{
	for (const struct by_key *key = options->by; key < options->by + options->by_count; key++) {
		if ((key->key & skipped) || !key->name)
			continue;
		struct key_value value = by_value(key, report, group);
		bool has_number = key->number_title && value.number >= 0;
		text_add_item(text, " ", key->name);
		text_add(text, "=");
		if (has_number)
			text_add(text, "%" PRId64, value.number);
		if (value.text || !has_number)
			text_add(text, has_number ? " (%s)" : "%s", value.text ? value.text : "-");
	}
}

void by_prepare_selection(const struct view_options *options, struct selection_options *selected)
{
	bool needs_frames = false;
	for (size_t i = 0; i < options->by_count; i++) {
		selected->needed |= options->by[i].needs;
		selected->merged |= options->by[i].merges;
		needs_frames |= options->by[i].needs_frames;
	}
	if ((selected->needed & (BY_TIME | BY_HOST)) && !needs_frames)
		selected->detail = LEAF_IMAGES;
}

bool by_shows_code(const struct view_options *options)
{
	return has_key(options, BY_SYMBOL) || has_key(options, BY_FILE);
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
	struct by_key added = options->by[at];
	for (; options->by[at - 1].key != leader; at--)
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
