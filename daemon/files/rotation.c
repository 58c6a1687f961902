#include "daemon/files/rotation.h"

#include <fcntl.h>

#include "daemon/files/finalize.h"
#include "daemon/files/shipper.h"
#include "lib/base/clock.h"
#include "lib/base/message.h"
#include "lib/cli/cli.h"
#include "lib/store/write/seal.h"

#define FIRST_RETRY_DELAY (250 * MILLISECOND)
#define LONGEST_RETRY_DELAY (16 * SECOND)

static void publish_status(struct rotation *rotation)
{
	struct rotation_status *status = &rotation->status;
	if (rotation->output.fd >= 0)
		status->size = output_size(&rotation->output);
	pthread_mutex_lock(&rotation->lock);
	rotation->published = *status;
	if (*status->problem)
		rotation->published.unstored += rotation->delivered - rotation->inherited;
	pthread_mutex_unlock(&rotation->lock);
}

struct rotation_status rotation_status(struct rotation *rotation)
{
	pthread_mutex_lock(&rotation->lock);
	struct rotation_status status = rotation->published;
	pthread_mutex_unlock(&rotation->lock);
	return status;
}

static struct finalization finalization_for(const struct rotation *rotation, const char *saved_as)
{
	return (struct finalization){.started = rotation->started,
				     .saved_as = saved_as,
				     .is_period = limit_is_set(rotation->options->rotate),
				     .is_to_be_shipped = rotation->options->on_rotate != NULL};
}

static bool is_full_disk(const struct error *error)
{
	return error->errnum == ENOSPC || error->errnum == EDQUOT;
}

/* Retries on a full disk, as space may be freed. After other errors, the file keeps its WAL. */
static struct error *seal(const struct rotation *rotation, struct finalization *finalization)
{
	struct error *error = output_seal(&rotation->output, &finalization->is_copied);
	if (!error || is_full_disk(error))
		return error;
	cli_say("warning: %s; its last commits stay in a file beside it that ends in -wal",
		error->message);
	error_free(error);
	return NULL;
}

/* The period that a killed recorder was writing joins the series. */
static struct error *finalize_leftover(struct rotation *rotation)
{
	struct output *output = &rotation->output;
	struct file_history history = {0};
	struct error *unread = store_read_history(output_path_of(output, output->name).text,
						  output->shown.text, &history);
	if (unread && is_full_disk(unread))
		return unread;
	error_free(unread);
	if (!history.is_period)
		return NULL;
	struct finalization finalization = finalization_for(rotation, "");
	finalization.started = history.started;
	TRY(seal(rotation, &finalization));
	TRY(finalize_file(output, &finalization));
	close_fd(&output->old_fd);
	cli_say("the last recorder here was cut short; its period is now %s", finalization.name);
	return NULL;
}

bool rotation_make_room_after(const struct rotation *rotation, struct error *error)
{
	if (!error || !is_full_disk(error) || !limit_is_set(rotation->options->keep) ||
	    !rotated_delete_oldest(rotation->output.folder))
		return false;
	error_free(error);
	return true;
}

static struct error *claim(struct rotation *rotation, const struct output_options *where)
{
	struct output *output = &rotation->output;
	TRY(output_claim(output, where));
	rotation->shown = output->shown;
	rotation->folder_path = output->folder_path;
	/* By its whole path, as the current folder may be deleted too. */
	rotation->database = output_path_of(output, output->name);
	if (where->database)
		rotation->next_output.database = rotation->database.text;
	else
		rotation->next_output.session_dir = rotation->folder_path.text;
	rotation->next_output.keep_root_owned = where->keep_root_owned;
	return limit_is_set(rotation->options->rotate) && output->old_fd >= 0
		       ? finalize_leftover(rotation)
		       : NULL;
}

struct error *rotation_claim(struct rotation *rotation, const struct rotation_options *options,
			     const struct output_options *where)
{
	rotation->options = options;
	struct path path = path_parent(output_path(where).text);
	/* A missing folder is left for the claim to make, which removes it if the start fails. */
	if (options->on_rotate && !access(path.text, F_OK)) {
		int folder CLEANUP(close) = -1;
		TRY(output_open_folder(path.text, where->keep_root_owned, &folder));
		TRY(shipper_check_folder(folder, path.text));
	}
	struct error *error;
	while (rotation_make_room_after(rotation, error = claim(rotation, where))) {
		output_close(&rotation->output);
		rotation->output = OUTPUT_NONE;
	}
	TRY(error);
	return options->on_rotate ? shipper_check_folder(rotation->output.folder, path.text) : NULL;
}

static struct error *put_note(struct rotation *rotation, const char *text, bool is_warning)
{
	struct note note = {rotation->ids.run, text, is_warning};
	return store_put(rotation->output.store, &note, &(row_id){0});
}

static struct message describe_gap(const struct rotation *rotation)
{
	return message_format("%s sample%s could not be stored, over %s or more: %s",
			      group_digits(rotation->delivered).text, plural(rotation->delivered),
			      format_duration(monotonic_now() - rotation->gap_began).text,
			      rotation->status.problem);
}

static struct error *begin_run(struct rotation *rotation, const struct rotation_point *point)
{
	struct store *store = rotation->output.store;
	struct rotation_status *status = &rotation->status;
	struct run_description description = *rotation->description;
	description.run.started = point->wall_time;
	description.run.is_rotated = limit_is_set(rotation->options->rotate);
	description.cpus = point->cpus;
	TRY(run_rows_begin(store, &description, &rotation->ids));
	if (description.run.is_rotated)
		TRY(put_note(rotation, "this is one period of a rotating recording", false));
	struct message gap = describe_gap(rotation);
	if (*status->problem) {
		struct loss loss = {
			.cpu = -1, .cause = LOSS_UNSTORED, .count = rotation->delivered};
		TRY(store_add_loss(store, loss));
		TRY(put_note(rotation, message_format("before this file began, %s", gap.text).text,
			     true));
	}
	TRY(store_commit(store, 0));
	rotation->started = point->wall_time;
	if (*status->problem)
		cli_say("recording again; %s", gap.text);
	status->unstored += rotation->delivered - rotation->inherited;
	rotation->inherited = rotation->delivered;
	*status->problem = '\0';
	return NULL;
}

static void give_store(const struct rotation *rotation, struct writer_options *writer)
{
	writer->symbolizer.store = rotation->output.store;
	writer->symbolizer.run = rotation->ids.run;
	writer->first_event = rotation->ids.first_event;
}

static struct error *begin_first_run(struct rotation *rotation, const struct rotation_point *point)
{
	TRY(output_publish(&rotation->output));
	return begin_run(rotation, point);
}

struct error *rotation_begin(struct rotation *rotation, const struct run_description *description,
			     const struct rotation_point *point, struct writer_options *writer)
{
	rotation->description = description;
	struct error *error;
	while (rotation_make_room_after(rotation, error = begin_first_run(rotation, point)))
		store_close(TAKE(rotation->output.store));
	TRY(error);
	output_confirm(&rotation->output);
	give_store(rotation, writer);
	publish_status(rotation);
	return NULL;
}

static bool is_deleted(const struct rotation *rotation)
{
	struct error *error CLEANUP(error_free) = output_check_still_there(&rotation->output);
	return error != NULL;
}

static void leave_moved_file(const struct rotation *rotation)
{
	struct error *error CLEANUP(error_free) = store_empty_log(rotation->output.store);
	if (error)
		cli_say("warning: %s was moved, and may lack its last samples: %s",
			rotation->shown.text, error->message);
	else
		cli_say("%s was moved, and is written no more", rotation->shown.text);
}

/* Afterwards, `delivered` counts the samples that reached no file. */
static void close_store(struct rotation *rotation)
{
	if (!rotation->output.store)
		return;
	if (output_was_moved(&rotation->output))
		leave_moved_file(rotation);
	uint64_t stored = store_committed_samples(rotation->output.store);
	if (stored && !is_deleted(rotation)) {
		rotation->delivered -= stored < rotation->delivered ? stored : rotation->delivered;
		rotation->inherited = 0;
	}
	store_close(TAKE(rotation->output.store));
}

static void make_room(const struct rotation *rotation)
{
	int folder CLEANUP(close) = -1;
	struct error *error CLEANUP(error_free) = output_open_folder(
		rotation->folder_path.text, rotation->next_output.keep_root_owned, &folder);
	if (!error)
		rotated_delete_oldest(folder);
}

/* Takes the error, and gives it back if it must end the recording. */
static struct error *survive(struct rotation *rotation, struct error *error)
{
	struct rotation_status *status = &rotation->status;
	if (!error || !rotation->options->is_always_on || error == error_no_memory())
		return error;
	close_store(rotation);
	if (!*status->problem) {
		rotation->gap_began = monotonic_now();
		cli_say("warning: %s; samples are dropped and counted until a new file can be written",
			error->message);
	}
	snprintf(status->problem, sizeof(status->problem), "%s", error->message);
	/* Only --keep says that old files may go. */
	if (is_full_disk(error) && limit_is_set(rotation->options->keep))
		make_room(rotation);
	status->wants_rotation = monotonic_now() + rotation->retry_delay;
	if (rotation->retry_delay < LONGEST_RETRY_DELAY)
		rotation->retry_delay =
			rotation->retry_delay ? 2 * rotation->retry_delay : FIRST_RETRY_DELAY;
	error_free(error);
	return NULL;
}

static struct error *end_run(struct rotation *rotation, const struct rotation_point *point)
{
	if (!rotation->output.store)
		return NULL;
	TRY(run_rows_end(rotation->output.store, rotation->ids, point));
	return output_check_still_there(&rotation->output);
}

/* The next file is created before the rename, so that readers hardly ever find no database. */
static struct error *close_file(struct rotation *rotation, const struct rotation_point *point,
				struct output *next)
{
	struct output *output = &rotation->output;
	struct finalization finalization = finalization_for(rotation, point->saved_as);
	close_store(rotation);
	bool has_file = output->fd >= 0 && !*output->temporary && !is_deleted(rotation) &&
			!output_was_moved(output);
	if (has_file && rotation->started)
		TRY(seal(rotation, &finalization));
	else if (has_file)
		output_remove(output);
	if (!has_file || !rotation->started)
		output_close(output);
	struct error *error = next ? output_prepare_next(next, &rotation->next_output) : NULL;
	if (output->fd < 0)
		return error;
	rotation->status.size = output_size(output);
	struct error *stuck = finalize_file(output, &finalization);
	if (stuck)
		return error_first(stuck, error);
	rotation->status.last_period = finalization.rotated_name;
	memcpy(rotation->status.last_file, finalization.name, sizeof(finalization.name));
	output_close(output);
	return error;
}

static struct error *replace_file(struct rotation *rotation, const struct rotation_point *point)
{
	struct output next DEINIT(output_close) = OUTPUT_NONE;
	TRY(close_file(rotation, point, &next));
	rotation->output = next;
	rotation->started = 0;
	next = OUTPUT_NONE;
	TRY(output_publish_next(&rotation->output, &rotation->next_output));
	return begin_run(rotation, point);
}

static struct error *rotate_file(struct rotation *rotation, const struct rotation_point *point)
{
	*rotation->status.last_file = '\0';
	TRY(survive(rotation, end_run(rotation, point)));
	rotation->status.wants_rotation = 0;
	rotation->status.rotations++;
	return survive(rotation, replace_file(rotation, point));
}

static struct error *check_commit(struct rotation *rotation)
{
	/* A command that cleans its own folder is left to finish. */
	if (rotation->options->is_always_on || !rotation->options->has_command)
		TRY(output_check_still_there(&rotation->output));
	rotation->retry_delay = 0;
	uint64_t size = 0, limit = rotation->options->rotate.size;
	if (limit)
		TRY(store_size(rotation->output.store, &size));
	if ((limit && size >= limit) ||
	    (rotation->options->is_always_on && output_was_moved(&rotation->output)))
		rotation->status.wants_rotation = monotonic_now();
	return NULL;
}

struct error *rotation_watch(void *context, const struct row_batch *batch, struct error *failure,
			     struct writer_options *writer)
{
	struct rotation *rotation = context;
	vector_for_each(sample, &batch->samples)
		rotation->delivered += sample->count;
	vector_for_each(loss, &batch->losses)
		rotation->delivered += loss_missing_samples(loss);
	if (!failure && batch->elapsed && rotation->output.store)
		failure = check_commit(rotation);
	struct error *error = survive(rotation, failure);
	if (!error && batch->point)
		error = rotate_file(rotation, batch->point);
	give_store(rotation, writer);
	publish_status(rotation);
	return error;
}

static struct error *finish_last_file(struct rotation *rotation, const struct rotation_point *point)
{
	/* A last try, for a file that can hold the count of what was dropped. */
	if (!rotation->output.store) {
		struct rotation_point instant = {.wall_time = point->wall_time};
		TRY(replace_file(rotation, &instant));
		TRY(end_run(rotation, &instant));
	} else {
		TRY(end_run(rotation, point));
	}
	if (limit_is_set(rotation->options->rotate))
		return close_file(rotation, point, NULL);
	TRY(store_leave_log(rotation->output.store));
	output_finish(&rotation->output);
	return NULL;
}

struct error *rotation_end(struct rotation *rotation, const struct rotation_point *point)
{
	struct error *error = finish_last_file(rotation, point);
	if (error && *rotation->status.problem)
		cli_say("warning: %s", describe_gap(rotation).text);
	publish_status(rotation);
	return error;
}

void rotation_deinit(struct rotation *rotation)
{
	output_close(&rotation->output);
}
