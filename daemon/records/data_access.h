/* What a sample says of the memory that its instruction touched. */
#ifndef OPLITE_DAEMON_RECORDS_DATA_ACCESS_H
#define OPLITE_DAEMON_RECORDS_DATA_ACCESS_H

#include <stdbool.h>
#include <stdint.h>

struct perf_event_attr;

enum access_kind {
	ACCESS_NONE,
	ACCESS_FAULT,    /* of a page fault or a breakpoint, which has only an address */
	ACCESS_HARDWARE, /* its address is 0 if the PMU gave none */
	ACCESS_STORE     /* only of an event: its samples are ACCESS_HARDWARE, and all are stores */
};

/* The bit fields hold indexes for the functions below, and 0 where the PMU does not say. */
struct data_access {
	uint64_t address;
	uint32_t latency; /* in cycles */
	uint32_t kind : 2, operation : 3, level : 4, is_miss : 1, is_remote : 1, snoop : 3, tlb : 3,
		is_locked : 1;
};

/* What the samples of an event with these attributes can hold. */
enum access_kind access_kind_of(const struct perf_event_attr *attr);
/*
 * From PERF_SAMPLE_ADDR, PERF_SAMPLE_DATA_SRC and the latency. The kind is ACCESS_NONE if the
 * instruction touched no memory.
 */
struct data_access data_access_decode(enum access_kind kind, uint64_t address, uint64_t source,
				      uint64_t latency);

/* The values of its labels, which are constants; NULL for those that it lacks. */
const char *data_access_operation(const struct data_access *access);
const char *data_access_level(const struct data_access *access);
const char *data_access_snoop(const struct data_access *access);
const char *data_access_tlb(const struct data_access *access);

bool data_access_is_load(const struct data_access *access);
bool data_access_is_store(const struct data_access *access);
/* Whether it took its line from another core's cache. */
bool data_access_is_contended(const struct data_access *access);

#endif
