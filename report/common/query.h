/* What the report commands share: which samples are wanted, under which names, and where to. */
#ifndef OPLITE_REPORT_COMMON_QUERY_H
#define OPLITE_REPORT_COMMON_QUERY_H

#include "lib/base/file.h"
#include "lib/cli/cli.h"
#include "lib/symbols/find/finder.h"
#include "report/common/report.h"
#include "report/load/window.h"

enum {
	OPTION_SESSION_DIR = CLI_LONG_ONLY,
	OPTION_DB,
	OPTION_FROM,
	OPTION_TO,
	OPTION_FOCUS,
	OPTION_INLINE,
	OPTION_HIDE_KERNEL,
	OPTION_HIDE_RUNTIME,
	OPTION_VMLINUX,
	OPTION_DEBUGINFOD_LIMIT,
	QUERY_OPTIONS_END /* a command's own ids start here */
};

/* Rows for a command's table of options. */
/* clang-format off */
#define QUERY_SAMPLE_OPTIONS \
	{.help = "Which samples"}, \
	{OPTION_SESSION_DIR, "session-dir", "DIR", "read DIR/current.db (default: oprofile_data)"}, \
	{OPTION_DB, "db", "FILE", "read this file, or all in this folder, instead"}, \
	{OPTION_FROM, "from", "TIME", "from 10s into the recording, -10m ago, or 14:05"}, \
	{OPTION_TO, "to", "TIME", "up to such a time"}, \
	{OPTION_FOCUS, "focus", "NAME", "only stacks that have this function"}, \
	{'i', "include-symbols", "NAME,...", "only these functions; * and ? are wildcards"}, \
	{'e', "exclude-symbols", "NAME,...", "not these functions"}, \
	{'x', "exclude-dependent", NULL, "no libraries, kernel or modules"}

#define QUERY_LABEL_OPTIONS \
	{OPTION_INLINE, "inline", NULL, "show inlined functions, and join a function's clones"}, \
	{OPTION_HIDE_KERNEL, "hide-kernel", NULL, "count kernel frames as the code that called them"}, \
	{OPTION_HIDE_RUNTIME, "hide-runtime", NULL, "count interpreter and VM frames as the Python, Java,\nJavaScript or .NET function that they ran"}, \
	{'D', "demangle", "HOW", "none, normal or smart"}, \
	{'f', "long-filenames", NULL, "show full paths"}

#define QUERY_NAME_OPTIONS \
	{.help = "Better names (a file is used only if it is the build that ran)"}, \
	{'p', "image-path", "DIR,...", "look here for modules, binaries and debug files"}, \
	{OPTION_VMLINUX, "vmlinux", "FILE", "the kernel's ELF file"}, \
	{'R', "root", "DIR", "look for every file under DIR"}, \
	{OPTION_DEBUGINFOD_LIMIT, "debuginfod-limit", "TIME", \
	 "spend this long on $DEBUGINFOD_URLS (default: 30s)"}, \
	{'V', "verbose", "LIST", "say which files are tried (any LIST)"}
/* clang-format on */

/* How much symbolization a view needs. */
enum name_need {
	NEED_IMAGES,
	NEED_FUNCTIONS,
	NEED_LINES
};

struct query {
	struct view_options shown;
	struct selection_options selected;
	struct profile_spec spec;
	struct window window; /* as typed; loading turns clock times into the selection's slices */
	struct finder finder;
	const char *session_dir, *output_file, *image_path;
	struct path root, vmlinux;
	bool shows_inlines, hides_kernel, shows_trace;
	bool shows_only_functions;  /* the view has no use for addresses or callers */
	bool offers_runtime_switch; /* fills in the selection's stacks_without_runtime */
	bool places_timings;        /* fills in the selection's timed_stacks */
	bool weighs_timings;  /* the same and its self_time_event, where the profile and the query
				 suit that */
	bool hides_arguments; /* strips commands' arguments, because an export is made to be passed
				 on */
	uint64_t debuginfod_limit;
};

/* Start from a zeroed one, which must then stay where it is. */
void query_init(struct query *query);
void query_deinit(struct query *query);
/* Takes the options above and -o, and ignores others. */
struct error *query_on_option(struct query *query, int id, const char *value);
struct error *query_finish(struct query *query, char **operands);

/* Opens the profile and gives it the names that were asked for. */
struct error *query_load(struct query *query, enum name_need need, struct profile *profile);
/* A step of query_load, for a query with --hide-runtime. `moved` is as for hide_runtime. */
struct error *query_hide_runtime(struct query *query, struct profile *profile, id_list *moved);
/* A step of query_load: fits the window and the step to the profile, and says what it rounds. */
void query_place_times(struct query *query, const struct profile *profile);
/* Whether some of its samples have no times. */
bool profile_is_by_the_second(const struct profile *profile);
/* Makes the window whole seconds, as it is for such a profile, and says so if that changes it. */
void query_widen_window(struct query *query, const struct profile *profile);
/* Refuses to overwrite a profile. */
struct error *query_open_output(const struct query *query, FILE **out);
/* A profile with no samples is a result. A specification that matches none is a mistake. */
struct error *query_explain_emptiness(const struct query *query, const struct selection *selection);

#endif
