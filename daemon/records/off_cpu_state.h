/* What off_cpu.c keeps for each thread. */
#ifndef OPLITE_DAEMON_RECORDS_OFF_CPU_STATE_H
#define OPLITE_DAEMON_RECORDS_OFF_CPU_STATE_H

#include <stdbool.h>
#include <stdint.h>

struct off_cpu_state {
	/* Where it left the CPU, while it is off it. `since` is 0 otherwise. */
	uint64_t since;
	uint32_t task, stack; /* the stack is 0 if the switch was not seen */
	int32_t cpu;
	bool is_tentative;  /* it counts only if the thread's next record is a switch onto a CPU */
	bool is_target;     /* a switch of this thread has been sampled */
	uint64_t accounted; /* its birth plus all its running and waiting time; 0 for the start */
	uint64_t blind_until; /* some of its records before this were lost, so none is believed */
	/* The kernel's count of its switches at that time, plus those that we have seen since. */
	uint64_t switches, switches_since;
	/* Among the records that are yet to be applied. Only for the check after a gap. */
	uint32_t switches_ahead;
	bool exits_ahead;
};

#endif
