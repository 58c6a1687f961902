#include "report/load/spec.h"

#include <fnmatch.h>
#include <strings.h>

#include "lib/base/parse.h"
#include "lib/oprofile/session.h"
#include "lib/store/combine/combine.h"
#include "lib/store/dbfile.h"
#include "report/load/label_sets.h"

void spec_deinit(struct profile_spec *spec)
{
	string_list *lists[] = {&spec->databases,       &spec->sessions, &spec->excluded_sessions,
				&spec->either_images,   &spec->apps,     &spec->images,
				&spec->excluded_images, &spec->events,   &spec->filters,
				&spec->hosts,           &spec->comms,    &spec->words_with_colons};
	for (size_t i = 0; i < ARRAY_LENGTH(lists); i++)
		vector_free(lists[i]);
	vector_for_each(filter, &spec->labels)
		vector_free(&filter->patterns);
	vector_free(&spec->labels);
	vector_free(&spec->counts);
	vector_free(&spec->unit_masks);
	vector_free(&spec->cpus);
	vector_free(&spec->tids);
	vector_free(&spec->pids);
	pool_deinit(&spec->strings);
}

enum tag {
	TAG_DB,
	TAG_SESSION,
	TAG_SESSION_EXCLUDE,
	TAG_ARCHIVE,
	TAG_IMAGE,
	TAG_LIB_IMAGE,
	TAG_IMAGE_EXCLUDE,
	TAG_HOST,
	TAG_COMM,
	TAG_MODE,
	TAG_EVENT,
	TAG_COUNT,
	TAG_UNIT_MASK,
	TAG_CPU,
	TAG_TID,
	TAG_TGID,
	TAG_PID,
	TAG_NONE,
};
static const char *const tag_names[] = {"db",
					"session",
					"session-exclude",
					"archive",
					"image",
					"lib-image",
					"image-exclude",
					"host",
					"comm",
					"mode",
					"event",
					"count",
					"unit-mask",
					"cpu",
					"tid",
					"tgid",
					"pid"};

static struct error *set_words(struct profile_spec *spec, const char *value, string_list *list)
{
	list->count = 0;
	return parse_list(&spec->strings, value, list);
}

/*
 * A path from the current folder is matched both as typed and as the recorder would have seen it.
 */
static struct error *add_patterns(struct profile_spec *spec, const char *value, string_list *list)
{
	size_t first = list->count;
	TRY(parse_list(&spec->strings, value, list));
	for (size_t i = first, count = list->count; i < count; i++) {
		const char *absolute =
			pool_intern(&spec->strings, path_absolute(list->items[i]).text);
		TRY_ALLOC(absolute);
		TRY(vector_push(list, absolute));
	}
	return NULL;
}

static struct error *set_patterns(struct profile_spec *spec, const char *value, string_list *list)
{
	list->count = 0;
	return add_patterns(spec, value, list);
}

static struct error *set_values(struct profile_spec *spec, const char *value, enum tag tag)
{
	string_list words CLEANUP_VECTOR = {0};
	TRY(parse_list(&spec->strings, value, &words));
	__auto_type values = tag == TAG_COUNT ? &spec->counts : &spec->unit_masks;
	values->count = 0;
	vector_for_each(word, &words) {
		uint64_t number;
		if (!parse_unsigned(*word, &number))
			return error_new("'%s' is not a whole number", *word);
		TRY(vector_push(values, number));
	}
	return NULL;
}

static struct error *set_numbers(const char *value, int_list *list)
{
	list->count = 0;
	return *value ? parse_number_list(value, 0, INT32_MAX, list) : NULL;
}

static struct error *set_modes(const char *value, unsigned *modes)
{
	int_list chosen CLEANUP_VECTOR = {0};
	TRY(parse_choices(value, cpu_mode_names, "mode", &chosen));
	*modes = 0;
	vector_for_each(mode, &chosen)
		*modes |= 1U << *mode;
	return NULL;
}

static struct error *add_tagged(struct profile_spec *spec, enum tag tag, const char *value)
{
	if (!value[strspn(value, " ,")])
		return error_new("nothing follows the colon");
	if (tag >= TAG_EVENT && !strcasecmp(value, "all"))
		value = "";
	switch (tag) {
	case TAG_DB:
		TRY(pool_adopt(&spec->strings, &value));
		return vector_push(&spec->databases, value);
	case TAG_SESSION:
		return set_words(spec, value, &spec->sessions);
	case TAG_SESSION_EXCLUDE:
		return set_words(spec, value, &spec->excluded_sessions);
	case TAG_ARCHIVE:
		TRY_ALLOC(spec->archive = pool_intern(&spec->strings, path_absolute(value).text));
		return NULL;
	case TAG_IMAGE:
		return set_patterns(spec, value, &spec->apps);
	case TAG_LIB_IMAGE:
		return set_patterns(spec, value, &spec->images);
	case TAG_IMAGE_EXCLUDE:
		return set_patterns(spec, value, &spec->excluded_images);
	case TAG_HOST:
		return set_words(spec, value, &spec->hosts);
	case TAG_COMM:
		return set_words(spec, value, &spec->comms);
	case TAG_MODE:
		return set_modes(value, &spec->modes);
	case TAG_EVENT:
		return set_words(spec, value, &spec->events);
	case TAG_COUNT:
	case TAG_UNIT_MASK:
		return set_values(spec, value, tag);
	case TAG_CPU:
		return set_numbers(value, &spec->cpus);
	default:
		return set_numbers(value, tag == TAG_TID ? &spec->tids : &spec->pids);
	}
}

/*
 * Any file that cannot be an image is taken for one, so that a bad database gets its own message.
 */
static bool names_database(const char *word)
{
	int fd CLEANUP(close) = open_regular(word);
	if (fd < 0)
		return ends_with(word, DBFILE_SUFFIX) || oprofile_is_session(word) ||
		       !access(path_format("%s/" OPROFILE_SAMPLES, word).text, F_OK) ||
		       has_databases(word);
	return !is_elf_file(word);
}

static enum tag find_tag(const char *word)
{
	size_t length = strcspn(word, ":");
	enum tag tag = 0;
	while (tag < TAG_NONE && !(word[length] && strlen(tag_names[tag]) == length &&
				   !strncasecmp(word, tag_names[tag], length)))
		tag++;
	return tag;
}

struct error *spec_add_word(struct profile_spec *spec, const char *word)
{
	if (!strcmp(word, "{") || !strcmp(word, "}") || !strcmp(word, "{}"))
		return error_new("only " OPREPORT " compares profiles in braces");
	enum tag tag = find_tag(word);
	if (tag == TAG_NONE && !access(path_format("%s" SYSTEM_SESSION_FOLDER, word).text, F_OK) &&
	    *word)
		return add_tagged(spec, TAG_ARCHIVE, word);
	if (tag == TAG_NONE && names_database(word))
		return add_tagged(spec, TAG_DB, word);
	if (tag > TAG_ARCHIVE) {
		const char *filter = word;
		TRY(pool_adopt(&spec->strings, &filter));
		TRY(vector_push(&spec->filters, filter));
	}
	if (tag == TAG_NONE && strchr(word, ':'))
		return vector_push(&spec->words_with_colons,
				   spec->filters.items[spec->filters.count - 1]);
	if (tag == TAG_NONE)
		return add_patterns(spec, word, &spec->either_images);
	struct error *error = add_tagged(spec, tag, strchr(word, ':') + 1);
	return error ? error_wrap(error, "%s", word) : NULL;
}

/* Quotes what fnmatch would read as wildcards, so that [other] is not a set of letters. */
static struct error *make_literal(struct pool *strings, const char **pattern)
{
	struct text quoted DEINIT(text_deinit) = {0};
	for (const char *at = *pattern; *at; at++)
		text_add(&quoted, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
	TRY(text_check(&quoted));
	TRY_ALLOC(*pattern = pool_intern(strings, text_string(&quoted)));
	return NULL;
}

static bool is_label_value(const struct profile *profile, const char *key, const char *text)
{
	return !strcmp(text, OTHER_LABEL_VALUE) || !strcmp(text, OVERFLOW_LABEL_VALUE) ||
	       !strcmp(text, HIDDEN_LABEL_VALUE) || label_key_has_value(profile, key, text);
}

static bool is_comm(const struct profile *profile, const char *text)
{
	profile_for_each(task, &profile->tasks) {
		if (task->comm && !strcmp(task->comm, text))
			return true;
	}
	return false;
}

struct error *spec_find_labels(struct profile_spec *spec, const struct profile *profile)
{
	vector_for_each(pattern, &spec->comms) {
		if (is_comm(profile, *pattern))
			TRY(make_literal(&spec->strings, pattern));
	}
	vector_for_each(word, &spec->words_with_colons) {
		size_t length = strcspn(*word, ":");
		const char *key =
			find_label_key(profile, path_format("%.*s", (int)length, *word).text);
		if (!key) {
			TRY(add_patterns(spec, *word, &spec->either_images));
			continue;
		}
		TRY(pool_adopt(&spec->strings, &key));
		TRY(vector_push(&spec->labels, (struct label_filter){.key = key}));
		string_list *patterns = &spec->labels.items[spec->labels.count - 1].patterns;
		TRY(parse_list(&spec->strings, *word + length + 1, patterns));
		if (!patterns->count)
			return error_new("%s: nothing follows the colon", *word);
		vector_for_each(pattern, patterns) {
			if (is_label_value(profile, key, *pattern))
				TRY(make_literal(&spec->strings, pattern));
		}
	}
	spec->words_with_colons.count = 0;
	return NULL;
}

static int meaning_of(const char *name)
{
	static const char *const synonyms[][4] = {
		{"cycles", "cpu-cycles", "CPU_CLK_UNHALTED", "CPU_CYCLES"},
		{"instructions", "INST_RETIRED", "RETIRED_INSTRUCTIONS", "INSTRUCTION_RETIRED"},
		{"branches", "branch-instructions"},
		{"stalled-cycles-frontend", "idle-cycles-frontend"},
		{"stalled-cycles-backend", "idle-cycles-backend"},
		{"page-faults", "faults"},
		{"context-switches", "cs"},
		{"cpu-migrations", "migrations"},
	};
	for (size_t meaning = 0; meaning < ARRAY_LENGTH(synonyms); meaning++) {
		for (size_t i = 0; i < ARRAY_LENGTH(synonyms[0]) && synonyms[meaning][i]; i++) {
			if (!strcasecmp(name, synonyms[meaning][i]))
				return (int)meaning + 1;
		}
	}
	return 0;
}

bool event_is_called(const struct event *event, const char *name)
{
	const char *asked = event->stands_for ? event->stands_for : event->name;
	size_t length = strlen(name);
	bool starts_request = !strncasecmp(event->requested, name, length) &&
			      (!event->requested[length] || event->requested[length] == ':');
	return starts_request || !strcasecmp(name, event->name) || !strcasecmp(name, asked) ||
	       (meaning_of(name) && meaning_of(name) == meaning_of(asked));
}

/* A timer that stood in for cycles has another period than the one that was typed. */
static bool has_count(const struct event *event, uint64_t count)
{
	const char *typed = strchr(event->requested, ':');
	return event->period == count ||
	       (event->stands_for && typed && count && strtoull(typed + 1, NULL, 10) == count);
}

bool spec_wants_event(const struct profile_spec *spec, const struct event *event)
{
	bool named = !spec->events.count, counted = !spec->counts.count,
	     masked = !spec->unit_masks.count;
	vector_for_each(name, &spec->events)
		named |= event_is_called(event, *name);
	vector_for_each(count, &spec->counts)
		counted |= has_count(event, *count);
	vector_for_each(mask, &spec->unit_masks)
		masked |= event->unit_mask == *mask;
	return named && counted && masked;
}

bool spec_wants_host(const struct profile_spec *spec, const char *host)
{
	vector_for_each(pattern, &spec->hosts) {
		if (!fnmatch(*pattern, host, FNM_CASEFOLD))
			return true;
	}
	return !spec->hosts.count;
}

static bool allows(const int_list *list, int value)
{
	return !list->count || int_list_contains(list, value);
}

static bool any_matches(const string_list *patterns, const char *const *names)
{
	vector_for_each(pattern, patterns) {
		for (const char *const *name = names; *name; name++) {
			/* As text too: [vdso] is a name, and not a set of letters. */
			if (!strcmp(*pattern, *name) || !fnmatch(*pattern, *name, 0))
				return true;
		}
	}
	return false;
}

/*
 * A system call's format prints descriptor 3 as 0x00000003, an error as 0xfffffffffffffffe and the
 * int AT_FDCWD as 0xffffff9c, which 3, -2 and -100 should match.
 */
static bool any_equals(const string_list *patterns, const char *value)
{
	uint64_t number, wanted;
	if (!value || !parse_unsigned(value, &number))
		return false;
	bool is_hex = starts_with(value, "0x");
	vector_for_each(pattern, patterns) {
		bool is_negative = **pattern == '-';
		if (!parse_unsigned(*pattern + is_negative, &wanted))
			continue;
		bool is_int = is_hex && wanted <= UINT64_C(1) << 31 && number == (uint32_t)-wanted;
		if (is_negative ? number == -wanted || is_int : is_hex && number == wanted)
			return true;
	}
	return false;
}

bool spec_wants_labels(const struct profile_spec *spec, const struct profile *profile, row_id set)
{
	vector_for_each(filter, &spec->labels) {
		const char *value = label_set_value(profile, set, filter->key);
		if (!any_matches(&filter->patterns, (const char *const[]){value, NULL}) &&
		    !any_equals(&filter->patterns, value))
			return false;
	}
	return true;
}

bool spec_wants_task(const struct profile_spec *spec, const struct task *task, int cpu)
{
	return allows(&spec->cpus, cpu) && allows(&spec->tids, task->tid) &&
	       allows(&spec->pids, task->pid) &&
	       (!spec->comms.count ||
		any_matches(&spec->comms, (const char *const[]){task->comm, NULL}));
}

static unsigned match(const struct profile_spec *spec, const string_list *own,
		      const char *const *names)
{
	return (any_matches(&spec->either_images, names) ? MATCHES_EITHER : 0) |
	       (!own->count || any_matches(own, names) ? MATCHES_OWN_LIST : 0) |
	       (any_matches(&spec->excluded_images, names) ? MATCHES_EXCLUDED : 0);
}

unsigned spec_match_app(const struct profile_spec *spec, const struct app *app)
{
	return match(spec, &spec->apps, (const char *const[]){app->path, app->name, NULL});
}

unsigned spec_match_image(const struct profile_spec *spec, const struct image *image)
{
	const char *names[7] = {image->path, image->name};
	/* The kernel and modules answer to the same words whether or not their files were found. */
	struct path dashed = path_format("%s", or_empty(image->module)), files[2];
	if (image->kind == IMAGE_KERNEL) {
		names[2] = "vmlinux";
		names[3] = "kernel";
		names[4] = "[kernel]";
	} else if (image->module) {
		for (char *underscore = dashed.text; (underscore = strchr(underscore, '_'));)
			*underscore = '-';
		files[0] = path_format("%s.ko", image->module);
		files[1] = path_format("%s.ko", dashed.text);
		names[2] = image->module;
		names[3] = dashed.text;
		names[4] = files[0].text;
		names[5] = files[1].text;
	}
	return match(spec, &spec->images, names);
}

bool spec_wants_matches(const struct profile_spec *spec, unsigned app, unsigned image)
{
	return (app & image & MATCHES_OWN_LIST) && !((app | image) & MATCHES_EXCLUDED) &&
	       (!spec->either_images.count || ((app | image) & MATCHES_EITHER));
}
