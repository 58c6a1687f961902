#include "daemon/records/interrupt_context.h"

#include <linux/perf_event.h>

#include "lib/store/model.h"
#include "lib/symbols/kernel/kallsyms.h"

/*
 * For x86-64 and arm64. A name that ends in * is a prefix. Several softirq handlers end in a tail
 * call, so their callees are listed too. On its way out, an interrupt may preempt the task or run
 * its signal handling, and that is task context again.
 */
static const struct {
	const char *name;
	const char *functions;
} contexts[CONTEXT_COUNT] = {
	[CONTEXT_TASK] = {TASK_CONTEXT,
			  "irqentry_exit* exit_to_user_mode* prepare_exit_to_usermode "
			  "do_notify_resume preempt_schedule_irq arm64_preempt_schedule_irq "
			  "schedule __schedule"},
	[CONTEXT_HARDIRQ] =
		{"hardirq",
		 "asm_sysvec_* sysvec_* __sysvec_* fred_sysvec_* asm_common_interrupt "
		 "common_interrupt __common_interrupt do_IRQ apic_timer_interrupt "
		 "smp_apic_timer_interrupt el1h_64_irq* el1h_64_fiq* el0t_64_irq* "
		 "el0t_64_fiq* el1_interrupt el0_interrupt el1_irq el0_irq* gic_handle_irq"},
	[CONTEXT_NMI] = {"nmi", "asm_exc_nmi exc_nmi end_repeat_nmi default_do_nmi do_nmi "
				"handle_percpu_devid_fasteoi_nmi handle_fasteoi_nmi"},
	[CONTEXT_SOFTIRQ] = {"softirq", "__do_softirq handle_softirqs __softirqentry_text_start"},
	[CONTEXT_HI] = {"softirq HI", "tasklet_hi_action"},
	[CONTEXT_TIMER] = {"softirq TIMER", "run_timer_softirq __run_timers tmigr_handle_remote"},
	[CONTEXT_NET_TX] = {"softirq NET_TX", "net_tx_action"},
	[CONTEXT_NET_RX] = {"softirq NET_RX", "net_rx_action"},
	[CONTEXT_BLOCK] = {"softirq BLOCK", "blk_done_softirq blk_complete_reqs"},
	[CONTEXT_IRQ_POLL] = {"softirq IRQ_POLL", "irq_poll_softirq"},
	[CONTEXT_TASKLET] = {"softirq TASKLET", "tasklet_action tasklet_action_common"},
	[CONTEXT_SCHED] = {"softirq SCHED",
			   "run_rebalance_domains rebalance_domains sched_balance_softirq "
			   "sched_balance_domains _nohz_idle_balance"},
	[CONTEXT_HRTIMER] = {"softirq HRTIMER", "hrtimer_run_softirq"},
	[CONTEXT_RCU] = {"softirq RCU", "rcu_core_si rcu_core rcu_process_callbacks"},
};

const char *interrupt_context_name(enum interrupt_context context)
{
	return contexts[context].name;
}

struct marker_name {
	const char *text;
	size_t length;
	bool is_prefix;
	enum interrupt_context context;
};

typedef VECTOR(struct marker_name) marker_names;

static struct error *split_names(marker_names *names)
{
	for (enum interrupt_context context = CONTEXT_TASK; context < CONTEXT_COUNT; context++) {
		for (const char *at = contexts[context].functions; *at; at += strspn(at, "* ")) {
			size_t length = strcspn(at, "* ");
			TRY(vector_push(names, (struct marker_name){at, length, at[length] == '*',
								    context}));
			at += length;
		}
	}
	return NULL;
}

/* The compiler's copies have suffixes such as .constprop.0 and .cold. */
static enum interrupt_context context_of_function(const marker_names *names, const char *function)
{
	size_t length = strcspn(function, ".");
	vector_for_each(name, names) {
		if (*name->text == *function &&
		    (name->is_prefix ? length >= name->length : length == name->length) &&
		    !memcmp(name->text, function, name->length))
			return name->context;
	}
	return CONTEXT_UNKNOWN;
}

struct error *context_markers_init(struct context_markers *markers, const struct kallsyms *kallsyms)
{
	marker_names names CLEANUP_VECTOR = {0};
	TRY(split_names(&names));
	uint64_t base = kallsyms->text_start;
	vector_for_each(entry, &kallsyms->core.entries) {
		struct context_marker marker = {base + entry->start, base + entry->end,
						context_of_function(&names, entry->name)};
		if (base && marker.context != CONTEXT_UNKNOWN)
			TRY(vector_push(&markers->functions, marker));
	}
	return NULL;
}

void context_markers_deinit(struct context_markers *markers)
{
	vector_free(&markers->functions);
}

static enum interrupt_context context_at(const struct context_markers *markers, uint64_t address)
{
	size_t count = vector_count_up_to(&markers->functions, start, address);
	const struct context_marker *marker = count ? &markers->functions.items[count - 1] : NULL;
	return marker && address < marker->end ? marker->context : CONTEXT_UNKNOWN;
}

/*
 * The innermost entry decides. A handler counts only below the softirq loop, as some also run in
 * threads (rcu_core in rcuc), and the outermost handler gives the kind.
 */
enum interrupt_context context_of_chain(const struct context_markers *markers, struct cursor chain)
{
	enum interrupt_context softirq = CONTEXT_SOFTIRQ;
	bool is_caller = false;
	while (cursor_left(&chain) >= sizeof(uint64_t)) {
		uint64_t address = cursor_u64(&chain);
		if (address == (uint64_t)PERF_CONTEXT_KERNEL)
			continue;
		if (address >= (uint64_t)PERF_CONTEXT_MAX)
			break;
		enum interrupt_context context = context_at(markers, address - is_caller);
		is_caller = true;
		if (context > CONTEXT_SOFTIRQ)
			softirq = context;
		else if (context != CONTEXT_UNKNOWN)
			return context == CONTEXT_SOFTIRQ ? softirq : context;
	}
	return CONTEXT_TASK;
}
