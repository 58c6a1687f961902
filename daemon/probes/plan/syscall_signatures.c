/* The names and types of system calls' parameters. */
#include "daemon/probes/plan/resolve.h"
#include "daemon/probes/plan/syscalls.h"
#include "lib/tracefs/format.h"

static struct parameter parameter_of(const char *type, uint8_t place)
{
	static const struct {
		const char *name;
		enum value_kind kind;
		uint8_t size;
	} known[] = {{"int", VALUE_SIGNED, 4},
		     {"pid_t", VALUE_SIGNED, 4},
		     {"clockid_t", VALUE_SIGNED, 4},
		     {"long", VALUE_SIGNED, 8},
		     {"off_t", VALUE_SIGNED, 8},
		     {"loff_t", VALUE_SIGNED, 8},
		     {"unsigned int", VALUE_UNSIGNED, 4},
		     {"unsigned", VALUE_UNSIGNED, 4},
		     {"u32", VALUE_UNSIGNED, 4},
		     {"uid_t", VALUE_UNSIGNED, 4},
		     {"gid_t", VALUE_UNSIGNED, 4},
		     {"umode_t", VALUE_UNSIGNED, 2},
		     {"size_t", VALUE_UNSIGNED, 8}};
	/* The kernel's unsigned long is as often an address or flags as a number. */
	struct parameter parameter = {.kind = strchr(type, '*') ? VALUE_ADDRESS : VALUE_NONE,
				      .size = sizeof(uint64_t),
				      .argument = place};
	type += starts_with(type, "const ") ? strlen("const ") : 0;
	for (size_t i = 0; i < ARRAY_LENGTH(known); i++) {
		if (!strcmp(type, known[i].name)) {
			parameter.kind = known[i].kind;
			parameter.size = known[i].size;
		}
	}
	return parameter;
}

/* The parameters follow the number. Strings that the kernel copies for some calls come last. */
static struct error *read_signature(const struct tracepoint_format *format, struct pool *strings,
				    struct signature *signature)
{
	const struct tracepoint_field *field = tracepoint_format_find(format, "__syscall_nr");
	const struct tracepoint_field *end = format->fields.items + format->fields.count;
	signature->is_known = field != NULL;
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
		TRY(vector_extend_to(&plan->typed_syscalls, (size_t)i + 1));
		struct planned_probe *probe = &plan->typed_syscalls.items[i];
		probe->row = plan->syscall;
		probe->row.name = syscall_name(i);
		struct tracepoint_format format DEINIT(tracepoint_format_deinit) = {0};
		struct path name =
			path_format("syscalls:sys_enter_%s", kernel_name(syscall_name(i)));
		/* A call that has no tracepoint shows its arguments as plain numbers. */
		struct error *error CLEANUP(error_free) =
			tracepoint_format_read(tracefs, name.text, &format);
		if (!error)
			TRY(read_signature(&format, &plan->strings, &probe->signature));
		probe->signature.result =
			(struct parameter){.kind = VALUE_SIGNED, .size = sizeof(uint64_t)};
		TRY(resolve_fetches(plan, probe));
	}
	return NULL;
}
