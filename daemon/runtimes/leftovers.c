#include "daemon/runtimes/leftovers.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>

#include "daemon/runtimes/runtime_files.h"
#include "daemon/target/proc.h"
#include "lib/base/file.h"

/* By then the pipeline has read the files of a process that has gone. */
#define TIME_TO_READ (10 * SECOND)

enum {
	MAX_FOLDERS = 8,
	MAX_GENERATIONS = 256
};

/* A process that may have written such files. */
struct suspect {
	int32_t key; /* its pid */
	struct file_writer writer;
	uint64_t seen;                  /* when its options were last read; 0 if never */
	uint64_t executed, mapped_code; /* when it last did so, by the records */
	bool is_node;
	int dump;
	uint64_t gone;
	char *folders[MAX_FOLDERS];
};

struct leftovers {
	const struct switches *switches;
	bool sees_only_command, has_thread;
	int inotify, stop;
	pthread_t thread;
	pthread_mutex_t lock; /* for what follows */
	struct table suspects;
	uint64_t next_review, last_horizon; /* of the batches that the pipeline has had */
};

/* Until its options have been read, only the agent's file is known to be ours, by its name. */
static struct suspect *add_suspect(struct leftovers *leftovers, int32_t pid, uint64_t time)
{
	bool is_new;
	struct suspect *suspect = table_upsert(&leftovers->suspects, &pid, &is_new);
	if (suspect && is_new)
		*suspect = (struct suspect){.key = pid,
					    .writer = {pid, monotonic_to_wall(time) - SECOND,
						       AGENT_DUMP, geteuid(), false},
					    .dump = -1};
	return suspect;
}

/* A program that came after the last look, and made code, may have asked for its files. */
static struct file_writer judged_writer(const struct suspect *suspect)
{
	struct file_writer writer = suspect->writer;
	if (suspect->executed > suspect->seen && suspect->mapped_code > suspect->executed)
		writer.files &= AGENT_DUMP;
	return writer;
}

static void add_folder(struct leftovers *leftovers, struct suspect *suspect, const char *path)
{
	for (char **folder = suspect->folders; folder < suspect->folders + MAX_FOLDERS; folder++) {
		if (!*folder) {
			*folder = strdup(path);
			inotify_add_watch(leftovers->inotify, path, IN_CREATE | IN_ONLYDIR);
		}
		if (!*folder || !strcmp(*folder, path))
			return;
	}
}

static struct path proc_link(int32_t pid, const char *name)
{
	struct path target = {0};
	(void)!readlink(path_format("/proc/%d/%s", pid, name).text, target.text,
			sizeof(target.text) - 1);
	return target;
}

static void clear_folders(struct leftovers *leftovers, struct suspect *suspect)
{
	/* A worker thread makes its log wherever the process is by then. */
	struct path current = suspect->is_node && !suspect->gone ? proc_link(suspect->key, "cwd")
								 : (struct path){0};
	if (*current.text == '/')
		add_folder(leftovers, suspect, current.text);
	for (size_t i = 0; i < MAX_FOLDERS && suspect->folders[i]; i++)
		remove_from_folder(judged_writer(suspect), suspect->folders[i], &suspect->is_node,
				   &suspect->dump);
}

static bool read_strings(int32_t pid, const char *name, struct text *strings)
{
	struct error *error CLEANUP(error_free) =
		read_file(path_format("/proc/%d/%s", pid, name).text, strings);
	return !error && strings->length;
}

/* Not for one whose parent has gone. The records lead to those. */
static bool is_descendant(int32_t pid)
{
	struct proc_stat stat;
	for (int i = 0; i < MAX_GENERATIONS && pid > 0 && proc_read_stat(pid, pid, &stat); i++) {
		pid = stat.parent;
		if (pid == getpid())
			return true;
	}
	return false;
}

/* A file is the user's if any look says so, as a program can overwrite its arguments. */
static struct suspect *look_at(struct leftovers *leftovers, int32_t pid)
{
	struct suspect *suspect = table_find(&leftovers->suspects, &pid);
	struct text arguments DEINIT(text_deinit) = {0}, environment DEINIT(text_deinit) = {0};
	struct proc_identity identity;
	uint64_t now = monotonic_now();
	if (!read_strings(pid, "cmdline", &arguments) ||
	    !read_strings(pid, "environ", &environment) || !proc_read_identity(pid, pid, &identity))
		return suspect;
	unsigned files = switches_judge(leftovers->switches, &arguments, &environment);
	/* Setting a process's title, as npm does, can overwrite its environment too. But a process
	 * that has started since the last look only has the same pid. */
	if (!files && suspect && suspect->seen &&
	    identity.started <= monotonic_to_wall(suspect->seen))
		return suspect;
	if (!(suspect = add_suspect(leftovers, pid, now)))
		return NULL;
	suspect->writer = (struct file_writer){
		identity.inner_pid ? identity.inner_pid : pid, identity.started,
		suspect->seen ? suspect->writer.files & files : files, identity.user,
		identity.inner_pid != 0};
	suspect->seen = now;
	suspect->gone = 0;
	suspect->is_node |= starts_with(base_name(proc_link(pid, "exe").text), "node");
	return suspect;
}

static void on_new_file(struct leftovers *leftovers, const char *name)
{
	int pid = runtime_file_pid(name);
	if (!pid)
		return;
	pthread_mutex_lock(&leftovers->lock);
	struct suspect *suspect = table_find(&leftovers->suspects, &pid) || is_descendant(pid)
					  ? look_at(leftovers, pid)
					  : NULL;
	if (suspect && suspect->writer.files)
		clear_folders(leftovers, suspect);
	pthread_mutex_unlock(&leftovers->lock);
}

static void *watch_folders(void *context)
{
	struct leftovers *leftovers = context;
	struct pollfd waits[] = {{leftovers->inotify, POLLIN, 0}, {leftovers->stop, POLLIN, 0}};
	while (TEMP_FAILURE_RETRY(poll(waits, ARRAY_LENGTH(waits), -1)) > 0) {
		_Alignas(struct inotify_event) char events[4096];
		ssize_t length = waits[0].revents ? read(waits[0].fd, events, sizeof(events)) : 0;
		for (ssize_t at = 0; at < length;) {
			const struct inotify_event *event = (struct inotify_event *)(events + at);
			if (event->len)
				on_new_file(leftovers, event->name);
			at += (ssize_t)(sizeof(*event) + event->len);
		}
		if (waits[1].revents && length < (ssize_t)sizeof(events) / 2)
			break;
	}
	return NULL;
}

/* Without inotify the records still lead to the files, only later. */
struct error *leftovers_create(const struct switches *switches, bool sees_only_command,
			       struct leftovers **result)
{
	struct leftovers *leftovers = *result = malloc(sizeof(*leftovers));
	TRY_ALLOC(leftovers);
	*leftovers = (struct leftovers){.switches = switches,
					.sees_only_command = sees_only_command,
					.inotify = inotify_init1(IN_CLOEXEC),
					.stop = eventfd(0, EFD_CLOEXEC),
					.lock = PTHREAD_MUTEX_INITIALIZER,
					.suspects = TABLE_OF(struct suspect)};
	leftovers->has_thread = leftovers->stop >= 0 &&
				inotify_add_watch(leftovers->inotify, "/tmp", IN_CREATE) >= 0 &&
				!pthread_create(&leftovers->thread, NULL, watch_folders, leftovers);
	return NULL;
}

/* Each of these runtimes maps anonymous code or its jitdump. */
static struct error *follow_mapping(struct leftovers *leftovers, const struct record *record)
{
	bool is_dump = *record->text == '/' && starts_with(base_name(record->text), "jit-");
	if (record->map->from_scan || (!is_dump && !starts_with(record->text, "//anon")))
		return NULL;
	struct suspect *suspect = table_find(&leftovers->suspects, &record->pid);
	if (!suspect && !leftovers->sees_only_command && !is_descendant(record->pid))
		return NULL;
	if (!suspect || (is_dump && !suspect->seen))
		suspect = look_at(leftovers, record->pid);
	if (!suspect)
		TRY_ALLOC(suspect = add_suspect(leftovers, record->pid, record->time));
	if (record->time > suspect->mapped_code)
		suspect->mapped_code = record->time;
	if (is_dump && (suspect->writer.files & (NODE_DUMP | NODE_LOG))) {
		add_folder(leftovers, suspect, path_parent(record->text).text);
		clear_folders(leftovers, suspect);
	}
	return NULL;
}

/* A forked Python writes a map of its own, and may be gone at once. It has its parent's options. */
static struct error *follow_fork(struct leftovers *leftovers, const struct record *record)
{
	const struct suspect *parent = table_find(&leftovers->suspects, &record->parent.pid);
	struct file_writer inherited = parent ? judged_writer(parent) : (struct file_writer){0};
	if (!(inherited.files & PYTHON_MAP) || record->pid == record->parent.pid)
		return NULL;
	struct suspect *child = add_suspect(leftovers, record->pid, record->time);
	TRY_ALLOC(child);
	if (!child->seen) {
		child->writer.files = inherited.files;
		child->writer.user = inherited.user;
	}
	return NULL;
}

/* The new program may ask for a file that is there already, and so raise no event. */
static void follow_exec(struct leftovers *leftovers, const struct record *record)
{
	struct suspect *suspect = table_find(&leftovers->suspects, &record->pid);
	if (!suspect)
		return;
	if (record->time > suspect->executed)
		suspect->executed = record->time;
	look_at(leftovers, record->pid);
}

static void close_case(struct leftovers *leftovers, struct suspect *suspect)
{
	clear_folders(leftovers, suspect);
	remove_from_tmp(judged_writer(suspect));
	close_fd(&suspect->dump);
	for (size_t i = 0; i < MAX_FOLDERS; i++)
		free(suspect->folders[i]);
	int32_t pid = suspect->key;
	table_remove(&leftovers->suspects, &pid);
}

static void review(struct leftovers *leftovers, uint64_t horizon)
{
	uint64_t now = monotonic_now();
	if (now < leftovers->next_review)
		return;
	leftovers->next_review = now + SECOND;
	for (size_t i = leftovers->suspects.count; i--;) {
		struct suspect *suspect = table_at(&leftovers->suspects, i);
		if (!suspect->gone && !proc_is_running(suspect->key))
			suspect->gone = now;
		else if (suspect->gone && horizon > suspect->gone + TIME_TO_READ)
			close_case(leftovers, suspect);
	}
}

static struct error *follow_records(struct leftovers *leftovers, const struct record_batch *records)
{
	vector_for_each(record, &records->all) {
		if (record->type == RECORD_MAP && record->pid > 0)
			TRY(follow_mapping(leftovers, record));
	}
	vector_for_each(record, &records->all) {
		if (record->type == RECORD_FORK && record->pid > 0)
			TRY(follow_fork(leftovers, record));
	}
	/* A batch is not in time order, and a fork must be known before its exec. */
	vector_for_each(record, &records->all) {
		if (record->type == RECORD_EXEC)
			follow_exec(leftovers, record);
	}
	return NULL;
}

struct error *leftovers_follow(struct leftovers *leftovers, const struct record_batch *records)
{
	pthread_mutex_lock(&leftovers->lock);
	review(leftovers, leftovers->last_horizon);
	leftovers->last_horizon = records->horizon;
	struct error *error = follow_records(leftovers, records);
	pthread_mutex_unlock(&leftovers->lock);
	return error;
}

int leftovers_take_dump(void *context, int32_t pid)
{
	struct leftovers *leftovers = context;
	pthread_mutex_lock(&leftovers->lock);
	struct suspect *suspect = table_find(&leftovers->suspects, &pid);
	int fd = suspect ? take_fd(&suspect->dump) : -1;
	pthread_mutex_unlock(&leftovers->lock);
	return fd;
}

void leftovers_finish(struct leftovers *leftovers)
{
	if (!leftovers)
		return;
	if (leftovers->has_thread) {
		eventfd_write(leftovers->stop, 1);
		pthread_join(leftovers->thread, NULL);
	}
	while (leftovers->suspects.count)
		close_case(leftovers,
			   table_at(&leftovers->suspects, leftovers->suspects.count - 1));
	table_deinit(&leftovers->suspects);
	close_fd(&leftovers->inotify);
	close_fd(&leftovers->stop);
	free(leftovers);
}
