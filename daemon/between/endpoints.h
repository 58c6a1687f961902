/* The tracepoints and functions at which intervals start and end, and where each has its key. */
#ifndef OPLITE_DAEMON_BETWEEN_ENDPOINTS_H
#define OPLITE_DAEMON_BETWEEN_ENDPOINTS_H

#include "daemon/between/request.h"
#include "daemon/probes/plan/plan.h"
#include "daemon/records/record.h"
#include "daemon/target/target.h"
#include "lib/symbols/find/finder.h"
#include "lib/tracefs/format.h"

/* A record's `event`, beside those of enum hit_kind. */
enum {
	EVENT_TRACEPOINT = COUNTED_SWITCH + 1, /* a side is added to it */
	/* A kernel function's entry, in any task. decode_hit needs a kind, and this one is free. */
	EVENT_END_FUNCTION = HIT_KERNEL_POINT
};

struct traced_endpoint {
	struct tracepoint tracepoint; /* its id is 0 if this side is a function */
	struct tracepoint_format format;
	const struct tracepoint_field *fields[MAX_KEY_PARTS];
};

struct probed_endpoint {
	bool is_on[SIDES];
	uint8_t arguments[SIDES][MAX_KEY_PARTS];
};

struct key_type {
	uint8_t size; /* the narrowest that any endpoint has, in which all are compared */
	bool is_signed, is_address;
	bool is_hashed; /* a string or an array */
};

/* Set `request` in a zeroed one. */
struct endpoints {
	const struct between_request *request;
	const struct plan *plan;
	struct traced_endpoint traced[SIDES];
	VECTOR(struct probed_endpoint) probed; /* for each of the plan's probes */
	struct key_type types[MAX_KEY_PARTS];
	bool has_user[SIDES], has_kernel[SIDES]; /* functions */
	bool starts_may_come_twice;
	bool is_shared;     /* some event is both a start and an end */
	bool ends_anywhere; /* the end is watched outside the target too */
};

void endpoints_deinit(struct endpoints *endpoints);
struct error *endpoints_find_tracepoints(struct endpoints *endpoints);
/* After endpoints_find_tracepoints, with the plan of all the functions. */
struct error *endpoints_find_functions(struct endpoints *endpoints, const struct plan *plan,
				       const struct target *target, struct finder *finder);
/* The site of a hit at a function's entry; NULL for any other record. */
const struct site *endpoints_site_of(const struct endpoints *endpoints,
				     const struct record *record);
bool endpoints_match(const struct endpoints *endpoints, const struct record *record,
		     enum side side);
/* For a record that matches that side. */
void endpoints_read_key(const struct endpoints *endpoints, const struct record *record,
			enum side side, uint64_t parts[MAX_KEY_PARTS]);
/* As in "dev=8, sector=16". It has only the numbers that came from the event. */
void endpoints_add_key_text(const struct endpoints *endpoints, const uint64_t parts[MAX_KEY_PARTS],
			    struct text *text);

#endif
