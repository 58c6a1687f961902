#include "daemon/files/rotation.h"

#include <fcntl.h>

#include "daemon/files/finalize.h"
#include "daemon/files/shipper.h"
#include "lib/base/clock.h"
#include "lib/cli/cli.h"
#include "lib/store/write/seal.h"

#define FIRST_RETRY_DELAY (250 * MILLISECOND)
#define LONGEST_RETRY_DELAY (16 * SECOND)

static void publish_status(struct periods *periods)
{
	struct period_status *status = &periods->status;
	if (periods->output.fd >= 0)
		status->size = output_size(&periods->output);
	pthread_mutex_lock(&periods->lock);
	periods->published = *status;
	if (*status->problem)
		periods->published.unstored += periods->delivered - periods->inherited;
	pthread_mutex_unlock(&periods->lock);
}

struct period_status periods_status(struct periods *periods)
{
	pthread_mutex_lock(&periods->lock);
	struct period_status status = periods->published;
	pthread_mutex_unlock(&periods->lock);
	return status;
}

static struct retirement retirement_for(const struct periods *periods, const char *saved_as)
{
	return (struct retirement){.started = periods->started,
				   .saved_as = saved_as,
				   .is_period = limit_is_set(periods->options->rotate),
				   .is_to_be_shipped = periods->options->on_rotate != NULL};
}

static bool is_full_disk(const struct error *error)
{
	return error->errnum == ENOSPC || error->errnum == EDQUOT;
}

/* Room may come, so a full disk is waited for. After other faults, the log stays with the file. */
static struct error *seal(const struct periods *periods, struct retirement *retirement)
{
	struct error *error = output_seal(&periods->output, &retirement->is_copied);
	if (!error || is_full_disk(error))
		return error;
	cli_say("warning: %s; its last commits stay in a file beside it that ends in -wal",
		error->message);
	error_free(error);
	return NULL;
}

/* The period that a killed recorder was writing joins the series. */
static struct error *retire_leftover(struct periods *periods)
{
	struct output *output = &periods->output;
	struct file_history history = {0};
	struct error *unread = store_read_history(output_path_of(output, output->name).text,
						  output->shown.text, &history);
	if (unread && is_full_disk(unread))
		return unread;
	error_free(unread);
	if (!history.is_period)
		return NULL;
	struct retirement retirement = retirement_for(periods, "");
	retirement.started = history.started;
	TRY(seal(periods, &retirement));
	TRY(retire_rename(output, &retirement));
	close_fd(&output->old_fd);
	cli_say("the last recorder here was cut short; its period is now %s", retirement.name);
	return NULL;
}

bool periods_make_room_after(const struct periods *periods, struct error *error)
{
	if (!error || !is_full_disk(error) || !limit_is_set(periods->options->keep) ||
	    !rotated_delete_oldest(periods->output.folder))
		return false;
	error_free(error);
	return true;
}

static struct error *claim(struct periods *periods, const struct output_options *place)
{
	struct output *output = &periods->output;
	TRY(output_claim(output, place));
	periods->shown = output->shown;
	periods->folder_path = output->folder_path;
	/* By its whole path, as the current folder may be deleted too. */
	periods->database = output_path_of(output, output->name);
	if (place->database)
		periods->next_place.database = periods->database.text;
	else
		periods->next_place.session_dir = periods->folder_path.text;
	periods->next_place.withholds_folder = place->withholds_folder;
	return limit_is_set(periods->options->rotate) && output->old_fd >= 0
		       ? retire_leftover(periods)
		       : NULL;
}

struct error *periods_claim(struct periods *periods, const struct period_options *options,
			    const struct output_options *place)
{
	periods->options = options;
	struct path path = path_parent(output_path(place).text);
	/* A missing folder is left for the claim to make, which removes it if the start fails. */
	if (options->on_rotate && !access(path.text, F_OK)) {
		int folder CLEANUP(close) = -1;
		TRY(output_open_folder(path.text, place->withholds_folder, &folder));
		TRY(shipper_check_folder(folder, path.text));
	}
	struct error *error;
	while (periods_make_room_after(periods, error = claim(periods, place))) {
		output_close(&periods->output);
		periods->output = OUTPUT_NONE;
	}
	TRY(error);
	return options->on_rotate ? shipper_check_folder(periods->output.folder, path.text) : NULL;
}

static struct error *put_note(struct periods *periods, const char *text, bool is_warning)
{
	struct note note = {periods->rows.run, text, is_warning};
	return store_put(periods->output.store, &note, &(row_id){0});
}

static struct path describe_gap(const struct periods *periods)
{
	return path_format("%s sample%s could not be stored, over %s or more: %s",
			   group_digits(periods->delivered).text, plural(periods->delivered),
			   format_duration(monotonic_now() - periods->gap_began).text,
			   periods->status.problem);
}

static struct error *begin_run(struct periods *periods, const struct seam *seam)
{
	struct store *store = periods->output.store;
	struct period_status *status = &periods->status;
	periods->rows.row.is_rotated = limit_is_set(periods->options->rotate);
	TRY(run_rows_begin(&periods->rows, store, seam));
	if (periods->rows.row.is_rotated)
		TRY(put_note(periods, "this is one period of a rotating recording", false));
	struct path gap = describe_gap(periods);
	if (*status->problem) {
		struct loss loss = {.cpu = -1, .cause = LOSS_UNSTORED, .count = periods->delivered};
		TRY(store_add_loss(store, loss));
		TRY(put_note(periods, path_format("before this file began, %s", gap.text).text,
			     true));
	}
	TRY(store_commit(store, 0));
	periods->started = seam->wall_time;
	if (*status->problem)
		cli_say("recording again; %s", gap.text);
	status->unstored += periods->delivered - periods->inherited;
	periods->inherited = periods->delivered;
	*status->problem = '\0';
	return NULL;
}

static void give_store(const struct periods *periods, struct writer_options *writer)
{
	writer->naming.store = periods->output.store;
	writer->naming.run = periods->rows.run;
	writer->first_event = periods->rows.first_event;
}

static struct error *begin_first_run(struct periods *periods, const struct seam *seam)
{
	TRY(output_publish(&periods->output));
	return begin_run(periods, seam);
}

struct error *periods_begin(struct periods *periods, const struct seam *seam,
			    struct writer_options *writer)
{
	struct error *error;
	while (periods_make_room_after(periods, error = begin_first_run(periods, seam)))
		store_close(TAKE(periods->output.store));
	TRY(error);
	output_confirm(&periods->output);
	give_store(periods, writer);
	publish_status(periods);
	return NULL;
}

static bool is_deleted(const struct periods *periods)
{
	struct error *error CLEANUP(error_free) = output_check_still_there(&periods->output);
	return error != NULL;
}

static void leave_moved_file(const struct periods *periods)
{
	struct error *error CLEANUP(error_free) = store_empty_log(periods->output.store);
	if (error)
		cli_say("warning: %s was moved, and may lack its last samples: %s",
			periods->shown.text, error->message);
	else
		cli_say("%s was moved, and is written no more", periods->shown.text);
}

/* What is then left in `delivered` is in no file. */
static void close_store(struct periods *periods)
{
	if (!periods->output.store)
		return;
	if (output_was_moved(&periods->output))
		leave_moved_file(periods);
	uint64_t stored = store_committed_samples(periods->output.store);
	if (stored && !is_deleted(periods)) {
		periods->delivered -= stored < periods->delivered ? stored : periods->delivered;
		periods->inherited = 0;
	}
	store_close(TAKE(periods->output.store));
}

static void make_room(const struct periods *periods)
{
	int folder CLEANUP(close) = -1;
	struct error *error CLEANUP(error_free) = output_open_folder(
		periods->folder_path.text, periods->next_place.withholds_folder, &folder);
	if (!error)
		rotated_delete_oldest(folder);
}

/* Takes the error, and gives it back if it must end the recording. */
static struct error *survive(struct periods *periods, struct error *error)
{
	struct period_status *status = &periods->status;
	if (!error || !periods->options->survives_faults || error == error_no_memory())
		return error;
	close_store(periods);
	if (!*status->problem) {
		periods->gap_began = monotonic_now();
		cli_say("warning: %s; samples are dropped and counted until a new file can be written",
			error->message);
	}
	snprintf(status->problem, sizeof(status->problem), "%s", error->message);
	/* Only --keep says that old files may go. */
	if (is_full_disk(error) && limit_is_set(periods->options->keep))
		make_room(periods);
	status->wants_seam = monotonic_now() + periods->retry_delay;
	if (periods->retry_delay < LONGEST_RETRY_DELAY)
		periods->retry_delay =
			periods->retry_delay ? 2 * periods->retry_delay : FIRST_RETRY_DELAY;
	error_free(error);
	return NULL;
}

static struct error *end_run(struct periods *periods, const struct seam *seam)
{
	if (!periods->output.store)
		return NULL;
	TRY(run_rows_end(&periods->rows, periods->output.store, seam));
	return output_check_still_there(&periods->output);
}

/* A next file is made before the rename, so that readers hardly ever find none. */
static struct error *retire(struct periods *periods, const struct seam *seam, struct output *next)
{
	struct output *output = &periods->output;
	struct retirement retirement = retirement_for(periods, seam->saved_as);
	close_store(periods);
	bool has_file = output->fd >= 0 && !*output->temporary && !is_deleted(periods) &&
			!output_was_moved(output);
	if (has_file && periods->started)
		TRY(seal(periods, &retirement));
	else if (has_file)
		output_remove(output);
	if (!has_file || !periods->started)
		output_close(output);
	struct error *error = next ? output_prepare_next(next, &periods->next_place) : NULL;
	if (output->fd < 0)
		return error;
	periods->status.size = output_size(output);
	struct error *stuck = retire_rename(output, &retirement);
	if (stuck)
		return error_first(stuck, error);
	periods->status.last_period = retirement.rotated_name;
	memcpy(periods->status.last_file, retirement.name, sizeof(retirement.name));
	output_close(output);
	return error;
}

static struct error *replace_file(struct periods *periods, const struct seam *seam)
{
	struct output next DEINIT(output_close) = OUTPUT_NONE;
	TRY(retire(periods, seam, &next));
	periods->output = next;
	periods->started = 0;
	next = OUTPUT_NONE;
	TRY(output_publish_next(&periods->output, &periods->next_place));
	return begin_run(periods, seam);
}

static struct error *cross_seam(struct periods *periods, const struct seam *seam)
{
	*periods->status.last_file = '\0';
	TRY(survive(periods, end_run(periods, seam)));
	periods->status.wants_seam = 0;
	periods->status.seams++;
	return survive(periods, replace_file(periods, seam));
}

static struct error *check_commit(struct periods *periods)
{
	if (periods->needs_its_file)
		TRY(output_check_still_there(&periods->output));
	periods->retry_delay = 0;
	uint64_t size = 0, limit = periods->options->rotate.size;
	if (limit)
		TRY(store_size(periods->output.store, &size));
	if ((limit && size >= limit) ||
	    (periods->options->survives_faults && output_was_moved(&periods->output)))
		periods->status.wants_seam = monotonic_now();
	return NULL;
}

struct error *periods_watch(void *context, const struct batch *batch, struct error *failure,
			    struct writer_options *writer)
{
	struct periods *periods = context;
	vector_for_each(sample, &batch->samples)
		periods->delivered += sample->count;
	vector_for_each(loss, &batch->losses)
		periods->delivered += loss_missing_samples(loss);
	if (!failure && batch->elapsed && periods->output.store)
		failure = check_commit(periods);
	struct error *error = survive(periods, failure);
	if (!error && batch->seam)
		error = cross_seam(periods, batch->seam);
	give_store(periods, writer);
	publish_status(periods);
	return error;
}

static struct error *finish_last_file(struct periods *periods, const struct seam *seam)
{
	/* A last try, for a file that can hold the count of what was dropped. */
	if (!periods->output.store) {
		struct seam *instant CLEANUP(free) = calloc(1, sizeof(*instant));
		TRY_ALLOC(instant);
		instant->wall_time = seam->wall_time;
		TRY(replace_file(periods, instant));
		TRY(end_run(periods, instant));
	} else {
		TRY(end_run(periods, seam));
	}
	if (limit_is_set(periods->options->rotate))
		return retire(periods, seam, NULL);
	TRY(store_leave_log(periods->output.store));
	output_finish(&periods->output);
	return NULL;
}

struct error *periods_end(struct periods *periods, const struct seam *seam)
{
	struct error *error = finish_last_file(periods, seam);
	if (error && *periods->status.problem)
		cli_say("warning: %s", describe_gap(periods).text);
	publish_status(periods);
	return error;
}

void periods_deinit(struct periods *periods)
{
	output_close(&periods->output);
	run_rows_deinit(&periods->rows);
}
