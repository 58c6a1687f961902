/* What a PMU must do for its profiles to be right, each tried on a workload whose truth is known.
 */
#ifndef OPLITE_DAEMON_SELF_TEST_CHECKS_H
#define OPLITE_DAEMON_SELF_TEST_CHECKS_H

#include "lib/base/text.h"
#include "libpfm-glue/pmu.h"

enum verdict {
	VERDICT_HELD,
	VERDICT_FAILED,
	VERDICT_ABSENT, /* the CPU does not claim to have it */
	VERDICTS
};

struct finding {
	enum verdict verdict;
	struct text detail;
};

/* So that chance fails a sound PMU less than once in a million runs. */
#define DEVIATIONS 5.0

static inline double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* An error from `run` is a failure too. */
struct pmu_check {
	const char *subject;
	struct error *(*run)(const struct pmu_list *pmus, int argument, struct finding *finding);
	int argument;
};

/* The last has no subject. */
extern const struct pmu_check pmu_checks[];

#endif
