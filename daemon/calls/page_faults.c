#include "daemon/calls/page_faults.h"

/* The top byte may be a tag. */
static uint64_t page_of(uint64_t address)
{
	return (address << 8 >> 8) / SMALLEST_PAGE;
}

static unsigned find_page(const struct page_faults *faults, uint64_t address)
{
	unsigned index = 0;
	while (index < faults->count && faults->pages[index] != page_of(address))
		index++;
	return index;
}

void page_faults_apply(struct page_faults *faults, const struct record *record)
{
	if (faults->user_address != record->fault.user_address)
		*faults = (struct page_faults){.user_address = record->fault.user_address,
					       .since = record->time};
	unsigned index = find_page(faults, record->fault.address);
	if (index < faults->count) {
		if (record->event == FAULT_RESOLVED)
			faults->pages[index] = faults->pages[--faults->count];
	} else if (record->event == FAULT_BEGUN) {
		if (faults->count < MAX_FAULTED_PAGES)
			faults->pages[faults->count++] = page_of(record->fault.address);
		else
			faults->has_overflowed = true;
	}
}

static bool has_faulted(const void *context, uint64_t address)
{
	const struct page_faults *faults = context;
	return faults && find_page(faults, address) < faults->count;
}

void page_faults_mark_reads(const struct page_faults *faults, const struct record *hit,
			    uint64_t lossy_until, const struct probe_fetches *fetches,
			    uint64_t *arguments)
{
	/* Faults from another instruction are those of a system call, and may be long past. */
	bool is_own = faults->user_address == hit->hit.address;
	bool is_in_doubt = is_own ? faults->has_overflowed || faults->since < lossy_until
				  : hit->time < lossy_until;
	fetches_mark_failures(fetches, arguments, is_in_doubt, has_faulted, is_own ? faults : NULL);
}
