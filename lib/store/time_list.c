#include "lib/store/time_list.h"

#include "lib/base/clock.h"

enum {
	BASE = 100,
	WEIGHT_DIGITS = 2,
	MAX_MANTISSA = 999,
	MAX_EXPONENT = 9
};

static size_t time_digits(uint64_t resolution)
{
	size_t digits = 1;
	for (uint64_t reach = resolution; reach < SECOND / BASE; reach *= BASE)
		digits++;
	return digits;
}

size_t time_layout_bytes(struct time_layout layout)
{
	return time_digits(layout.resolution) + (layout.has_weights ? WEIGHT_DIGITS : 0);
}

static void put_digits(uint64_t number, size_t digits, unsigned char *bytes)
{
	for (; digits--; number /= BASE)
		bytes[digits] = (unsigned char)(number % BASE + 1);
}

static uint64_t pack_weight(uint64_t weight)
{
	uint64_t exponent = 0;
	for (; weight > MAX_MANTISSA && exponent < MAX_EXPONENT; exponent++)
		weight = weight / 10 +
			 (weight < 10 * (uint64_t)(MAX_MANTISSA + 1) && weight % 10 >= 5);
	return (weight < MAX_MANTISSA ? weight : MAX_MANTISSA) * 10 + exponent;
}

static uint64_t unpack_weight(uint64_t packed)
{
	uint64_t weight = packed / 10;
	for (uint64_t exponent = packed % 10; exponent; exponent--)
		weight *= 10;
	return weight;
}

void time_list_put(struct time_layout layout, struct sample_time time, unsigned char *bytes)
{
	size_t digits = time_digits(layout.resolution);
	put_digits((time.offset < SECOND ? time.offset : SECOND - 1) / layout.resolution, digits,
		   bytes);
	if (layout.has_weights)
		put_digits(pack_weight(time.weight), WEIGHT_DIGITS, bytes + digits);
}

static uint64_t take_digits(struct cursor *list, size_t digits)
{
	uint64_t number = 0;
	while (digits--) {
		unsigned digit = cursor_u8(list) - 1U;
		list->failed |= digit >= BASE;
		number = number * BASE + digit % BASE;
	}
	return number;
}

bool time_list_take(struct time_layout layout, struct cursor *list, const struct sample *sample,
		    struct sample_time *times)
{
	size_t digits = time_digits(layout.resolution);
	unsigned __int128 whole = 0, so_far = 0;
	uint64_t weighty = 0;
	for (uint64_t i = 0; i < sample->count; i++) {
		uint64_t ticks = take_digits(list, digits);
		list->failed |= ticks > (SECOND - 1) / layout.resolution;
		times[i].offset = (uint32_t)(ticks * layout.resolution);
		whole += times[i].weight =
			layout.has_weights ? unpack_weight(take_digits(list, WEIGHT_DIGITS)) : 1;
		weighty += times[i].weight > 0;
	}
	/*
	 * By running sums, so that rounding loses none of the weight. Each that had any keeps at
	 * least 1, as a wait of no length would not be counted.
	 */
	bool has_enough = sample->weight >= weighty;
	uint64_t given = 0;
	for (uint64_t i = 0; !list->failed && i < sample->count; i++) {
		so_far += times[i].weight;
		uint64_t due = i + 1 == sample->count ? sample->weight
			       : whole                ? (uint64_t)(so_far * sample->weight / whole)
						      : 0;
		uint64_t least = given + (times[i].weight > 0);
		weighty -= times[i].weight > 0;
		uint64_t most = sample->weight - weighty;
		if (has_enough)
			due = due < least ? least : due > most ? most : due;
		times[i].weight = due - given;
		given = due;
	}
	return !list->failed;
}
