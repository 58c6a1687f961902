/* What people type: numbers, lengths of time, lists. White space around an item is ignored. */
#ifndef OPLITE_BASE_PARSE_H
#define OPLITE_BASE_PARSE_H

#include "lib/base/pool.h"
#include "lib/base/vector.h"

enum {
	MAX_CPU_NUMBER = 65535
};

/* Decimal, or hexadecimal after 0x. A leading zero does not mean octal. */
bool parse_unsigned(const char *text, uint64_t *value);
struct error *parse_in_range(const char *text, uint64_t min, uint64_t max, uint64_t *value);
/* "10", "1.5s", "200 ms", "2min", "1h30m". A bare number is seconds. */
struct error *parse_duration(const char *text, uint64_t *nanoseconds);
struct error *parse_positive_duration(const char *text, uint64_t *nanoseconds);
/* "512", "1.5M", "8 KiB". A bare number is bytes, and the units are powers of 1024, in any case. */
bool parse_size(const char *text, uint64_t *bytes);
struct error *parse_path(const char *text, const char **path);
/* "20" or "20%", from 0 to 100. */
struct error *parse_percent(const char *text, double *percent);
/* The same for a change, which may be over 100. */
struct error *parse_growth(const char *text, double *percent);
/* Adds the items of "a,b\,c" to the list, leaving out empty ones. <a,b> and (a,b) stay whole. */
struct error *parse_list(struct pool *pool, const char *text, string_list *list);
/* Adds the numbers of "0,2-5" to the list, which ends up sorted and without repeats. */
struct error *parse_number_list(const char *text, int min, int max, int_list *list);
/* The index of a word in a NULL-ended array, in any case; `what` names it in the error. */
struct error *parse_choice(const char *text, const char *const *choices, const char *what,
			   int *index);
/* The same for each word of a list. Adds those that `chosen` lacks, in the order given. */
struct error *parse_choices(const char *text, const char *const *choices, const char *what,
			    int_list *chosen);

#endif
