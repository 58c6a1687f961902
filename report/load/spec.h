/* A profile specification: the words that choose databases, and samples within them. */
#ifndef OPLITE_REPORT_LOAD_SPEC_H
#define OPLITE_REPORT_LOAD_SPEC_H

#include "lib/base/pool.h"
#include "lib/base/vector.h"
#include "lib/store/read/profile.h"

/* KEY:VALUE,... */
struct label_filter {
	const char *key;
	string_list patterns;
};

/* A zeroed one selects everything. So does each empty list. */
struct profile_spec {
	struct pool strings;
	const char *archive; /* its real path; may be NULL */
	string_list databases, sessions, excluded_sessions;
	string_list either_images, apps, images, excluded_images;
	string_list events, hosts, comms;
	unsigned modes; /* a bit for each enum cpu_mode */
	/* Only the profile can tell whether such a word is a label or the name of an image. */
	string_list words_with_colons;
	VECTOR(struct label_filter) labels;
	VECTOR(uint64_t) counts, unit_masks;
	int_list cpus, tids, pids;
	string_list filters; /* the words that narrow the samples, for messages */
};

void spec_deinit(struct profile_spec *spec);
struct error *spec_add_word(struct profile_spec *spec, const char *word);
/* Once the profile is loaded. */
struct error *spec_find_labels(struct profile_spec *spec, const struct profile *profile);

bool spec_wants_labels(const struct profile_spec *spec, const struct profile *profile, row_id set);

static inline bool spec_wants_mode(const struct profile_spec *spec, enum cpu_mode mode)
{
	return !spec->modes || (spec->modes >> mode & 1);
}

bool spec_wants_host(const struct profile_spec *spec, const char *host);
bool spec_wants_event(const struct profile_spec *spec, const struct event *event);
bool spec_wants_task(const struct profile_spec *spec, const struct task *task, int cpu);

/* Which of the lists of images match one app or one image. */
enum {
	MATCHES_EITHER = 1,
	MATCHES_OWN_LIST = 2,
	MATCHES_EXCLUDED = 4
};
unsigned spec_match_app(const struct profile_spec *spec, const struct app *app);
unsigned spec_match_image(const struct profile_spec *spec, const struct image *image);
bool spec_wants_matches(const struct profile_spec *spec, unsigned app, unsigned image);

/* In any case, by the name that was typed, recorded or stood in for. */
bool event_is_called(const struct event *event, const char *name);

#endif
