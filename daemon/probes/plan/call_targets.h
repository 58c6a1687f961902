/* Finds the function that a call instruction leads to, and reads its code. */
#ifndef OPLITE_DAEMON_PROBES_PLAN_CALL_TARGETS_H
#define OPLITE_DAEMON_PROBES_PLAN_CALL_TARGETS_H

#include "daemon/probes/plan/match.h"

/* The address that its instructions use: as linked in a file, and as loaded in the kernel. */
uint64_t function_address(const struct scope *scope, const struct match *function);
/* The function around such an address, as code in `from` sees it. Its image is NULL if none. */
struct error *find_function_at(struct scope *scope, struct scope_image *from, uint64_t address,
			       struct match *function);
/* Replaces a PLT stub by the function that the loader binds it to, if a loaded image has one. */
struct error *resolve_plt_stub(struct scope *scope, struct match *function);
/* Reads the running kernel's code from /proc/kcore, in which modules are relocated. */
struct error *read_kernel_code(uint64_t address, void *bytes, size_t size);

#endif
