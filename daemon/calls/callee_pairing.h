/* The part of pairing that is for --callees: calls that are seen at their call sites. */
#ifndef OPLITE_DAEMON_CALLS_CALLEE_PAIRING_H
#define OPLITE_DAEMON_CALLS_CALLEE_PAIRING_H

#include "daemon/calls/pairing.h"

/* At the instruction after a call. */
struct error *callee_return(const struct hit *hit, const struct site *site);
/* At a call instruction. It counts only if its function is the innermost open call. */
struct error *callee_call(const struct hit *hit, const struct site *site);
/* At the entry probe of a callee, which it has only if the kernel refused one of its call sites. */
struct error *callee_enter(const struct hit *hit, const struct site *site);
/*
 * At the entry of a function that was named: drops the call through a pointer that led to it, and
 * gives the stack to put it on.
 */
struct error *callee_enter_named(const struct hit *hit, uint32_t probe, uint32_t *stack);

#endif
