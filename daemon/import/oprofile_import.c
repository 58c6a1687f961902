#include "daemon/import/oprofile_import.h"

#include "lib/base/confined.h"
#include "lib/cli/cli.h"
#include "lib/cli/status_line.h"
#include "lib/oprofile/session.h"
#include "lib/store/combine/combine.h"
#include "lib/store/dbfile.h"

#define ARCHIVED_SAMPLES SYSTEM_SESSION_FOLDER "/" OPROFILE_SAMPLES

static bool has_entry(const char *folder, const char *name)
{
	struct stat status;
	return !lstat(path_format("%s/%s", folder, name).text, &status);
}

static bool holds_sessions(const char *folder)
{
	return !strcmp(base_name(path_absolute(folder).text), OPROFILE_SAMPLES);
}

bool oprofile_is_archive(const char *folder)
{
	struct path real = path_absolute(folder);
	return strcmp(real.text, "/") != 0 &&
	       !access(confined_path(real.text, ARCHIVED_SAMPLES).text, F_OK);
}

bool oprofile_has_samples(const char *folder)
{
	return oprofile_is_archive(folder) || has_entry(folder, OPROFILE_SAMPLES) ||
	       holds_sessions(folder) || oprofile_is_session(folder);
}

static struct error *find_session(const char *folder, const char *session, struct path *path)
{
	const char *name = session ? session : CURRENT_SESSION;
	if (oprofile_is_session(folder) && session)
		return error_new("%s is one session already; leave out --from-session", folder);
	if (oprofile_is_session(folder))
		*path = path_absolute(folder);
	else if (oprofile_is_archive(folder))
		*path = confined_path(path_absolute(folder).text,
				      path_format(ARCHIVED_SAMPLES "/%s", name).text);
	else
		*path = path_format("%s/%s%s", folder,
				    holds_sessions(folder) ? "" : OPROFILE_SAMPLES "/", name);
	if (!access(path->text, F_OK) || errno != ENOENT)
		return NULL;
	return error_new("there is no %s; name a folder beside it with --from-session", path->text);
}

struct run_count {
	const struct profile *profile;
	row_id run;
	uint64_t samples;
};

static struct error *count_sample(void *context, const struct sample *sample)
{
	struct run_count *count = context;
	if (count->profile->events.items[sample->event].run == count->run)
		count->samples += sample->count;
	return NULL;
}

static struct error *count_run(const struct profile *profile, row_id run, uint64_t *samples)
{
	struct run_count count = {profile, run, 0};
	TRY(profile_scan(profile,
			 &(struct profile_scan){.on_sample = count_sample, .context = &count}));
	*samples = count.samples;
	return NULL;
}

/* A file that cannot be read is left for output_claim to explain. */
static struct error *find_earlier_import(const char *path, const struct run *own, uint64_t samples,
					 bool *is_there)
{
	struct profile present DEINIT(profile_deinit) = {0};
	struct error *unread CLEANUP(error_free) = profile_add_file(&present, path);
	for (row_id run = 1; !unread && !*is_there && run < present.runs.count; run++) {
		uint64_t stored;
		if (!are_one_run(&present.runs.items[run], own))
			continue;
		TRY(count_run(&present, run, &stored));
		if (stored != samples)
			return error_new("%s has %s with %s samples, and it now has %s; import it "
					 "into another file",
					 path, own->target, group_digits(stored).text,
					 group_digits(samples).text);
		*is_there = true;
	}
	return NULL;
}

struct error *oprofile_import(struct import_options *options, const char *folder,
			      const char *session)
{
	struct path path;
	TRY(find_session(folder, session, &path));
	struct status_line status DEINIT(status_line_clear) = status_line_create();
	if (status.enabled && !options->quiet)
		status_line_show(&status, "reading samples, names and source lines...");
	struct profile profile DEINIT(profile_deinit) = {0};
	TRY(oprofile_read_session(&profile, path.text, &options->finder, !options->skip_lines));
	status_line_clear(&status);
	uint64_t samples;
	TRY(count_run(&profile, 1, &samples));
	struct path target = output_path(&options->output);
	bool is_there = false;
	if (options->output.append)
		TRY(find_earlier_import(target.text, &profile.runs.items[1], samples, &is_there));
	if (is_there) {
		if (!options->quiet)
			cli_say("%s has this run already", target.text);
		return NULL;
	}

	struct output output DEINIT(output_close) = OUTPUT_NONE;
	TRY(output_claim(&output, &options->output));
	TRY(output_open_draft(&output));
	TRY(store_add_profile(output.store, &profile));
	TRY(store_finish(output.store, 0));
	TRY(output_publish_draft(&output));
	profile_for_each(note, &profile.notes) {
		if (note->is_warning || !options->quiet)
			cli_say("%s%s", note->is_warning ? "warning: " : "", note->text);
	}
	if (!options->quiet)
		cli_say("%s sample%s, %s in %s", group_digits(samples).text, plural(samples),
			format_size(output_size(&output)).text, output.shown.text);
	return NULL;
}
