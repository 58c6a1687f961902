/* The event parser, on texts made at random from events that mean the same on every machine. */
#include <ctype.h>
#include <inttypes.h>

#include "lib/base/text.h"
#include "libpfm-glue/event.h"
#include "tests/unit/unit.h"

enum {
	ROUNDS = 500
};

static const struct known_event {
	const char *name;
	uint32_t type;
	uint64_t config;
} known_events[] = {
	{"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
	{"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
	{"cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
	{"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
	{"LLC-store-misses", PERF_TYPE_HW_CACHE, 0x10102},
	{"r1a8", PERF_TYPE_RAW, 0x1a8},
	{"rffffffffffffffff", PERF_TYPE_RAW, UINT64_MAX},
};

struct choice {
	const struct known_event *known;
	uint64_t period; /* 0 for none */
	bool kernel, user;
};

static struct choice choose(uint64_t *seed)
{
	uint64_t modes = 1 + random_below(seed, 3), large = next_random(seed);
	large >>= 2 + random_below(seed, 60);
	return (struct choice){&known_events[random_below(seed, ARRAY_LENGTH(known_events))],
			       random_below(seed, 4) ? MIN_CLOCK_PERIOD + large : 0, modes & 1,
			       modes & 2};
}

/* In OProfile's syntax, perf's or libpfm4's. */
static void spell(uint64_t *seed, const struct choice *choice, struct text *text)
{
	uint64_t syntax = random_below(seed, 3);
	text_add(text, "%s:", choice->known->name);
	if (choice->period)
		text_add(text, random_below(seed, 2) ? "%s%" PRIu64 : "%s0x%" PRIx64,
			 syntax == 2 ? "period=" : "", choice->period);
	if (syntax == 0)
		text_add(text, ":%s:%d:%d", random_below(seed, 2) ? "0" : "", choice->kernel,
			 choice->user);
	else if (syntax == 1)
		text_add(text, ":%s%s", choice->user ? "u" : "", choice->kernel ? "k" : "");
	else
		text_add(text, ":u=%d:k=%d", choice->user, choice->kernel);
}

static void assert_is(const struct event_spec *event, const struct choice *choice)
{
	struct perf_event_attr attr = event_attr(event);
	assert_string_equal(event->name, choice->known->name);
	assert_int_equal(attr.type, choice->known->type);
	assert_int_equal(attr.config, choice->known->config);
	assert_int_equal(attr.sample_period, choice->period);
	assert_int_equal(attr.exclude_kernel, !choice->kernel);
	assert_int_equal(attr.exclude_user, !choice->user);
}

static void assert_parses_as(const char *text, const struct choice *choice)
{
	struct event_list list DEINIT(event_list_deinit) = {0};
	assert_ok(event_list_parse(&list, text, EVENT_SAMPLING));
	assert_int_equal(list.events.count, 1);
	assert_is(list.events.items, choice);
	/* What is stored as the request means the same again, so it adds nothing. */
	assert_ok(event_list_parse(&list, list.events.items->text, EVENT_SAMPLING));
	assert_int_equal(list.events.count, 1);
}

static void every_syntax_round_trips(void **state)
{
	(void)state;
	uint64_t seed = 1;
	for (int records = 0; records < ROUNDS; records++) {
		struct choice choice = choose(&seed);
		struct text text DEINIT(text_deinit) = {0};
		spell(&seed, &choice, &text);
		assert_parses_as(text.data, &choice);
	}
}

static void case_and_spaces_change_nothing(void **state)
{
	(void)state;
	uint64_t seed = 2;
	for (int records = 0; records < ROUNDS; records++) {
		struct choice choice = choose(&seed);
		struct text plain DEINIT(text_deinit) = {0}, varied DEINIT(text_deinit) = {0};
		spell(&seed, &choice, &plain);
		text_add(&varied, "%*s", (int)random_below(&seed, 3), "");
		for (const char *at = plain.data; *at; at++) {
			int before = (int)random_below(&seed, 2),
			    after = (int)random_below(&seed, 2);
			if (*at == ':')
				text_add(&varied, "%*s:%*s", before, "", after, "");
			else
				text_add(&varied, "%c", before ? toupper(*at) : tolower(*at));
		}
		assert_parses_as(varied.data, &choice);
	}
}

static void lists_keep_their_order_and_groups(void **state)
{
	static const char *const separators[] = {",", "\n", "\r\n"};
	(void)state;
	uint64_t seed = 3;
	for (int records = 0; records < ROUNDS / 10; records++) {
		struct choice choices[MAX_WRITTEN_EVENTS];
		int groups[MAX_WRITTEN_EVENTS], group = 0;
		struct text text DEINIT(text_deinit) = {0};
		for (size_t i = 0; i < MAX_WRITTEN_EVENTS;) {
			bool braces = random_below(&seed, 2);
			group += braces;
			text_add(&text, "%s", braces ? "{" : "");
			for (uint64_t left = 1 + random_below(&seed, 4);
			     left-- && i < MAX_WRITTEN_EVENTS; i++) {
				choices[i] = choose(&seed);
				choices[i].period = MIN_CLOCK_PERIOD + i;
				groups[i] = braces ? group : 0;
				spell(&seed, &choices[i], &text);
				text_add(&text, "%s", separators[random_below(&seed, 3)]);
			}
			if (braces)
				text_add(&text, "}%s", separators[random_below(&seed, 3)]);
		}
		struct event_list list DEINIT(event_list_deinit) = {0};
		assert_ok(event_list_parse(&list, text.data, EVENT_SAMPLING));
		assert_int_equal(list.events.count, MAX_WRITTEN_EVENTS);
		for (size_t i = 0; i < MAX_WRITTEN_EVENTS; i++) {
			assert_is(&list.events.items[i], &choices[i]);
			assert_int_equal(list.events.items[i].group, groups[i]);
		}
		assert_fails(event_list_parse(&list, "cs", EVENT_SAMPLING), "at most 24");
	}
}

static void mutated_text_is_refused_or_makes_sense(void **state)
{
	(void)state;
	static const char bytes[] = "::,,{}=.-+ 0019xukpGH/\t\xff";
	uint64_t seed = 4;
	int accepted = 0;
	for (int records = 0; records < ROUNDS; records++) {
		struct choice choice = choose(&seed);
		struct text text DEINIT(text_deinit) = {0};
		spell(&seed, &choice, &text);
		/* Mostly past the name: a search for the nearest names takes milliseconds. */
		size_t first = records % 20 ? strlen(choice.known->name) + 1 : 0;
		for (uint64_t left = 1 + random_below(&seed, 2); left--;) {
			size_t at = first + random_below(&seed, text.length - first);
			text.data[at] = bytes[random_below(&seed, sizeof(bytes))];
		}
		struct event_list list DEINIT(event_list_deinit) = {0};
		struct error *error CLEANUP(error_free) =
			event_list_parse(&list, text.data, EVENT_SAMPLING);
		assert_true(error ? *error->message != '\0' : list.events.count > 0);
		accepted += !error;
		vector_for_each(event, &list.events) {
			assert_true(event->kernel || event->user);
			assert_true(!event->period || event->period >= event->min_period);
			assert_true(event->period <= INT64_MAX);
		}
	}
	assert_in_range(accepted, ROUNDS / 20, ROUNDS - ROUNDS / 20);
}

static void guest_and_host_can_both_be_named(void **state)
{
	(void)state;
	struct event_list list DEINIT(event_list_deinit) = {0};
	assert_ok(event_list_parse(&list, "cycles:G,cycles:H,cycles:GH", EVENT_COUNTING));
	const struct event_spec *events = list.events.items;
	assert_true(events[0].exclude_host && !events[0].exclude_guest);
	assert_true(!events[1].exclude_host && events[1].exclude_guest);
	assert_true(!events[2].exclude_host && !events[2].exclude_guest);
}

int run_event_spec_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_syntax_round_trips),
		cmocka_unit_test(case_and_spaces_change_nothing),
		cmocka_unit_test(lists_keep_their_order_and_groups),
		cmocka_unit_test(mutated_text_is_refused_or_makes_sense),
		cmocka_unit_test(guest_and_host_can_both_be_named),
	};
	return cmocka_run_group_tests_name("event_spec", tests, NULL, NULL);
}
