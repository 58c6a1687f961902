/* The stack of a blocked thread, read without stopping it. It needs the right to ptrace it. */
#ifndef OPLITE_DAEMON_TARGET_PROC_STACK_H
#define OPLITE_DAEMON_TARGET_PROC_STACK_H

#include "lib/base/text.h"

/* False if the thread is running or has no user part, or if we may not look. */
bool proc_read_user_registers(int pid, int tid, uint64_t *ip, uint64_t *sp);
/* Gives how many bytes could be read. */
size_t proc_read_memory(int pid, int tid, uint64_t address, void *bytes, size_t size);
/* A line such as "[<0>] pipe_read+0x2f1/0x470" for each frame. Empty without CAP_SYS_ADMIN. */
void proc_read_kernel_stack(int pid, int tid, struct text *stack);
bool proc_is_32_bit(int pid, int tid);

#endif
