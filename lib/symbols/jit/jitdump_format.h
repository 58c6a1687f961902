/*
 * The numbers of a jitdump, from tools/perf/Documentation/jitdump-specification.txt. The JVM agent
 * writes by them too, so this file includes nothing.
 */
#ifndef OPLITE_SYMBOLS_JIT_JITDUMP_FORMAT_H
#define OPLITE_SYMBOLS_JIT_JITDUMP_FORMAT_H

enum {
	JITDUMP_MAGIC = 0x4A695444,
	JITDUMP_HEADER_SIZE = 40,
	JITDUMP_RECORD_HEADER_SIZE = 16,
	JITDUMP_CPU_CLOCK = 1
};
/* V8 puts this in the header's padding. */
#define JITDUMP_V8_MARK 0xDEADBEEFu

/* Lines, inlined calls and unwind data come before the load of the code that they describe. */
enum jitdump_record {
	JITDUMP_LOAD = 0,
	JITDUMP_MOVE = 1,
	JITDUMP_LINES = 2,
	JITDUMP_UNWINDING = 4,
	/*
	 * Ours, which perf skips. After the code's address and a count (64 bits each), each call
	 * has its parent and its line (32 bits each), the callee's name and the call's file. Calls
	 * are numbered from 1, and a line's discriminator is the number of the innermost.
	 */
	JITDUMP_INLINED_CALLS = 0x6f700001
};

#define JVM_AGENT_FILE "liboplite-jvmti.so"
/* Given this option, the agent writes a file in /tmp whose name tells operf to delete it. */
#define JVM_AGENT_TEMPORARY "temporary"
#define TEMPORARY_DUMP_NAME "jit-%d-oplite.dump"
/* Holds the user's own JDK_ALTERNATE_VM while that names our folder. */
#define USERS_JVM_VARIABLE "OPLITE_ALTERNATE_VM"

#endif
