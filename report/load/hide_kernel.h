/* --hide-kernel: moves each sample from its kernel frames to the code that entered the kernel. */
#ifndef OPLITE_REPORT_LOAD_HIDE_KERNEL_H
#define OPLITE_REPORT_LOAD_HIDE_KERNEL_H

#include "lib/store/read/profile.h"

/* Set in `moved` where user code now stands for a sample that was taken in the kernel. */
#define FOLDED_STACK (1u << 31)

/*
 * `moved` is as expand_inlines leaves it, or empty, and gets the new stack of each stored one. A
 * stack that is all kernel becomes one frame, "[kernel]" or "[idle]", so that no time is lost.
 */
struct error *hide_kernel(struct profile *profile, id_list *moved);

#endif
