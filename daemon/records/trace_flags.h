/* In the struct trace_entry that begins every tracepoint's data (enum trace_flag_type). */
#ifndef OPLITE_DAEMON_RECORDS_TRACE_FLAGS_H
#define OPLITE_DAEMON_RECORDS_TRACE_FLAGS_H

enum {
	TRACE_FLAG_HARDIRQ = 0x08,
	TRACE_FLAG_SOFTIRQ = 0x10,
	TRACE_FLAG_NMI = 0x40,
	INTERRUPT_FLAGS = TRACE_FLAG_HARDIRQ | TRACE_FLAG_SOFTIRQ | TRACE_FLAG_NMI
};

#endif
