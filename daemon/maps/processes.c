#include "daemon/maps/processes.h"

#include "lib/base/text.h"

struct pid_entry {
	int32_t key;
	struct process *process;
};

void processes_init(struct processes *all, struct pool *strings)
{
	*all = (struct processes){strings, TABLE_OF(struct thread), TABLE_OF(struct pid_entry), 0};
}

static struct process *find_process(const struct processes *all, int32_t pid)
{
	const struct pid_entry *entry = table_find(&all->by_pid, &pid);
	return entry ? entry->process : NULL;
}

static void release_thread(struct processes *all, struct thread *thread)
{
	vector_free(&thread->sources);
	struct process *process = TAKE(thread->process);
	if (!process || --process->threads)
		return;
	if (find_process(all, process->pid) == process)
		table_remove(&all->by_pid, &process->pid);
	vector_free(&process->maps);
	free(process);
}

void processes_deinit(struct processes *all)
{
	for (size_t i = 0; i < all->threads.count; i++)
		release_thread(all, table_at(&all->threads, i));
	table_deinit(&all->threads);
	table_deinit(&all->by_pid);
}

/* Replaces whatever had this tid. With no process given, it also replaces whatever had this pid. */
static struct error *start_thread(struct processes *all, struct process *process, int32_t pid,
				  int32_t tid, struct thread **result)
{
	struct process *created CLEANUP(free) = process ? NULL : calloc(1, sizeof(*created));
	TRY_ALLOC(process || created);
	struct thread *thread = table_upsert(&all->threads, &tid, NULL);
	TRY_ALLOC(thread);
	if (!process) {
		struct pid_entry *entry = table_upsert(&all->by_pid, &pid, NULL);
		TRY_ALLOC(entry);
		process = entry->process = TAKE(created);
		*process = (struct process){.pid = pid, .kind = APP_UNKNOWN};
	}
	process->threads++;
	release_thread(all, thread);
	*thread = (struct thread){.key = tid,
				  .execs = process->execs,
				  .serial = ++all->last_serial,
				  .process = process};
	*result = thread;
	return NULL;
}

struct error *processes_get_thread(struct processes *all, int32_t pid, int32_t tid,
				   struct thread **thread)
{
	*thread = table_find(&all->threads, &tid);
	if (*thread && (*thread)->process && (*thread)->process->pid == pid)
		return NULL;
	const struct thread *leader = table_find(&all->threads, &pid);
	const char *name =
		leader && leader->process && leader->process->pid == pid ? leader->name : NULL;
	TRY(start_thread(all, find_process(all, pid), pid, tid, thread));
	(*thread)->name = name;
	return NULL;
}

static struct error *apply_fork(struct processes *all, const struct record *record)
{
	struct thread *thread;
	TRY(processes_get_thread(all, record->parent.pid, record->parent.tid, &thread));
	struct process *parent = thread->process;
	const char *name = thread->name;
	if (record->tid == record->parent.tid)
		return NULL;
	bool is_thread = record->pid == parent->pid;
	TRY(start_thread(all, is_thread ? parent : NULL, record->pid, record->tid, &thread));
	thread->name = name;
	if (is_thread)
		return NULL;
	struct process *child = thread->process;
	child->kind = parent->kind;
	child->executable = parent->executable;
	child->maps_changed = record->time;
	return address_space_copy(&parent->maps, &child->maps);
}

static void set_name(struct thread *thread, const char *name)
{
	if (thread->name != name)
		thread->task = 0;
	thread->name = name;
}

static void apply_exec(struct thread *thread, const char *name, uint64_t time)
{
	struct process *process = thread->process;
	process->maps.count = 0;
	process->maps_changed = time;
	process->name_before_exec = thread->name ? thread->name : "[unknown]";
	set_name(thread, name);
	/* Any thread can exec: de_thread gives it the leader's tid and kills the others. */
	thread->execs = ++process->execs;
	thread->exited = 0;
}

static void apply_found_process(struct thread *thread, const struct record *record,
				const char *path)
{
	struct process *process = thread->process;
	process->kind = record->found.is_kernel_thread ? APP_KERNEL_THREAD : APP_PROGRAM;
	if (path && path != process->executable) {
		process->executable = path;
		thread->task = 0;
	}
	if (record->found.has_maps) {
		process->maps.count = 0;
		process->name_before_exec = NULL;
	}
}

struct error *processes_apply(struct processes *all, const struct record *record)
{
	if (record->type == RECORD_FORK)
		return apply_fork(all, record);
	const char *text = record->text;
	TRY(pool_adopt(all->strings, &text));
	struct thread *thread;
	TRY(processes_get_thread(all, record->pid, record->tid, &thread));
	if (record->type == RECORD_EXIT) {
		thread->exited = record->time ? record->time : 1;
	} else if (record->type == RECORD_EXEC) {
		apply_exec(thread, text, record->time);
	} else if (record->type == RECORD_FOUND_PROCESS) {
		apply_found_process(thread, record, text);
	} else {
		set_name(thread, text);
	}
	return NULL;
}

struct error *processes_add_mapping(struct processes *all, const struct record *record,
				    struct mapping mapping, const char *path)
{
	struct thread *thread;
	TRY(processes_get_thread(all, record->pid, record->tid, &thread));
	struct process *process = thread->process;
	if (process->name_before_exec && path) {
		process->name_before_exec = NULL;
		thread->task = 0;
		process->executable = path;
		process->kind = APP_PROGRAM;
	} else if (loader_starts_program(process->executable, path, record->map->from_scan)) {
		thread->task = 0;
		process->executable = path;
	}
	if (!record->map->from_scan)
		process->maps_changed = record->time;
	return address_space_add(&process->maps, mapping);
}

void processes_forget_exited(struct processes *all, uint64_t before)
{
	for (size_t i = all->threads.count; i--;) {
		struct thread *thread = table_at(&all->threads, i);
		bool replaced = !thread->process || thread->execs != thread->process->execs;
		if (replaced || (thread->exited && thread->exited < before)) {
			int32_t tid = thread->key;
			release_thread(all, thread);
			table_remove(&all->threads, &tid);
		}
	}
}

void processes_for_each_image(const struct processes *all,
			      void (*visit)(void *context, uint32_t image), void *context)
{
	for (size_t i = 0; i < all->by_pid.count; i++) {
		const struct pid_entry *entry = table_at(&all->by_pid, i);
		vector_for_each(mapping, &entry->process->maps)
			visit(context, mapping->image);
	}
}

static struct error *carry_process(struct pool *strings, struct image_mover *images,
				   struct process *process)
{
	TRY(pool_adopt(strings, &process->executable));
	TRY(pool_adopt(strings, &process->name_before_exec));
	process->anonymous_images = 0;
	vector_for_each(mapping, &process->maps) {
		TRY(pool_adopt(strings, &mapping->label));
		if (mapping->label)
			mapping->image = 0;
		TRY(image_move(images, &mapping->image));
	}
	return NULL;
}

/* By way of the threads, as a process whose pid has been reused lingers only there. */
struct error *processes_carry_over(struct processes *all, struct image_mover *images)
{
	struct table moved DEINIT(table_deinit) = SET_OF(void *);
	for (size_t i = 0; i < all->threads.count; i++) {
		struct thread *thread = table_at(&all->threads, i);
		thread->task = 0;
		TRY(pool_adopt(all->strings, &thread->name));
		bool is_first;
		TRY_ALLOC(table_upsert(&moved, &thread->process, &is_first));
		if (is_first)
			TRY(carry_process(all->strings, images, thread->process));
	}
	return NULL;
}

struct error *thread_accepts_source(struct thread *thread, struct sample_source source,
				    bool *accepted)
{
	vector_for_each(known, &thread->sources) {
		if (known->event == source.event && known->cpu == source.cpu) {
			*accepted = known->origin == source.origin;
			return NULL;
		}
	}
	*accepted = true;
	return vector_push(&thread->sources, source);
}
