/* The names and types of system calls' parameters. */
#include "daemon/probes/plan/syscalls.h"
#include "lib/tracefs/format.h"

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

/* The parameters follow the number. Strings that the kernel copies for some calls come last. */
static struct error *read_signature(const struct tracepoint_format *format, struct pool *strings,
				    struct signature *signature)
{
	const struct tracepoint_field *field = tracepoint_format_find(format, "__syscall_nr");
	const struct tracepoint_field *end = format->fields.items + format->fields.count;
	signature->is_known = field != NULL;
	signature->result = (struct parameter){.size = sizeof(uint64_t)};
	while (field && ++field < end && field->layout == FIELD_SCALAR &&
	       signature->count < SYSCALL_ARGUMENTS) {
		struct parameter *parameter = &signature->parameters[signature->count];
		*parameter = parameter_of(field->type, signature->count++);
		TRY_ALLOC(parameter->name = pool_intern(strings, field->name));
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
		struct tracepoint_format format DEINIT(tracepoint_format_deinit) = {0};
		struct path name =
			path_format("syscalls:sys_enter_%s", kernel_name(syscall_name(i)));
		/* A call that has no tracepoint shows its arguments as plain numbers. */
		struct error *error CLEANUP(error_free) =
			tracepoint_format_read(tracefs, name.text, &format);
		if (!error)
			TRY(read_signature(&format, &plan->strings,
					   &plan->syscall_signatures.items[i]));
	}
	return NULL;
}
