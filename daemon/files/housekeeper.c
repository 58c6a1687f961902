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
				  periods_status(keeper->periods).last_period.text));
	}
	if (nudge.is_last && ships)
		say_what_is_left(folder);
	return NULL;
}

/* A folder that cannot be used stops the writer too, which says so. */
static struct error *handle(void *keeper, void *nudge)
{
	error_free(tidy(keeper, *(struct nudge *)nudge));
	return NULL;
}

struct error *housekeeper_start(struct housekeeper *keeper, struct periods *periods)
{
	const struct period_options *options = periods->options;
	if (!options->on_rotate && !limit_is_set(options->keep))
		return NULL;
	/* If it was inherited as ignored, the kernel would throw the exit status away. */
	signal(SIGCHLD, SIG_DFL);
	keeper->periods = periods;
	keeper->keep = options->keep;
	keeper->shipper = (struct shipper){.command = options->on_rotate,
					   .folder_path = periods->folder_path.text};
	struct channel_worker worker = {"oplite-keep", handle, free, keeper, 1};
	return channel_open(&worker, &keeper->channel);
}

struct error *housekeeper_nudge(struct housekeeper *keeper, uint64_t seams)
{
	uint64_t now = monotonic_now();
	if (!keeper->channel || (seams == keeper->seams && now < keeper->next_nudge) ||
	    channel_is_full(keeper->channel))
		return NULL;
	struct nudge *nudge = malloc(sizeof(*nudge));
	TRY_ALLOC(nudge);
	*nudge = (struct nudge){.has_new_file = seams != keeper->seams};
	keeper->seams = seams;
	keeper->next_nudge = now + SECOND;
	return channel_send(keeper->channel, nudge, 1);
}

void housekeeper_finish(struct housekeeper *keeper)
{
	if (!keeper->channel)
		return;
	error_free(channel_close(TAKE(keeper->channel)));
	error_free(tidy(keeper, (struct nudge){.has_new_file = true, .is_last = true}));
}

void housekeeper_deinit(struct housekeeper *keeper)
{
	error_free(channel_close(TAKE(keeper->channel)));
	shipper_stop(&keeper->shipper);
}
