/*
 * Tells which of a uprobe's reads failed. Such a read takes a page fault in kernel mode, which
 * do_user_addr_fault counts as it begins, but which mm_account_fault counts as minor or major only
 * if it is resolved. Mappings could not tell, as munmap and mremap have no sideband record.
 */
#ifndef OPLITE_DAEMON_CALLS_PAGE_FAULTS_H
#define OPLITE_DAEMON_CALLS_PAGE_FAULTS_H

#include "daemon/probes/plan/fetch.h"
#include "daemon/records/record.h"

enum {
	MAX_FAULTED_PAGES = 16
};

/* One thread's unresolved faults since it entered the kernel from `user_address`. */
struct page_faults {
	uint64_t user_address, since;
	uint64_t pages[MAX_FAULTED_PAGES];
	uint8_t count;
	bool has_overflowed;
};

/* Takes a RECORD_FAULT. */
void page_faults_apply(struct page_faults *faults, const struct record *record);
/*
 * Notes in a hit's `arguments` which of its reads failed. Records from before `lossy_until` may
 * have been lost.
 */
void page_faults_mark_reads(const struct page_faults *faults, const struct record *hit,
			    uint64_t lossy_until, const struct probe_fetches *fetches,
			    uint64_t *arguments);

#endif
