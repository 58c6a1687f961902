/* Decodes union perf_mem_data_src by number, as our headers may be older than the recording. */
#include "daemon/records/data_access.h"

#include "lib/store/memory_labels.h"

enum {
	LEVEL_NUMBER_SHIFT = 33,
	REMOTE_SHIFT = 37,
	SNOOP_FORWARD_SHIFT = 38,
	SNOOP_PEER_SHIFT = 39
};

enum operation {
	OPERATION_UNKNOWN,
	OPERATION_LOAD,
	OPERATION_STORE,
	OPERATION_PREFETCH,
	OPERATION_FETCH
};

/* The values of mem_lvl_num. */
enum level {
	LEVEL_UNKNOWN,
	LEVEL_L1,
	LEVEL_L2,
	LEVEL_L3,
	LEVEL_L4,
	LEVEL_L2_MISS_BUFFER,
	LEVEL_MEMORY_SIDE_CACHE,
	LEVEL_L0,
	LEVEL_UNCACHED,
	LEVEL_CXL,
	LEVEL_IO,
	LEVEL_ANY_CACHE,
	LEVEL_LFB,
	LEVEL_RAM,
	LEVEL_PMEM,
	LEVEL_NOT_AVAILABLE
};

enum snoop {
	SNOOP_UNKNOWN,
	SNOOP_NONE,
	SNOOP_MISS,
	SNOOP_HIT,
	SNOOP_FORWARD,
	SNOOP_PEER,
	SNOOP_HITM
};

enum tlb {
	TLB_UNKNOWN,
	TLB_HIT,
	TLB_MISS
};

/*
 * MEM_UOPS_RETIRED.STORE_LATENCY, of Intel's E-cores. In kernels that lack
 * INTEL_HYBRID_STLAT_CONSTRAINT, __grt_latency_data calls each of its samples a load.
 */
static bool is_atom_store_event(const struct perf_event_attr *attr)
{
	return attr->type >= PERF_TYPE_RAW && attr->precise_ip && (uint16_t)attr->config == 0x06d0;
}

enum access_kind access_kind_of(const struct perf_event_attr *attr)
{
	if (attr->type == PERF_TYPE_TRACEPOINT)
		return ACCESS_NONE;
	if (attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_BREAKPOINT) {
		if (!(attr->sample_type &
		      (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT)))
			return ACCESS_NONE;
		return is_atom_store_event(attr) ? ACCESS_STORE : ACCESS_HARDWARE;
	}
	bool is_fault = attr->type == PERF_TYPE_BREAKPOINT ||
			attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
			attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
			attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ;
	return is_fault && (attr->sample_type & PERF_SAMPLE_ADDR) ? ACCESS_FAULT : ACCESS_NONE;
}

static enum operation operation_of(uint64_t source)
{
	return source & PERF_MEM_OP_LOAD     ? OPERATION_LOAD
	       : source & PERF_MEM_OP_STORE  ? OPERATION_STORE
	       : source & PERF_MEM_OP_PFETCH ? OPERATION_PREFETCH
	       : source & PERF_MEM_OP_EXEC   ? OPERATION_FETCH
					     : OPERATION_UNKNOWN;
}

/* As in perf, mem_lvl_num comes first, and the older bits of mem_lvl serve where it is unset. */
static void decode_level(uint64_t source, struct data_access *access)
{
	static const struct {
		uint16_t bits;
		uint8_t level;
		bool is_remote;
	} old_levels[] = {
		{PERF_MEM_LVL_L1, LEVEL_L1, false},
		{PERF_MEM_LVL_LFB, LEVEL_LFB, false},
		{PERF_MEM_LVL_L2, LEVEL_L2, false},
		{PERF_MEM_LVL_L3, LEVEL_L3, false},
		{PERF_MEM_LVL_LOC_RAM, LEVEL_RAM, false},
		{PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, LEVEL_RAM, true},
		{PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, LEVEL_ANY_CACHE, true},
		{PERF_MEM_LVL_IO, LEVEL_IO, false},
		{PERF_MEM_LVL_UNC, LEVEL_UNCACHED, false},
	};
	uint64_t bits = source >> PERF_MEM_LVL_SHIFT;
	unsigned number = source >> LEVEL_NUMBER_SHIFT & 0xf;
	access->is_miss = (bits & PERF_MEM_LVL_MISS) && !(bits & PERF_MEM_LVL_HIT);
	access->is_remote = source >> REMOTE_SHIFT & 1;
	access->level = number == LEVEL_NOT_AVAILABLE ? LEVEL_UNKNOWN : number;
	for (size_t i = 0; i < ARRAY_LENGTH(old_levels) && !access->level; i++) {
		if (!(bits & old_levels[i].bits))
			continue;
		access->level = old_levels[i].level;
		access->is_remote = old_levels[i].is_remote;
	}
}

static enum snoop snoop_of(uint64_t source)
{
	uint64_t bits = source >> PERF_MEM_SNOOP_SHIFT;
	return bits & PERF_MEM_SNOOP_HITM          ? SNOOP_HITM
	       : source >> SNOOP_PEER_SHIFT & 1    ? SNOOP_PEER
	       : source >> SNOOP_FORWARD_SHIFT & 1 ? SNOOP_FORWARD
	       : bits & PERF_MEM_SNOOP_HIT         ? SNOOP_HIT
	       : bits & PERF_MEM_SNOOP_NONE        ? SNOOP_NONE
	       : bits & PERF_MEM_SNOOP_MISS        ? SNOOP_MISS
						   : SNOOP_UNKNOWN;
}

struct data_access data_access_decode(enum access_kind kind, uint64_t address, uint64_t source,
				      uint64_t latency)
{
	struct data_access access = {.address = address,
				     .kind = kind == ACCESS_STORE ? ACCESS_HARDWARE : kind};
	if (access.kind != ACCESS_HARDWARE)
		return access;
	access.latency = latency < UINT32_MAX ? (uint32_t)latency : UINT32_MAX;
	access.operation = kind == ACCESS_STORE ? OPERATION_STORE : operation_of(source);
	decode_level(source, &access);
	access.snoop = snoop_of(source);
	uint64_t tlb = source >> PERF_MEM_TLB_SHIFT;
	access.tlb = tlb & PERF_MEM_TLB_HIT ? TLB_HIT : tlb & PERF_MEM_TLB_MISS ? TLB_MISS : 0;
	access.is_locked = (source >> PERF_MEM_LOCK_SHIFT & PERF_MEM_LOCK_LOCKED) != 0;
	if (!address && !access.operation && !access.level)
		access.kind = ACCESS_NONE;
	return access;
}

const char *data_access_operation(const struct data_access *access)
{
	static const char *const names[] = {[OPERATION_LOAD] = LOAD_ACCESS,
					    [OPERATION_STORE] = STORE_ACCESS,
					    [OPERATION_PREFETCH] = "prefetch",
					    [OPERATION_FETCH] = "fetch"};
	return names[access->operation];
}

#define LEVEL_NAMES(name)                                                                          \
	{                                                                                          \
		{name, name "-miss"},                                                              \
		{                                                                                  \
			"remote-" name, "remote-" name "-miss"                                     \
		}                                                                                  \
	}

const char *data_access_level(const struct data_access *access)
{
	static const char *const names[LEVEL_NOT_AVAILABLE][2][2] = {
		[LEVEL_UNKNOWN] = {{"unknown", "unknown"}, {"remote", "remote"}},
		[LEVEL_L0] = LEVEL_NAMES("L0"),
		[LEVEL_L1] = LEVEL_NAMES("L1"),
		[LEVEL_LFB] = LEVEL_NAMES("LFB"),
		[LEVEL_L2] = LEVEL_NAMES("L2"),
		[LEVEL_L2_MISS_BUFFER] = LEVEL_NAMES("L2-MHB"),
		[LEVEL_L3] = LEVEL_NAMES("L3"),
		[LEVEL_L4] = LEVEL_NAMES("L4"),
		[LEVEL_ANY_CACHE] = LEVEL_NAMES("cache"),
		[LEVEL_MEMORY_SIDE_CACHE] = LEVEL_NAMES("MSC"),
		[LEVEL_RAM] = LEVEL_NAMES("RAM"),
		[LEVEL_PMEM] = LEVEL_NAMES("PMEM"),
		[LEVEL_CXL] = LEVEL_NAMES("CXL"),
		[LEVEL_IO] = LEVEL_NAMES("IO"),
		[LEVEL_UNCACHED] = LEVEL_NAMES("uncached"),
	};
	return access->kind == ACCESS_HARDWARE
		       ? names[access->level][access->is_remote][access->is_miss]
		       : NULL;
}

const char *data_access_snoop(const struct data_access *access)
{
	static const char *const names[] = {
		[SNOOP_NONE] = "none",       [SNOOP_MISS] = "miss",     [SNOOP_HIT] = "hit",
		[SNOOP_FORWARD] = "forward", [SNOOP_PEER] = PEER_SNOOP, [SNOOP_HITM] = HITM_SNOOP};
	return names[access->snoop];
}

const char *data_access_tlb(const struct data_access *access)
{
	static const char *const names[] = {[TLB_HIT] = "hit", [TLB_MISS] = "miss"};
	return names[access->tlb];
}

bool data_access_is_load(const struct data_access *access)
{
	return access->operation == OPERATION_LOAD;
}

bool data_access_is_store(const struct data_access *access)
{
	return access->operation == OPERATION_STORE;
}

bool data_access_is_contended(const struct data_access *access)
{
	return access->snoop == SNOOP_HITM || access->snoop == SNOOP_PEER;
}
