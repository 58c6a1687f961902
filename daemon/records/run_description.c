#include "daemon/records/run_description.h"

#include "lib/base/parse.h"

struct error *parse_resolution(const char *text, uint64_t *resolution)
{
	TRY(parse_positive_duration(text, resolution));
	for (uint64_t unit = SECOND / 1000000; unit <= SECOND; unit *= 10) {
		if (*resolution == unit) {
			*resolution %= SECOND;
			return NULL;
		}
	}
	return error_new("choose 1us, 10us, 100us, 1ms, 10ms, 100ms or 1s");
}

void run_description_deinit(struct run_description *description)
{
	vector_free(&description->cpus);
	vector_free(&description->events);
	vector_free(&description->notes);
	pool_deinit(&description->strings);
}

struct error *run_description_add_note(struct run_description *description, const char *text,
				       bool is_warning)
{
	TRY(pool_adopt(&description->strings, &text));
	return vector_push(&description->notes, (struct note){0, text, is_warning});
}

void rotation_point_destroy(struct rotation_point *point)
{
	if (!point)
		return;
	vector_free(&point->events);
	vector_free(&point->cpus);
	free(point);
}
