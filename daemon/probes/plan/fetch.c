#include "daemon/probes/plan/fetch.h"

/* For unused fields. No address space has this address, so the read fails at once. */
#define NOWHERE "+0(\\0x8000000000000000)"
/* The offset keeps a check from reading the string that a valid pointer leads to. */
#define CHECK_FORMAT "-2147483647(%s):string"

enum {
	LONGEST_FETCH = 63, /* the kernel's MAX_ARGSTR_LEN */
	SMALLEST_PAGE = 4096
};

uint8_t fetches_add(struct probe_fetches *fetches, enum fetch_area area, const char *interned)
{
	static const uint8_t limits[FETCH_AREAS] = {MAX_WORDS, MAX_TEXTS, MAX_CHECKS};
	for (uint8_t i = 0; i < fetches->counts[area]; i++) {
		if (fetches->places[area][i] == interned)
			return i + 1;
	}
	if (fetches->counts[area] == limits[area])
		return 0;
	fetches->places[area][fetches->counts[area]] = interned;
	return ++fetches->counts[area];
}

bool fetch_place_fits(const char *place)
{
	return strlen(place) + strlen(CHECK_FORMAT) - strlen("%s") <= LONGEST_FETCH;
}

/* A check takes half a word. */
static unsigned check_fields(const struct probe_fetches *fetches)
{
	return fetches->room[AREA_CHECKS] ? (fetches->room[AREA_CHECKS] + 3U) & ~1U : 0;
}

static unsigned area_start(const struct probe_fetches *fetches, enum fetch_area area)
{
	return fetches->registers + (area > AREA_WORDS ? fetches->room[AREA_WORDS] : 0U) +
	       (area > AREA_TEXTS ? fetches->room[AREA_TEXTS] * (TEXT_BYTES / 8U) : 0);
}

uint32_t fetches_size(const struct probe_fetches *fetches)
{
	return area_start(fetches, AREA_CHECKS) - fetches->registers + check_fields(fetches) / 2;
}

static const char *place_or(const struct probe_fetches *fetches, enum fetch_area area,
			    unsigned number, const char *unused)
{
	return number && number <= fetches->counts[area] ? fetches->places[area][number - 1]
							 : unused;
}

void fetches_define(const struct probe_fetches *fetches, struct text *line)
{
	for (unsigned i = 1; i <= fetches->room[AREA_WORDS]; i++)
		text_add(line, " w%u=%s:x64", i, place_or(fetches, AREA_WORDS, i, "\\0"));
	for (unsigned i = 1; i <= fetches->room[AREA_TEXTS]; i++)
		text_add(line, " t%u=%s:x8[%d]", i,
			 place_or(fetches, AREA_TEXTS, i, "+0(" NOWHERE ")"), TEXT_BYTES);
	for (unsigned i = 0; i + 1 < check_fields(fetches); i++)
		text_add(line, " c%u=" CHECK_FORMAT, i, place_or(fetches, AREA_CHECKS, i, NOWHERE));
	/* It is never empty, so the preset length of every check before it is not 0. */
	if (check_fields(fetches))
		text_add(line, " end=$comm:string");
}

/* A string's field is a __data_loc: a length in the high half, and an offset in the low one. */
static bool check_passed(const unsigned char *checks, size_t number)
{
	uint32_t fields[2];
	memcpy(fields, checks + number * sizeof(uint32_t), sizeof(fields));
	return !(fields[0] >> 16) || (fields[0] & UINT16_MAX) != (fields[1] & UINT16_MAX);
}

static int state_of(const struct probe_fetches *fetches, const uint64_t *arguments, unsigned check)
{
	if (!check)
		return FETCHED_KNOWN;
	const unsigned char *checks = (const void *)(arguments + area_start(fetches, AREA_CHECKS));
	/* Older kernels zero the length after any failure, so they cannot vouch for a value. */
	if (check_passed(checks, 0))
		return FETCHED_UNKNOWN;
	return check_passed(checks, check) ? FETCHED_KNOWN : FETCHED_UNREADABLE;
}

static void fetch_text(const struct probe_fetches *fetches, const struct fetch *fetch,
		       const uint64_t *arguments, struct fetched *value)
{
	size_t size = fetch->text_size ? fetch->text_size : TEXT_BYTES;
	value->text_state = state_of(fetches, arguments, fetch->head_check);
	if (value->text_state != FETCHED_KNOWN)
		return;
	if (state_of(fetches, arguments, fetch->tail_check) != FETCHED_KNOWN) {
		if (fetch->source == FETCH_ARRAY) {
			value->text_state = FETCHED_UNREADABLE;
			return;
		}
		/* The string runs towards a page that could not be read. */
		size_t left = SMALLEST_PAGE - value->number % SMALLEST_PAGE;
		size = left < size ? left : size;
	}
	memcpy(value->text,
	       arguments + area_start(fetches, AREA_TEXTS) +
		       (size_t)(fetch->text - 1) * (TEXT_BYTES / 8),
	       size);
	value->is_cut = strlen(value->text) == size && !fetch->text_size;
}

struct fetched fetch_value(const struct probe_fetches *fetches, const struct fetch *fetch,
			   const uint64_t *arguments, const uint64_t *result)
{
	struct fetched value = {.kind = fetch->kind};
	if (fetch->source == FETCH_UNKNOWN || (fetch->source == FETCH_RESULT && !result)) {
		value.number_state = FETCHED_UNKNOWN;
	} else if (fetch->source != FETCH_ABSENT && fetch->source != FETCH_ARRAY) {
		uint64_t word = fetch->source == FETCH_RESULT ? *result
				: fetch->source == FETCH_WORD
					? arguments[fetches->registers + fetch->index]
					: arguments[fetch->index];
		unsigned unused = 64U - fetch->bits;
		word = word >> fetch->shift << unused;
		value.number = fetch->kind == VALUE_SIGNED ? (uint64_t)((int64_t)word >> unused)
							   : word >> unused;
		value.number_state = state_of(fetches, arguments, fetch->check);
	}
	if (fetch->text)
		fetch_text(fetches, fetch, arguments, &value);
	return value;
}
