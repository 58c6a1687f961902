#include "daemon/ftrace/stack_tracer.h"

#include <fcntl.h>
#include <sys/file.h>

#include "lib/base/machine.h"
#include "lib/tracefs/tracepoint.h"

#define SWITCH_PATH "/proc/sys/kernel/stack_tracer_enabled"

static struct error *set_enabled(bool is_enabled)
{
	int fd CLEANUP(close) = open(SWITCH_PATH, O_WRONLY | O_CLOEXEC);
	return fd < 0 || write(fd, is_enabled ? "1" : "0", 1) < 0
		       ? error_os(errno, "cannot write to " SWITCH_PATH)
		       : NULL;
}

static struct error *set_max_size(const struct stack_tracer *tracer, long long size)
{
	struct path number = path_format("%lld", size);
	return write(tracer->max_size, number.text, strlen(number.text)) < 0
		       ? error_os(errno, "cannot write to tracefs's stack_max_size")
		       : NULL;
}

static bool put_back(const void *context)
{
	const struct stack_tracer *tracer = context;
	error_free(set_enabled(false));
	error_free(set_max_size(tracer, tracer->old_max_size));
	return true;
}

static struct error *check_unused(const struct stack_tracer *tracer)
{
	if (flock(tracer->max_size, LOCK_EX | LOCK_NB))
		return error_new(
			"another " OPTIME
			" --deepest-stack is running, and the kernel has only one stack tracer");
	if (read_number_or(SWITCH_PATH, 0))
		return error_new(
			"the kernel's one stack tracer is in use; if nobody needs it, run 'sysctl kernel.stack_tracer_enabled=0'");
	/* An empty filter reads "#### all functions enabled ####". */
	char filter[64];
	read_line_of(tracefs_path(tracer->tracefs, "stack_trace_filter").text, filter,
		     sizeof(filter));
	if (*filter && *filter != '#')
		return error_new(
			"someone has limited the kernel's one stack tracer to some functions; if nobody needs that, empty tracefs's stack_trace_filter");
	return NULL;
}

struct error *stack_tracer_claim(struct stack_tracer *tracer)
{
	*tracer = (struct stack_tracer){true, .tracefs = -1, .max_size = -1};
	if (access(SWITCH_PATH, F_OK))
		return error_new(
			"this kernel has no stack tracer; --deepest-stack needs one built with CONFIG_STACK_TRACER");
	if (geteuid())
		return error_new("only root may use the stack tracer; use sudo");
	if (!kernel_setting("ftrace_enabled", 1))
		return error_new(
			"ftrace is switched off; run 'sysctl kernel.ftrace_enabled=1' for --deepest-stack");
	TRY(tracefs_open(&tracer->tracefs));
	tracer->max_size = openat(tracer->tracefs, "stack_max_size", O_WRONLY | O_CLOEXEC);
	if (tracer->max_size < 0 || access(SWITCH_PATH, W_OK) ||
	    read_small_file(tracefs_path(tracer->tracefs, "stack_trace").text, (char[8]){0}, 8) < 0)
		return error_os(
			errno,
			"cannot use the stack tracer; a container needs a writable tracefs and /proc/sys, and a kernel in lockdown allows none");
	TRY(check_unused(tracer));
	tracer->old_max_size = read_number_or(path_of_fd(tracer->max_size).text, 0);
	return sweeper_start(&tracer->sweeper, put_back, tracer, &tracer->max_size, 1,
			     "resets ftrace");
}

struct error *stack_tracer_start(const struct stack_tracer *tracer)
{
	TRY(set_max_size(tracer, 0));
	return set_enabled(true);
}

/* "  3)     2776     112   ext4_map_blocks+0x1c/0x5d0 [ext4]": number, depth, size and location */
static struct error *parse_trace(char *text, struct pool *strings, deepest_frames *frames)
{
	for (char *line, *at; (line = strsep(&text, "\n"));) {
		struct deepest_frame frame = {.position = (int32_t)strtol(line, &at, 10)};
		if (at == line || *at != ')')
			continue;
		frame.depth = strtoull(at + 1, &at, 10);
		frame.size = strtoull(at, &at, 10);
		at = trim(at);
		char *location = strsep(&at, " ");
		frame.function = strsep(&location, "+");
		/* %pS prints an address that it cannot name, which would give away the kernel's
		 * place. */
		if (starts_with(frame.function, "0x"))
			frame.function = "[unknown]";
		frame.offset = location ? strtoull(location, NULL, 16) : 0;
		frame.module = at && *at++ == '[' ? strsep(&at, " ]") : NULL;
		TRY(pool_adopt(strings, &frame.function));
		TRY(pool_adopt(strings, &frame.module));
		TRY(vector_push(frames, frame));
	}
	return NULL;
}

struct error *stack_tracer_stop(const struct stack_tracer *tracer, struct pool *strings,
				deepest_frames *frames)
{
	struct text text DEINIT(text_deinit) = {0};
	TRY(set_enabled(false));
	/* Until check_stack runs, stack_trace still holds an earlier user's stack. */
	if (read_number_or(path_of_fd(tracer->max_size).text, 0)) {
		TRY(read_file(tracefs_path(tracer->tracefs, "stack_trace").text, &text));
		TRY(parse_trace(text.data, strings, frames));
	}
	return frames->count ? NULL : error_new("the kernel's stack tracer saw no stack");
}

void stack_tracer_close(struct stack_tracer *tracer)
{
	if (!tracer->is_open)
		return;
	sweeper_finish(&tracer->sweeper);
	close_fd(&tracer->max_size);
	close_fd(&tracer->tracefs);
	tracer->is_open = false;
}
