#include "daemon/calls/call_site.h"

struct call_position call_position_of(const struct plan *plan, const struct site *site,
				      const struct record *hit, struct process *process)
{
	struct call_position position = {site->key.fd < 0 ? DOMAIN_KERNEL : DOMAIN_USER,
					 hit->hit.stack_pointer, hit->hit.return_address, false};
	uint64_t mask = site->arch->address_mask;
	if (position.domain == DOMAIN_KERNEL) {
		position.return_address |= ~mask;
		position.is_swapped = position.return_address == plan->kernel_trampoline;
		return position;
	}
	position.return_address &= mask;
	/* The uretprobe trampoline starts the [uprobes] page (uprobe_get_trampoline_vaddr). */
	if (position.return_address && position.return_address % SMALLEST_PAGE == 0) {
		const struct mapping *mapping =
			address_space_find(&process->maps, position.return_address);
		position.is_swapped = !mapping || mapping->label;
	}
	return position;
}

/* Callers are looked up at address - 1, so add 1 to keep the kretprobe trampoline's own name. */
void call_site_keep_trampolines(const struct plan *plan, struct sampled_stack *stack)
{
	for (uint32_t i = 0; stack && plan->kernel_trampoline && i < stack->chain_length; i++)
		stack->chain[i] += stack->chain[i] == plan->kernel_trampoline;
}

static struct error *find_caller(struct frame_resolver *resolver, const struct record *hit,
				 struct process *process, struct call_position position,
				 uint32_t *frame)
{
	*frame = 0;
	if (position.domain == DOMAIN_KERNEL && !position.is_swapped)
		return resolve_kernel_address(resolver, position.return_address - 1, frame);
	if (!position.is_swapped)
		TRY(resolve_user_address(resolver, process, position.return_address - 1, hit->time,
					 frame));
	return *frame ? NULL
		      : unknown_frame(resolver, MODE_USER, "[unknown caller]",
				      "these return addresses were in no known code", frame);
}

struct error *call_site_find(const struct sink_context *context, const struct record *hit,
			     struct process *process, struct call_position position,
			     struct call_site *site)
{
	struct frame_resolver *resolver = context->resolver;
	struct unwinder *unwinder = context->unwinder;
	struct record sample = {
		.type = RECORD_SAMPLE,
		.time = hit->time,
		.cpu = hit->cpu,
		.event = NO_EVENT,
		.sample = {.address = hit->hit.address,
			   .mode = position.domain == DOMAIN_USER ? MODE_USER : MODE_KERNEL,
			   .stack = hit->hit.stack}};
	if (position.domain == DOMAIN_SYSCALL)
		return hit->hit.stack ? unwind_sample(unwinder, &sample, process, &site->stack)
				      : NULL;
	TRY(resolve_ip(resolver, &sample, process, &site->entry_frame));
	if (hit->hit.stack && !site->jumper)
		return unwind_sample(unwinder, &sample, process, &site->stack);
	if (hit->hit.stack) {
		/* A tail call leaves no frame, so its caller goes on top of the unwound stack. */
		TRY(unwind_sample(unwinder, &sample, process, &site->stack));
		site->stack = aggregator_stack_parent(context->aggregator, site->stack);
	}
	uint32_t caller = site->jumper;
	if (!caller)
		TRY(find_caller(resolver, hit, process, position, &caller));
	TRY(aggregator_stack(context->aggregator, caller, &site->stack));
	return aggregator_stack(context->aggregator, site->entry_frame, &site->stack);
}
