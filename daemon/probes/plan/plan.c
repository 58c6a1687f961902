#include "daemon/probes/plan/plan.h"

#include <stdarg.h>

void plan_init(struct plan *plan, const struct probe_request *request)
{
	*plan = (struct plan){.request = request,
			      .syscall = {.kind = PROBE_SYSCALL,
					  .in_kernel = true,
					  .image = "[syscall]",
					  .image_path = "[syscall]",
					  .untimed = request->count_only ? "--count-only" : NULL},
			      .sites = TABLE_OF(struct site),
			      .jumps = TABLE_OF(struct plan_jump),
			      .refused_opcodes = SET_OF(opcode)};
}

void plan_deinit(struct plan *plan)
{
	vector_for_each(file, &plan->files)
		close(file->fd);
	vector_free(&plan->caveats);
	vector_free(&plan->typed_syscalls);
	vector_for_each(fetches, &plan->fetches)
		free(*fetches);
	vector_free(&plan->fetches);
	vector_free(&plan->files);
	vector_free(&plan->probes);
	vector_free(&plan->kernel_names);
	vector_free(&plan->calls);
	vector_free(&plan->notes);
	table_deinit(&plan->sites);
	table_deinit(&plan->jumps);
	table_deinit(&plan->refused_opcodes);
	pool_deinit(&plan->strings);
}

void plan_restart(struct plan *plan)
{
	struct table refused = plan->refused_opcodes;
	plan->refused_opcodes = SET_OF(opcode);
	plan_deinit(plan);
	plan_init(plan, plan->request);
	plan->refused_opcodes = refused;
}

bool plan_can_probe(const struct plan *plan, const struct call_arch *arch, struct cursor code)
{
	return plan->request->decoder->can_probe(arch, code) &&
	       (arch != call_arch_native() ||
		!table_find(&plan->refused_opcodes, &(opcode){opcode_of(code)}));
}

struct error *plan_site(struct plan *plan, struct site_key key, const struct call_arch *arch,
			struct site **site)
{
	TRY_ALLOC(*site = table_upsert(&plan->sites, &key, NULL));
	(*site)->arch = arch;
	return NULL;
}

static struct error *add_once(struct plan *plan, string_list *list, const char *format,
			      va_list values)
{
	char text[PATH_MAX];
	vsnprintf(text, sizeof(text), format, values);
	const char *kept = pool_intern(&plan->strings, text);
	TRY_ALLOC(kept);
	vector_for_each(known, list) {
		if (*known == kept)
			return NULL;
	}
	return vector_push(list, kept);
}

struct error *plan_note(struct plan *plan, const char *format, ...)
{
	va_list values;
	va_start(values, format);
	struct error *error = add_once(plan, &plan->notes, format, values);
	va_end(values);
	return error;
}

struct error *plan_add_caveat(struct plan *plan, const char *format, ...)
{
	va_list values;
	va_start(values, format);
	struct error *error = add_once(plan, &plan->caveats, format, values);
	va_end(values);
	return error;
}

enum hit_kind site_hit_kind(const struct site *site)
{
	bool in_kernel = site->key.fd < 0;
	if (site->key.is_return_probe)
		return in_kernel ? HIT_KERNEL_RETURN : HIT_USER_RETURN;
	if (site->function)
		return in_kernel ? HIT_KERNEL_ENTRY : HIT_USER_ENTRY;
	return in_kernel ? HIT_KERNEL_POINT : HIT_USER_POINT;
}
