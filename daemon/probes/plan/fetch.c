#include "daemon/probes/plan/fetch.h"

/* For unused fields. No address space has this address, so the read fails at once. */
#define NOWHERE "+0(\\0x8000000000000000)"

enum {
	LONGEST_FETCH = 63,    /* the kernel's MAX_ARGSTR_LEN */
	LOWEST_MAPPING = 65536 /* the usual vm.mmap_min_addr */
};

/* The marks have a bit for each word, then one for each text, and then this. */
#define MARK_IN_DOUBT (UINT64_C(1) << (MAX_WORDS + MAX_TEXTS))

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
	return strlen(place) + strlen(":symstr") <= LONGEST_FETCH;
}

/* A kprobe's check takes half a word, and so does the field that ends them. */
static unsigned check_fields(const struct probe_fetches *fetches)
{
	return fetches->room[AREA_CHECKS] ? (fetches->room[AREA_CHECKS] + 2U) & ~1U : 0;
}

static unsigned area_start(const struct probe_fetches *fetches, enum fetch_area area)
{
	return fetches->registers + (area > AREA_WORDS ? fetches->room[AREA_WORDS] : 0U) +
	       (area > AREA_TEXTS ? fetches->room[AREA_TEXTS] * (TEXT_BYTES / 8U) : 0);
}

uint32_t fetches_size(const struct probe_fetches *fetches)
{
	return area_start(fetches, AREA_CHECKS) - fetches->registers +
	       (fetches->in_kernel ? check_fields(fetches) / 2 : fetches->room[AREA_CHECKS]);
}

static const char *place_or(const struct probe_fetches *fetches, enum fetch_area area,
			    unsigned number, const char *unused)
{
	return number && number <= fetches->counts[area] ? fetches->places[area][number - 1]
							 : unused;
}

void fetches_define(const struct probe_fetches *fetches, bool has_symstr, struct text *line)
{
	for (unsigned i = 1; i <= fetches->room[AREA_WORDS]; i++)
		text_add(line, " w%u=%s:x64", i, place_or(fetches, AREA_WORDS, i, "\\0"));
	for (unsigned i = 1; i <= fetches->room[AREA_TEXTS]; i++)
		text_add(line, " t%u=%s:x8[%d]", i,
			 place_or(fetches, AREA_TEXTS, i, "+0(" NOWHERE ")"), TEXT_BYTES);
	if (!fetches->in_kernel) {
		for (unsigned i = 1; i <= fetches->room[AREA_CHECKS]; i++)
			text_add(line, " c%u=%s:x64", i, place_or(fetches, AREA_CHECKS, i, "\\0"));
		return;
	}
	for (unsigned i = 1; i < check_fields(fetches); i++) {
		if (has_symstr)
			text_add(line, " c%u=%s:symstr", i,
				 place_or(fetches, AREA_CHECKS, i, NOWHERE));
		else
			text_add(line, " c%u=\\0:x32", i);
	}
	/* It is never empty, so the preset length of a failed check before it is not 0. */
	if (check_fields(fetches))
		text_add(line, has_symstr ? " end=$comm:string" : " end=\\0:x32");
}

static bool is_zero(const void *data, size_t size)
{
	static const char zeros[TEXT_BYTES];
	return !memcmp(data, zeros, size);
}

/* The top byte may be a tag. Linux maps nothing above 48 bits unless a program asks it to. */
static bool can_be_mapped(uint64_t address)
{
	return address >= LOWEST_MAPPING && !(uint8_t)(address >> 48);
}

static unsigned marks_index(const struct probe_fetches *fetches)
{
	return fetches->registers + fetches_size(fetches);
}

static uint64_t mark_of(enum fetch_area area, unsigned index)
{
	return UINT64_C(1) << (area == AREA_TEXTS ? MAX_WORDS + index : index);
}

void fetches_mark_failures(const struct probe_fetches *fetches, uint64_t *arguments,
			   bool is_in_doubt,
			   bool (*has_failed)(const void *context, uint64_t address),
			   const void *context)
{
	const uint64_t *pointers = arguments + area_start(fetches, AREA_CHECKS);
	uint64_t marks = is_in_doubt ? MARK_IN_DOUBT : 0;
	for (unsigned i = 0; !is_in_doubt && i < MAX_PARAMETERS + MAX_EXPRESSIONS; i++) {
		const struct fetch *fetch = i < MAX_PARAMETERS
						    ? &fetches->parameters[i]
						    : &fetches->expressions[i - MAX_PARAMETERS];
		for (enum fetch_area area = AREA_WORDS; area <= AREA_TEXTS; area++) {
			unsigned check = area == AREA_WORDS ? fetch->check : fetch->head_check;
			unsigned index = area == AREA_WORDS ? fetch->index : fetch->text - 1U;
			if (!check || index >= fetches->counts[area])
				continue;
			/* The place is "+OFFSET(POINTER)". */
			uint64_t offset = strtoull(fetches->places[area][index], NULL, 10);
			if (has_failed(context, pointers[check - 1] + offset))
				marks |= mark_of(area, index);
		}
	}
	arguments[marks_index(fetches)] = marks;
}

/* A pointer that could not be read is 0 too, and the fields behind it hold stale bytes. */
static int uprobe_state(const struct probe_fetches *fetches, const uint64_t *arguments,
			unsigned check, uint64_t blank_mark)
{
	const uint64_t *pointers = arguments + area_start(fetches, AREA_CHECKS);
	for (unsigned link = check; link; link = fetches->parents[link - 1]) {
		if (!pointers[link - 1])
			return FETCHED_UNREADABLE;
	}
	if (!blank_mark)
		return FETCHED_KNOWN;
	uint64_t marks = arguments[marks_index(fetches)];
	if (!can_be_mapped(pointers[check - 1]) || (marks & blank_mark))
		return FETCHED_UNREADABLE;
	return marks & MARK_IN_DOUBT ? FETCHED_UNKNOWN : FETCHED_KNOWN;
}

/* A string's field is a __data_loc: a length in the high half, and an offset in the low one. */
static int kprobe_state(const struct probe_fetches *fetches, const uint64_t *arguments,
			unsigned check)
{
	const unsigned char *checks = (const void *)(arguments + area_start(fetches, AREA_CHECKS));
	uint32_t fields[2];
	memcpy(fields, checks + (check - 1) * sizeof(uint32_t), sizeof(fields));
	if ((fields[0] & UINT16_MAX) != (fields[1] & UINT16_MAX))
		return FETCHED_KNOWN;
	/* With no length, the check may not have run: a value that grew can use up the room. */
	return fields[0] >> 16 ? FETCHED_UNREADABLE : FETCHED_UNKNOWN;
}

/* `blank_mark` is the read's mark if it gave only zeros, and otherwise 0. */
static int state_of(const struct probe_fetches *fetches, const uint64_t *arguments, unsigned check,
		    uint64_t blank_mark)
{
	if (!check)
		return FETCHED_KNOWN;
	return fetches->in_kernel ? kprobe_state(fetches, arguments, check)
				  : uprobe_state(fetches, arguments, check, blank_mark);
}

static void fetch_text(const struct probe_fetches *fetches, const struct fetch *fetch,
		       const uint64_t *arguments, struct fetched *value)
{
	size_t size = fetch->text_size ? fetch->text_size : TEXT_BYTES;
	const char *bytes = (const char *)(arguments + area_start(fetches, AREA_TEXTS)) +
			    (size_t)(fetch->text - 1) * TEXT_BYTES;
	value->text_state =
		state_of(fetches, arguments, fetch->head_check,
			 is_zero(bytes, TEXT_BYTES) ? mark_of(AREA_TEXTS, fetch->text - 1U) : 0);
	if (value->text_state != FETCHED_KNOWN)
		return;
	bool is_array = fetch->source == FETCH_ARRAY;
	size_t left = SMALLEST_PAGE - value->number % SMALLEST_PAGE;
	bool lacks_tail =
		fetches->in_kernel
			? state_of(fetches, arguments, fetch->tail_check, 0) != FETCHED_KNOWN
			: !is_array && left < size && is_zero(bytes + left, size - left);
	if (lacks_tail && is_array) {
		value->text_state = FETCHED_UNREADABLE;
		return;
	}
	/* The string runs towards a page that may not have been read. */
	if (lacks_tail && left < size)
		size = left;
	memcpy(value->text, bytes, size);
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
		value.number_state = state_of(fetches, arguments, fetch->check,
					      word ? 0 : mark_of(AREA_WORDS, fetch->index));
		unsigned unused = 64U - fetch->bits;
		word = word >> fetch->shift << unused;
		value.number = fetch->kind == VALUE_SIGNED ? (uint64_t)((int64_t)word >> unused)
							   : word >> unused;
	}
	if (fetch->text)
		fetch_text(fetches, fetch, arguments, &value);
	return value;
}
