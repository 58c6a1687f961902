/* A profile specification, a word to a line. */
#include "report/load/spec.h"
#include "tests/fuzz/fuzz.h"

static void apply(const struct profile_spec *spec)
{
	struct event event = {.requested = "cycles:k", .name = "CPU_CLK_UNHALTED", .period = 7};
	struct app app = {APP_PROGRAM, "app", "/opt/app"};
	struct image image = {
		.kind = IMAGE_MODULE, .name = "a-b.ko", .path = "/lib/a-b.ko", .module = "a_b"};
	spec_wants_event(spec, &event);
	spec_wants_task(spec, &(struct task){.pid = 5, .tid = 6, .comm = "app"}, 1);
	spec_wants_matches(spec, spec_match_app(spec, &app), spec_match_image(spec, &image));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text CLEANUP(free) = text_of(data, size);
	struct profile_spec spec DEINIT(spec_deinit) = {0};
	for (char *rest = text; rest;) {
		struct error *error CLEANUP(error_free) = spec_add_word(&spec, strsep(&rest, "\n"));
		require(!error || *error->message);
	}
	apply(&spec);
	return 0;
}
