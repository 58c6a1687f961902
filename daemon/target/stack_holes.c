#include "daemon/target/stack_holes.h"

#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
	MAX_PAGES = 16,
	/* It takes the right to ptrace the target, and a security module logs each refusal. */
	MAX_REFUSALS = 8
};

void stack_holes_fill(struct stack_holes *holes, int32_t tid, uint64_t start, uint64_t end)
{
	uint64_t page = (uint64_t)getpagesize();
	if (start % page || holes->refusals >= MAX_REFUSALS)
		return;
	char discarded[MAX_PAGES];
	struct iovec pages[MAX_PAGES], all = {discarded, 0};
	for (uint64_t at = start; at < end && all.iov_len < MAX_PAGES; at += page)
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in another process */
		pages[all.iov_len++] = (struct iovec){(void *)(uintptr_t)at, 1};
	if (process_vm_readv(tid, &all, 1, pages, all.iov_len, 0) >= 0)
		holes->refusals = 0;
	else if (errno == EPERM || errno == ENOSYS)
		holes->refusals++;
}
