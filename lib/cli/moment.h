/* Points in time, as people type and read them. */
#ifndef OPLITE_CLI_MOMENT_H
#define OPLITE_CLI_MOMENT_H

#include "lib/base/text.h"

struct moment {
	uint64_t time;     /* nanoseconds */
	bool is_on_clock;  /* since 1970; otherwise since the start of a recording */
	uint64_t next_day; /* for a time of day that is yet to come today, when it comes; else 0 */
};

/*
 * "90s" is an offset. On the clock are "-10m", "now", "@1700000000", "14:05[:30]" at its latest
 * occurrence, and "2024-03-01[ 14:05[:30]]". Times are local unless Z, UTC or +HH:MM follows.
 * Seconds may have decimals.
 */
struct error *parse_moment(const char *text, uint64_t now, struct moment *moment);
/* Local time with its offset, in a form that parse_moment takes. */
struct short_text format_clock(uint64_t seconds);
/* The same for a time that many nanoseconds later. */
struct short_text format_exact_clock(uint64_t seconds, uint64_t nanoseconds, int decimals);
/* Such as "1.250", cut off after 0 to 9 decimals. */
struct short_text format_seconds(uint64_t nanoseconds, int decimals);
/* How many decimals it takes to write that time exactly. */
int second_decimals(uint64_t nanoseconds);

#endif
