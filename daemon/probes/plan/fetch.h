/*
 * What an entry probe reads besides the argument registers, in the fetch-argument syntax of the
 * kernel's probe events, and where each value then lies in a hit.
 *
 * The kernel does not report a failed read of a number, so each read of memory has a check. No
 * check may use a fetched value as an address, nor be a string field, which runs on until a NUL: a
 * long one overflows the kernel's buffer, which raises a WARN. Real strings are read as arrays of
 * bytes.
 *
 * A kprobe's check loads the same word as a symstr, which only prints it with sprint_symbol. If the
 * load fails, the field keeps the length that store_trace_args preset, and the next string begins
 * at the same place.
 *
 * find_fetch_type refuses symstr in a uprobe. There, copy_from_user fills a failed read with zeros,
 * and the check is the pointer that was followed, by which those zeros are judged: they are
 * unreadable if it cannot be an address, or if the read took a page fault that was not resolved.
 */
#ifndef OPLITE_DAEMON_PROBES_PLAN_FETCH_H
#define OPLITE_DAEMON_PROBES_PLAN_FETCH_H

#include "daemon/probes/plan/expression.h"
#include "lib/base/text.h"
#include "lib/symbols/calls/function_info.h"

enum fetch_area {
	AREA_WORDS,
	AREA_TEXTS,
	AREA_CHECKS,
	FETCH_AREAS
};

enum {
	MAX_WORDS = 16,
	MAX_TEXTS = 6,
	MAX_CHECKS = 28,
	SMALLEST_PAGE = 4096,
	/* The words of a hit, and the one that fetches_mark_failures adds. */
	MAX_HIT_VALUES = 2 + MAX_ARGUMENTS + MAX_WORDS + MAX_TEXTS * TEXT_BYTES / 8 + MAX_CHECKS
};

enum fetch_source {
	FETCH_ABSENT,  /* the function has no such parameter */
	FETCH_UNKNOWN, /* it has, but the value cannot be had */
	FETCH_REGISTER,
	FETCH_WORD,
	FETCH_RESULT,
	FETCH_ARRAY /* of characters, which is only a text */
};

/* How to get one value from a hit. Checks and texts are numbered from 1, and 0 is none. */
struct fetch {
	enum fetch_source source;
	enum value_kind kind;
	uint8_t index; /* of the register or word */
	uint8_t shift, bits;
	uint8_t check;
	uint8_t text, text_size, head_check, tail_check;
};

struct probe_fetches {
	/* All the sites of a trace event must have the same fields, so each has the most of any. */
	uint8_t registers, room[FETCH_AREAS];
	uint8_t counts[FETCH_AREAS];
	bool in_kernel;
	uint8_t parents[MAX_CHECKS]; /* in a uprobe, the check of the pointer that leads to each */
	const char *places[FETCH_AREAS][MAX_CHECKS];
	struct fetch parameters[MAX_PARAMETERS], expressions[MAX_EXPRESSIONS];
};

/* Gives the place's number, from 1; or 0 if there is no room for it. */
uint8_t fetches_add(struct probe_fetches *fetches, enum fetch_area area, const char *interned);
bool fetch_place_fits(const char *place);
/*
 * The fields that follow the registers in a probe's definition, and how many words they fill.
 * Without the kernel's symstr type, every value that a kprobe must check is unknown.
 */
void fetches_define(const struct probe_fetches *fetches, bool has_symstr, struct text *line);
uint32_t fetches_size(const struct probe_fetches *fetches);

static inline bool fetches_follow_user_pointer(const struct probe_fetches *fetches)
{
	return fetches && !fetches->in_kernel && fetches->counts[AREA_CHECKS];
}

/*
 * For a uprobe that follows a pointer: adds a word to `arguments` that tells fetch_value which
 * reads failed, or that this is not known.
 */
void fetches_mark_failures(const struct probe_fetches *fetches, uint64_t *arguments,
			   bool is_in_doubt,
			   bool (*has_failed)(const void *context, uint64_t address),
			   const void *context);

struct fetched {
	uint64_t number; /* extended by its sign, if it has one */
	enum {
		FETCHED_ABSENT,
		FETCHED_UNKNOWN,
		FETCHED_UNREADABLE,
		FETCHED_KNOWN
	} number_state, text_state;
	enum value_kind kind;
	char text[TEXT_BYTES + 1];
	bool is_cut;
};

/* `arguments` are the hit's values from the first register on. `result` is NULL if unseen. */
struct fetched fetch_value(const struct probe_fetches *fetches, const struct fetch *fetch,
			   const uint64_t *arguments, const uint64_t *result);

#endif
