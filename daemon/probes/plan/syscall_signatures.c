/* The names and types of system calls' parameters. */
#include "daemon/probes/plan/syscalls.h"
#include "lib/tracefs/tracepoint.h"

static struct parameter parameter_of(const char *type, uint8_t place)
{
	if (strchr(type, '*'))
		return (struct parameter){NULL, VALUE_ADDRESS, sizeof(uint64_t), place};
	if (!strcmp(type, "unsigned int") || !strcmp(type, "umode_t"))
		return (struct parameter){NULL, VALUE_UNSIGNED, sizeof(uint32_t), place};
	if (!strcmp(type, "int") || !strcmp(type, "pid_t"))
		return (struct parameter){NULL, VALUE_SIGNED, sizeof(uint32_t), place};
	return (struct parameter){NULL, strstr(type, "size_t") ? VALUE_UNSIGNED : VALUE_NONE,
				  sizeof(uint64_t), place};
}

/* After the number, a line such as "field:const char * filename; offset:24; ..." for each
 * parameter. */
static struct error *read_signature(char *format, struct pool *strings, struct signature *signature)
{
	char *at = strstr(format, "__syscall_nr;");
	signature->is_known = at != NULL;
	signature->result = (struct parameter){.size = sizeof(uint64_t)};
	while (at && (at = strstr(at, "field:")) && signature->count < SYSCALL_ARGUMENTS) {
		at += strlen("field:");
		char *type = strsep(&at, ";"), *name = strrchr(type, ' ');
		if (!name || starts_with(type, "__data_loc"))
			break;
		*name = '\0';
		struct parameter *parameter = &signature->parameters[signature->count];
		*parameter = parameter_of(type, signature->count++);
		TRY_ALLOC(parameter->name = pool_intern(strings, name + 1));
	}
	return NULL;
}

/* A tracepoint is named for the kernel's function, and a few of those replaced older ones. */
static const char *kernel_name(const char *name)
{
	static const char *const renamed[][2] = {{"stat", "newstat"},        {"lstat", "newlstat"},
						 {"fstat", "newfstat"},      {"uname", "newuname"},
						 {"sendfile", "sendfile64"}, {"umount2", "umount"}};
	for (size_t i = 0; i < ARRAY_LENGTH(renamed); i++) {
		if (!strcmp(name, renamed[i][0]))
			return renamed[i][1];
	}
	return name;
}

struct error *syscalls_read_signatures(struct plan *plan)
{
	int tracefs CLEANUP(close) = -1;
	TRY(tracefs_open(&tracefs));

	for (uint32_t i = 0; i < INVALID_SYSCALL; i++) {
		if (!syscall_name(i))
			continue;
		TRY(vector_extend_to(&plan->syscall_signatures, (size_t)i + 1));
		char format[4096];
		struct path file = path_format("events/syscalls/sys_enter_%s/format",
					       kernel_name(syscall_name(i)));
		if (read_small_file(tracefs_path(tracefs, file.text).text, format, sizeof(format)) >
		    0)
			TRY(read_signature(format, &plan->strings,
					   &plan->syscall_signatures.items[i]));
	}
	return NULL;
}
