#include "lib/store/read/coverage.h"

#include "lib/base/clock.h"
#include "lib/base/text.h"

#define LOW_PERCENT 80.0
/* A shorter run misses much of its time by chance, and has too few samples to mislead. */
#define LEAST_CPU_TIME (100 * MILLISECOND)
enum {
	LEAST_PERIODS = 20
};

void coverage_add(struct coverage *coverage, const struct event *event)
{
	coverage->runs++;
	coverage->uncounted_runs += !event->counted;
	if (!event->counted)
		return;
	coverage->event = *event;
	coverage->counted += event->counted;
	coverage->sampled += event->sampled;
	coverage->cpu_time += event->time_enabled;
	coverage->time_running += event->time_running;
	coverage->unseen_kernel_time += event->unseen_kernel_time;
}

bool coverage_is_complete(const struct coverage *coverage)
{
	return coverage->counted && !coverage->uncounted_runs;
}

static double percent_of(uint64_t part, uint64_t whole)
{
	return part < whole ? 100.0 * (double)part / (double)whole : 100;
}

double coverage_percent(const struct coverage *coverage)
{
	return percent_of(coverage->sampled, coverage->counted);
}

static double unseen_percent(const struct coverage *coverage)
{
	return coverage->cpu_time ? percent_of(coverage->unseen_kernel_time, coverage->cpu_time)
				  : 0;
}

/* A timer counts the time in every mode, whichever it samples; other events count only theirs. */
struct message coverage_describe(const struct coverage *coverage)
{
	const struct event *event = &coverage->event;
	struct message whole =
		event->is_clock
			? message_format("%s of CPU time", format_duration(coverage->counted).text)
			: message_format("%s %.100s events%s", group_digits(coverage->counted).text,
					 event->name, event->kernel ? "" : " in user mode");
	size_t uncounted = coverage->uncounted_runs;
	if (uncounted)
		whole = message_format("%s in %zu of the %zu runs (%s no count)", whole.text,
				       coverage->runs - uncounted, coverage->runs,
				       uncounted == 1 ? "the other has" : "the others have");
	double running = percent_of(coverage->time_running, coverage->cpu_time);
	if (!event->is_clock && coverage->time_running && running < 99)
		whole = message_format("%s (multiplexed: counted %.0f%% of the time)", whole.text,
				       running);
	struct message rest = {""};
	if (coverage->unseen_kernel_time)
		rest = message_format(
			"; about %.0f%% of the CPU time (%s) was in the kernel, which %s",
			unseen_percent(coverage),
			format_duration(coverage->unseen_kernel_time).text,
			event->kernel_refused ? "this user may not sample" : "was left out");
	else if (event->is_clock && event->kernel != event->user)
		rest = message_format("; time in %s is not sampled",
				      event->user ? "the kernel" : "user mode");
	return message_format("%.0f%% of the %s%s", coverage_percent(coverage), whole.text,
			      rest.text);
}

struct message coverage_warning(const struct coverage *coverage)
{
	const struct event *event = &coverage->event;
	bool is_by_choice =
		event->is_clock && (!event->user || (!event->kernel && !event->kernel_refused));
	if (!coverage->counted || is_by_choice || coverage->cpu_time < LEAST_CPU_TIME ||
	    coverage->counted / LEAST_PERIODS < event->period ||
	    (!event->is_clock && !coverage->sampled))
		return (struct message){""};
	double missing = 100 - coverage_percent(coverage);
	double unseen = event->kernel_refused ? unseen_percent(coverage) : 0;
	if (missing <= 100 - LOW_PERCENT && unseen <= 100 - LOW_PERCENT)
		return (struct message){""};
	bool blames_kernel =
		event->kernel_refused &&
		(2 * unseen >= missing || (event->is_clock && !coverage->unseen_kernel_time));
	return message_format(
		"the samples cover %s; %s", coverage_describe(coverage).text,
		blames_kernel ? "record with sudo to see the kernel's part"
			      : "unless samples were lost or throttled, the rest is in threads and "
				"processes that ran for only a period or two, which a "
				"higher rate would reach");
}
