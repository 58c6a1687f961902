#include "daemon/control/service.h"

#include <fcntl.h>

#include "lib/base/clock.h"
#include "lib/base/message.h"
#include "lib/cli/cli.h"
#include "lib/store/dbfile.h"

/* A rotation this close to the end of --duration would only leave an empty file. */
#define SHORTEST_LAST_PERIOD (50 * MILLISECOND)

static struct error *create_files(struct service *service)
{
	const struct rotation *rotation = service->rotation;
	TRY(control_listen(&service->control, rotation->database.text,
			   rotation->next_output.keep_root_owned));
	return service->detach ? detach_create_files(service->detach, service->control.folder)
			       : NULL;
}

static void remove_files(struct service *service)
{
	if (service->detach && service->control.listener >= 0)
		detach_remove_files(service->detach, service->control.folder);
	control_close(&service->control);
}

struct error *service_open(struct service *service)
{
	struct error *error;
	while (rotation_make_room_after(service->rotation, error = create_files(service)))
		remove_files(service);
	if (!error || error->errnum == EADDRINUSE || service->detach || service->source->is_paused)
		return error;
	/* Some file systems have no sockets, and Ctrl-C still works. */
	if (service->rotation->options->is_always_on)
		cli_say("warning: %s, so --status and the like will not work", error->message);
	error_free(error);
	return NULL;
}

static struct error *announce_pause(const struct service *service, uint64_t time,
				    struct record_batch *records)
{
	enum record_type type =
		service->source->is_paused ? RECORD_SAMPLING_PAUSED : RECORD_SAMPLING_RESUMED;
	return record_batch_add(records, (struct record){.type = type, .time = time}, NULL);
}

struct error *service_start(struct service *service, uint64_t start_time,
			    struct record_batch *records)
{
	service->start_time = start_time;
	if (service->source->is_paused)
		TRY(announce_pause(service, start_time, records));
	return housekeeper_start(&service->housekeeper, service->rotation);
}

static void answer(struct request *request, bool is_done, const char *text)
{
	control_answer(request->client, is_done, text);
	close_fd(&request->client);
	request->kind = REQUEST_NONE;
}

static void add_limit(struct text *text, const char *label, struct limit limit)
{
	if (limit_is_set(limit))
		text_add(text, "%-10s%s%s%s\n", label,
			 limit.time ? format_duration(limit.time).text : "",
			 limit.time && limit.size ? " or " : "",
			 limit.size ? format_size(limit.size).text : "");
}

static void answer_status(struct service *service, struct request *request, uint64_t samples)
{
	struct rotation *rotation = service->rotation;
	struct rotation_status status = rotation_status(rotation);
	struct text text DEINIT(text_deinit) = {0};
	text_add(&text, "state:    %s%s\n",
		 *status.problem              ? "waiting: "
		 : service->source->is_paused ? "paused"
					      : "recording",
		 status.problem);
	text_add(&text, "pid:      %d\n", getpid());
	text_add(&text, "target:   %s\n", service->description->run.target);
	text_add(&text, "running:  %s\n",
		 format_duration(monotonic_now() - service->start_time).text);
	text_add(&text, "samples:  %s\n", group_digits(samples).text);
	text_add(&text, "lost:     %s\n", group_digits(service->live->lost).text);
	text_add(&text, "unstored: %s\n", group_digits(status.unstored).text);
	text_add(&text, "file:     %s (%s)\n", rotation->database.text,
		 format_size(status.size).text);
	add_limit(&text, "rotate:", rotation->options->rotate);
	add_limit(&text, "keep:", rotation->options->keep);
	if (service->detach)
		text_add(&text, "log:      %s/" LOG_FILE_NAME "\n", rotation->folder_path.text);
	answer(request, true, text_string(&text));
}

static struct error *set_paused(struct service *service, struct request *request,
				struct record_batch *records)
{
	struct event_source *source = service->source;
	bool is_paused = request->kind == REQUEST_PAUSE, changes = source->is_paused != is_paused;
	uint64_t now = monotonic_now();
	if (changes)
		source->ops->set_paused(source, is_paused);
	if (changes && service->detach)
		cli_say("%s", is_paused ? "paused" : "resumed");
	answer(request, true, "");
	return changes ? announce_pause(service, now, records) : NULL;
}

static void take_save(struct service *service, struct request *request)
{
	const char *name = request->argument;
	if (!*name || strchr(name, '/') || dbfile_is_rotated_name(name) ||
	    dbfile_earlier_number(name))
		answer(request, false,
		       "that is no name for a saved profile; choose one such as before");
	else if (service->save.kind)
		answer(request, false, "another --save is under way; try again");
	else if (!fstatat(service->control.folder, name, &(struct stat){0}, AT_SYMLINK_NOFOLLOW))
		answer(request, false,
		       message_format("%s/%s exists; choose another name, or delete it",
				      service->rotation->folder_path.text, name)
			       .text);
	else
		service->save = *request;
}

static void answer_save(struct service *service, const struct rotation_status *status)
{
	const char *folder = service->rotation->folder_path.text;
	service->rotation_of_save = 0;
	if (!strcmp(status->last_file, service->save.argument))
		answer(&service->save, true,
		       message_format("saved %s/%s", folder, status->last_file).text);
	else if (*status->last_file)
		answer(&service->save, false,
		       message_format("that name could not be used, so the profile is %s/%s",
				      folder, status->last_file)
			       .text);
	else
		answer(&service->save, false,
		       message_format("nothing was saved: %s",
				      *status->problem ? status->problem
						       : "the profile had been deleted")
			       .text);
}

static struct error *serve(struct service *service, struct request *request, uint64_t samples,
			   struct record_batch *records)
{
	switch (request->kind) {
	case REQUEST_STATUS:
		answer_status(service, request, samples);
		return NULL;
	case REQUEST_PAUSE:
	case REQUEST_RESUME:
		return set_paused(service, request, records);
	case REQUEST_SAVE:
		take_save(service, request);
		return NULL;
	case REQUEST_STOP:
		return vector_push(&service->stoppers, request->client);
	default:
		answer(request, false,
		       "the recorder is of another version, and does not know that request");
		return NULL;
	}
}

/* 0 if no rotation is due. It is never earlier than records that the pipeline may have applied. */
static uint64_t time_of_rotation(const struct service *service,
				 const struct rotation_status *status)
{
	uint64_t now = monotonic_now(), period = service->rotation->options->rotate.time;
	uint64_t due = service->live->point_time + period, end = service->target->deadline;
	if (service->save.kind)
		return now;
	if (end && now + SHORTEST_LAST_PERIOD > end)
		return 0;
	if (period && now >= due)
		return due >= service->live->last_pass ? due : now;
	return status->wants_rotation && now >= status->wants_rotation ? now : 0;
}

static struct error *add_rotation_point(struct service *service, uint64_t time,
					struct record_batch *records)
{
	struct record record = {.type = RECORD_ROTATE, .time = time};
	TRY(live_rotation_point(service->live, time, &record.point));
	service->rotations++;
	if (service->save.kind) {
		memcpy(record.point->saved_as, service->save.argument,
		       sizeof(service->save.argument));
		service->rotation_of_save = service->rotations;
	}
	return record_batch_add(records, record, NULL);
}

/* The writer recreates its own file, and reports a folder that cannot be opened. */
static void check_folder(struct service *service)
{
	uint64_t now = monotonic_now();
	if (!service->rotation->options->is_always_on || now < service->next_check)
		return;
	service->next_check = now + SECOND;
	if (control_was_moved(&service->control, service->rotation->database.text))
		remove_files(service);
	if (!control_is_in_place(&service->control))
		error_free(create_files(service));
	else if (service->detach)
		detach_trim_log(service->detach, service->control.folder);
}

struct error *service_pass(struct service *service, uint64_t samples, struct record_batch *records)
{
	check_folder(service);
	bool listens = service->is_asked || service->control.client >= 0;
	for (struct request request; listens && control_receive(&service->control, &request);)
		TRY(serve(service, &request, samples, records));
	struct rotation_status status = rotation_status(service->rotation);
	TRY(housekeeper_nudge(&service->housekeeper, status.rotations));
	/* One at a time: while the disk stalls, the period grows and memory does not. */
	if (status.rotations != service->rotations)
		return NULL;
	if (service->rotation_of_save)
		answer_save(service, &status);
	uint64_t time = service->stoppers.count ? 0 : time_of_rotation(service, &status);
	return time ? add_rotation_point(service, time, records) : NULL;
}

void service_close(struct service *service, const struct error *error, const char *summary)
{
	struct rotation_status status = rotation_status(service->rotation);
	if (service->rotation_of_save && status.rotations == service->rotations && !error &&
	    !faccessat(service->control.folder, service->save.argument, F_OK, 0))
		memcpy(status.last_file, service->save.argument, sizeof(status.last_file));
	if (service->rotation_of_save && !error)
		answer_save(service, &status);
	else if (service->save.kind)
		answer(&service->save, false, error ? error->message : "the recording has ended");
	housekeeper_deinit(&service->housekeeper);
	remove_files(service);
	vector_for_each(client, &service->stoppers)
		control_answer(*client, !error, error ? error->message : summary);
	vector_free(&service->stoppers);
}
