#include "daemon/calls/call_site.h"

enum {
	SMALLEST_PAGE = 4096
};

struct call_place call_place_of(const struct plan *plan, const struct site *site,
				const struct record *hit, struct process *process)
{
	struct call_place place = {site->key.fd < 0 ? DOMAIN_KERNEL : DOMAIN_USER,
				   hit->hit.stack_pointer, hit->hit.return_address, false};
	uint64_t mask = site->arch->address_mask;
	if (place.domain == DOMAIN_KERNEL) {
		place.return_address |= ~mask;
		place.is_swapped = place.return_address == plan->kernel_trampoline;
		return place;
	}
	place.return_address &= mask;
	/* The trampoline begins a page that the kernel maps for it. */
	if (place.return_address && place.return_address % SMALLEST_PAGE == 0) {
		const struct mapping *mapping =
			address_space_find(&process->maps, place.return_address);
		place.is_swapped = !mapping || mapping->label;
	}
	return place;
}

/* Each caller is named by the byte before its address, which here is another function's last. */
void call_site_keep_trampolines(const struct plan *plan, struct sampled_stack *stack)
{
	for (uint32_t i = 0; stack && plan->kernel_trampoline && i < stack->chain_length; i++)
		stack->chain[i] += stack->chain[i] == plan->kernel_trampoline;
}

static struct error *find_caller(struct placer *placer, const struct record *hit,
				 struct process *process, struct call_place place, uint32_t *frame)
{
	*frame = 0;
	if (place.domain == DOMAIN_KERNEL && !place.is_swapped)
		return place_kernel_address(placer, place.return_address - 1, frame);
	if (!place.is_swapped)
		TRY(place_user_address(placer, process, place.return_address - 1, hit->time,
				       frame));
	return *frame ? NULL
		      : place_nowhere(placer, MODE_USER, "[unknown caller]",
				      "these return addresses were in no known code", frame);
}

struct error *call_site_find(struct unwinder *unwinder, const struct record *hit,
			     struct process *process, struct call_place place,
			     struct call_site *site)
{
	struct placer *placer = unwinder->placer;
	struct record sample = {
		.type = RECORD_SAMPLE,
		.time = hit->time,
		.cpu = hit->cpu,
		.event = NO_EVENT,
		.sample = {.address = hit->hit.address,
			   .mode = place.domain == DOMAIN_USER ? MODE_USER : MODE_KERNEL,
			   .stack = hit->hit.stack}};
	if (place.domain == DOMAIN_SYSCALL)
		return hit->hit.stack ? unwind_sample(unwinder, &sample, process, &site->stack)
				      : NULL;
	TRY(place_sample(placer, &sample, process, &site->entry_frame));
	if (hit->hit.stack && !site->jumper)
		return unwind_sample(unwinder, &sample, process, &site->stack);
	if (hit->hit.stack) {
		/* The jump left no frame, so its maker goes between the unwound callers and the
		 * leaf. */
		TRY(unwind_sample(unwinder, &sample, process, &site->stack));
		site->stack = tally_stack_parent(placer->tally, site->stack);
	}
	uint32_t caller = site->jumper;
	if (!caller)
		TRY(find_caller(placer, hit, process, place, &caller));
	TRY(tally_stack(placer->tally, caller, &site->stack));
	return tally_stack(placer->tally, site->entry_frame, &site->stack);
}
