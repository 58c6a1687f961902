#include "lib/base/clock.h"
#include "lib/base/parse.h"
#include "lib/cli/moment.h"
#include "report/common/query.h"

#define DEFAULT_DEBUGINFOD_LIMIT (30 * SECOND)

void query_init(struct query *query)
{
	query->shown.demangling = DEMANGLE_NORMAL;
	query->selected = (struct selection_options){.spec = &query->spec, .end_slice = UINT64_MAX};
	query->window = WHOLE_WINDOW;
	query->finder.sink = &cli_sink;
	query->debuginfod_limit = DEFAULT_DEBUGINFOD_LIMIT;
}

void query_deinit(struct query *query)
{
	vector_free(&query->selected.included_symbols);
	vector_free(&query->selected.excluded_symbols);
	name_index_deinit(&query->selected.included_index);
	name_index_deinit(&query->selected.excluded_index);
	vector_free(&query->selected.moved_stacks);
	vector_free(&query->selected.timed_stacks);
	vector_free(&query->selected.stacks_without_runtime);
	spec_deinit(&query->spec);
	finder_deinit(&query->finder);
}

static struct error *parse_demangling(const char *text, enum demangling *demangling)
{
	int index;
	TRY(parse_choice(text, (const char *const[]){"none", "normal", "smart", NULL}, "style",
			 &index));
	*demangling = (enum demangling)index;
	return NULL;
}

static struct error *parse_end(struct query *query, const char *text, struct moment *end)
{
	/* "now" is a whole second, so that one report's --to is the next one's --from. */
	TRY(parse_moment(text, clock_read(CLOCK_REALTIME) / SECOND * SECOND, end));
	/* Until a profile is loaded, these show only that there is a window. */
	struct placed_window placed = window_place(&query->window, 0, 0);
	query->selected.first_slice = placed.first_slice;
	query->selected.end_slice = placed.end_slice;
	return NULL;
}

static struct error *set_symbols(struct query *query, const char *text, string_list *list)
{
	list->count = 0;
	return parse_list(&query->spec.strings, text, list);
}

/* perf's -i names the input. A function may share its name with any other file. */
static struct error *check_is_no_profile(const char *word)
{
	char magic[8] = "";
	int fd CLEANUP(close) = open_regular(word);
	bool has_magic = fd >= 0 && read(fd, magic, sizeof(magic)) == sizeof(magic);
	if (has_magic && !memcmp(magic, "PERFILE2", sizeof(magic)))
		return error_new(
			"it chooses functions, and %s is perf's recording; convert that with " OPIMPORT
			" %s",
			word, word);
	if ((has_magic && !memcmp(magic, "SQLite f", sizeof(magic))) ||
	    !access(path_format("%s/current.db", word).text, F_OK))
		return error_new("it chooses functions, and %s is a profile; write --db %s", word,
				 word);
	return NULL;
}

struct error *query_on_option(struct query *query, int id, const char *value)
{
	struct selection_options *selected = &query->selected;
	switch (id) {
	case OPTION_SESSION_DIR:
		return parse_path(value, &query->session_dir);
	case OPTION_DB:
		TRY(parse_path(value, &value));
		return vector_push(&query->spec.databases, value);
	case OPTION_FROM:
		return parse_end(query, value, &query->window.from);
	case OPTION_TO:
		return parse_end(query, value, &query->window.to);
	case 'i':
		TRY(check_is_no_profile(value));
		TRY(set_symbols(query, value, &selected->included_symbols));
		return selected->included_symbols.count ? NULL
							: error_new("it needs a function's name");
	case 'e':
		return set_symbols(query, value, &selected->excluded_symbols);
	case OPTION_FOCUS:
		selected->focus = value;
		return *value ? NULL : error_new("it needs a function's name");
	case 'D':
		return parse_demangling(value, &query->shown.demangling);
	case 'o':
		return parse_path(value, &query->output_file);
	case OPTION_DEBUGINFOD_LIMIT:
		return parse_duration(value, &query->debuginfod_limit);
	case 'p':
		query->image_path = value;
		return NULL;
	case 'R':
		query->root = path_absolute(value);
		query->finder.root = strcmp(query->root.text, "/") ? query->root.text : "";
		return access(value, X_OK) ? error_os(errno, "cannot search %s", value) : NULL;
	case OPTION_VMLINUX:
		query->vmlinux = path_absolute_name(value);
		query->finder.vmlinux = query->vmlinux.text;
		return access(value, R_OK) ? error_os(errno, "cannot read %s", value) : NULL;
	default:
		selected->own_code_only |= id == 'x';
		query->shown.long_names |= id == 'f';
		query->shows_inlines |= id == OPTION_INLINE;
		query->hides_kernel |= id == OPTION_HIDE_KERNEL;
		selected->hides_runtime |= id == OPTION_HIDE_RUNTIME;
		query->finder.verbose |= id == 'V';
		return NULL;
	}
}

struct error *query_finish(struct query *query, char **operands)
{
	for (char **word = operands; *word; word++)
		TRY(spec_add_word(&query->spec, *word));
	TRY(name_index_make(&query->selected.included_index, &query->selected.included_symbols));
	TRY(name_index_make(&query->selected.excluded_index, &query->selected.excluded_symbols));
	struct window *window = &query->window;
	/* At 13:07, "--from 13:00 --to 13:30" does not mean yesterday's 13:30. */
	if (window->to.next_day && window->from.is_on_clock && window->from.time >= window->to.time)
		window->to.time = window->to.next_day;
	if (window->from.is_on_clock == window->to.is_on_clock &&
	    window->from.time >= window->to.time)
		return error_new("--to must be later than --from, or than the start");
	if (query->spec.archive)
		TRY(finder_set_archive(&query->finder, query->spec.archive));
	struct error *error =
		query->image_path ? finder_set_folders(&query->finder, query->image_path) : NULL;
	return error ? error_wrap(error, "--image-path") : NULL;
}
