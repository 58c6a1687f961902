#include "daemon/live/hotplug.h"

#include <linux/netlink.h>
#include <sys/socket.h>

#include "lib/base/clock.h"
#include "lib/base/machine.h"
#include "lib/base/message.h"

enum {
	KERNEL_UEVENT_GROUP = 1
};

void hotplug_open(struct hotplug *hotplug)
{
	*hotplug =
		(struct hotplug){.fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC,
					      NETLINK_KOBJECT_UEVENT)};
	struct sockaddr_nl address = {.nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENT_GROUP};
	if (hotplug->fd >= 0 && bind(hotplug->fd, (struct sockaddr *)&address, sizeof(address)))
		close_fd(&hotplug->fd);
}

void hotplug_close(struct hotplug *hotplug)
{
	close_fd(&hotplug->fd);
}

/* Reads uevents, as the online list would miss a CPU that left and returned between two passes. */
static struct error *read_announcements(const struct hotplug *hotplug, int_list *changed)
{
	static const char path[] = "line@/devices/system/cpu/cpu";
	char message[2048];
	ssize_t length;
	while (hotplug->fd >= 0 &&
	       (length = recv(hotplug->fd, message, sizeof(message) - 1, 0)) > 0) {
		message[length] = '\0';
		const char *found = strstr(message, path);
		if (found)
			TRY(vector_push(changed, (int)strtol(found + strlen(path), NULL, 10)));
	}
	return NULL;
}

static struct error *note(struct record_batch *records, const struct evlist *evlist, int cpu,
			  const char *what)
{
	uint64_t now = monotonic_now();
	struct message text = message_format("CPU %d %s after %s", cpu, what,
					     format_duration(now - evlist->start_time).text);
	return record_batch_add(records, (struct record){.type = RECORD_NOTE, .time = now},
				text.text);
}

struct error *hotplug_pass(struct hotplug *hotplug, struct evlist *evlist,
			   struct record_batch *records, bool *missed_records)
{
	int_list changed CLEANUP_VECTOR = {0}, online CLEANUP_VECTOR = {0};
	TRY(read_announcements(hotplug, &changed));
	if (!changed.count && monotonic_now() < hotplug->next_check)
		return NULL;
	hotplug->next_check = monotonic_now() + SECOND;
	TRY(cpu_list_read("online", &online));
	for (size_t i = evlist->cpus.count; i--;) {
		int cpu = evlist->cpus.items[i];
		if (!int_list_contains(&online, cpu)) {
			evlist_close_cpu(evlist, cpu);
			TRY(note(records, evlist, cpu, "went offline"));
		}
	}
	vector_for_each(cpu, &online) {
		bool is_open = int_list_contains(&evlist->cpus, *cpu);
		if (is_open && !int_list_contains(&changed, *cpu))
			continue;
		struct error *error CLEANUP(error_free) = evlist_reopen_cpu(evlist, *cpu);
		*missed_records = true;
		if (error)
			TRY(note(records, evlist, *cpu,
				 message_format("is not sampled (%s); it came online",
						error->message)
					 .text));
		else if (!is_open)
			TRY(note(records, evlist, *cpu, "came online"));
	}
	return NULL;
}
