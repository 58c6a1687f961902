#include "daemon/files/housekeeper.h"

#include <signal.h>

#include "lib/base/clock.h"
#include "lib/base/work_queue.h"
#include "lib/cli/cli.h"

#define LONGEST_PRUNE_INTERVAL (60 * SECOND)
#define LAST_CHANCE (10 * SECOND)

struct nudge {
	bool has_new_file, is_last;
};

static void say_what_is_left(int folder)
{
	size_t left = rotated_count_unshipped(folder);
	if (left)
		cli_say("warning: %zu file%s not shipped; the next start with --on-rotate tries again",
			left, left == 1 ? " is" : "s are");
}

static struct error *tidy(struct housekeeper *keeper, struct nudge nudge)
{
	struct shipper *shipper = &keeper->shipper;
	uint64_t now = monotonic_now();
	shipper->is_idle &= !nudge.has_new_file;
	if (nudge.is_last)
		shipper->next_try = 0;
	bool ships = shipper->command && !shipper->is_idle && now >= shipper->next_try;
	bool prunes =
		limit_is_set(keeper->keep) && (nudge.has_new_file || now >= keeper->next_prune);
	if (!ships && !prunes)
		return NULL;
	int folder CLEANUP(close) = -1;
	TRY(output_open_folder(shipper->folder_path, shipper->command != NULL, &folder));
	if (ships && nudge.is_last)
		shipper_finish(shipper, folder, now + LAST_CHANCE);
	else if (ships)
		shipper_work(shipper, folder, now + SECOND);
	if (prunes) {
		uint64_t interval = keeper->keep.time / 10;
		keeper->next_prune = now + (interval && interval < LONGEST_PRUNE_INTERVAL
						    ? interval
						    : LONGEST_PRUNE_INTERVAL);
		TRY(rotated_prune(folder, keeper->keep,
				  rotation_status(keeper->rotation).last_period.text));
	}
	if (nudge.is_last && ships)
		say_what_is_left(folder);
	return NULL;
}

/* An unusable folder stops the writer too, which reports the error. */
static struct error *handle(void *keeper, void *nudge)
{
	error_free(tidy(keeper, *(struct nudge *)nudge));
	return NULL;
}

struct error *housekeeper_start(struct housekeeper *keeper, struct rotation *rotation)
{
	const struct rotation_options *options = rotation->options;
	if (!options->on_rotate && !limit_is_set(options->keep))
		return NULL;
	/* With an inherited SIG_IGN, children are reaped automatically (do_notify_parent). */
	signal(SIGCHLD, SIG_DFL);
	keeper->rotation = rotation;
	keeper->keep = options->keep;
	keeper->shipper = (struct shipper){.command = options->on_rotate,
					   .folder_path = rotation->folder_path.text};
	struct queue_worker worker = {"oplite-keep", handle, free, keeper, 1};
	return work_queue_open(&worker, &keeper->queue);
}

struct error *housekeeper_nudge(struct housekeeper *keeper, uint64_t rotations)
{
	uint64_t now = monotonic_now();
	if (!keeper->queue || (rotations == keeper->rotations && now < keeper->next_nudge) ||
	    work_queue_is_full(keeper->queue))
		return NULL;
	struct nudge *nudge = malloc(sizeof(*nudge));
	TRY_ALLOC(nudge);
	*nudge = (struct nudge){.has_new_file = rotations != keeper->rotations};
	keeper->rotations = rotations;
	keeper->next_nudge = now + SECOND;
	return work_queue_send(keeper->queue, nudge, 1);
}

void housekeeper_finish(struct housekeeper *keeper)
{
	if (!keeper->queue)
		return;
	error_free(work_queue_close(TAKE(keeper->queue)));
	error_free(tidy(keeper, (struct nudge){.has_new_file = true, .is_last = true}));
}

void housekeeper_deinit(struct housekeeper *keeper)
{
	error_free(work_queue_close(TAKE(keeper->queue)));
	shipper_stop(&keeper->shipper);
}
