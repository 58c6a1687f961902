/* Recognizes language runtimes, and the functions that they run, by the names of files and code. */
#ifndef OPLITE_SYMBOLIZE_RUNTIMES_H
#define OPLITE_SYMBOLIZE_RUNTIMES_H

#include "lib/base/text.h"

enum runtime {
	NO_RUNTIME,
	RUNTIME_PYTHON,
	RUNTIME_JAVA,
	RUNTIME_JAVASCRIPT,
	RUNTIME_DOTNET,
	RUNTIMES
};
/* The language, such as "Python". */
const char *runtime_name(enum runtime runtime);
/* How to make it name its code. Profiles store this text for its anonymous memory. */
const char *runtime_remedy(enum runtime runtime);
enum runtime runtime_of_remedy(const char *remedy);

/* What a runtime is doing outside the program's functions. */
enum runtime_task {
	TASK_OTHER,
	TASK_COMPILER,
	TASK_COLLECTOR,
	TASK_INTERPRETER,
	RUNTIME_TASKS
};
/* NULL for TASK_OTHER. */
const char *runtime_task_name(enum runtime_task task);
/* By the readable name of one of the runtime's own functions or stubs. */
enum runtime_task runtime_task_of(enum runtime runtime, const char *name);

enum runtime runtime_of_library(const char *path);
/* Any program may be called "node", so this holds only if that runtime is seen in other ways. */
enum runtime runtime_of_launcher(const char *path);
/* Whether a launcher with this symbol has the runtime linked into it. */
bool runtime_has_symbol(enum runtime runtime, const char *linker_name);
/* The C library and its like, which work for whoever calls them. */
bool is_support_library(const char *path);

/*
 * For a name from a perf map or a jitdump. If it is a function of the program, this adds the name
 * that all of its compiled tiers share to `plain`.
 */
enum runtime runtime_of_function(const char *name, struct text *plain);
/* Knows only the stubs that a stack may begin with. Runtimes have hundreds of others. */
enum runtime runtime_of_stub(const char *name);

#endif
