#include "daemon/maps/data_space.h"

#include "lib/base/text.h"

enum {
	/* The least that mmap_base leaves free below the stack. */
	STACK_GAP = 128 << 20,
	LARGEST_GUARD = 64 << 10,
	/* Fewer are not worth a pass over every mapping. */
	SPARE_BACKINGS = 4096
};

struct process_space {
	int32_t key;
	address_space mappings;
	bool has_data_maps; /* a perf.data may have only those of code */
	uint64_t overflows; /* before its first mapping */
	/* See follow_stack. Each is the last of its kind, with the thread that made it. */
	struct made_range {
		uint64_t start, end;
		int32_t tid;
	} reserved, guarded;
};

void data_spaces_init(struct data_spaces *spaces)
{
	*spaces = (struct data_spaces){.by_pid = TABLE_OF(struct process_space),
				       .backings = TABLE_OF(struct backing)};
}

void data_spaces_deinit(struct data_spaces *spaces)
{
	for (size_t i = 0; i < spaces->by_pid.count; i++)
		vector_free(&((struct process_space *)table_at(&spaces->by_pid, i))->mappings);
	table_deinit(&spaces->by_pid);
	table_deinit(&spaces->backings);
	pool_deinit(&spaces->strings);
}

static struct error *number_backing(struct data_spaces *spaces, struct backing_key key,
				    uint32_t *number)
{
	TRY(pool_adopt(&spaces->strings, &key.name));
	const struct backing *backing = table_upsert(&spaces->backings, &key, NULL);
	TRY_ALLOC(backing);
	*number = table_index(&spaces->backings, backing) + 1;
	return NULL;
}

static struct path name_of(const char *path, bool is_shared)
{
	if (*path == '[')
		return path_format("%s", path);
	if (anonymous_label(path))
		return path_format("%s", is_shared ? "[shared]" : ANONYMOUS_DATA);
	const char *name = base_name(path);
	return path_format("%.*s", (int)length_without_deleted(name), name);
}

/*
 * A thread's stack is anonymous to the kernel. glibc and musl reserve it with PROT_NONE, open all
 * but a guard at its foot, and then start the thread.
 */
static void follow_stack(struct process_space *space, const struct record *record)
{
	const struct mapped_file *map = record->map;
	struct made_range made = {map->start, map->start + map->size, record->tid};
	const struct made_range *reserved = &space->reserved;
	if (map->is_inaccessible) {
		space->reserved = made;
	} else if (made.tid == reserved->tid && made.start > reserved->start &&
		   made.start < reserved->end && made.start - reserved->start <= LARGEST_GUARD) {
		/* It may have been merged with the mapping above. */
		made.end = made.end < reserved->end ? made.end : reserved->end;
		space->guarded = made;
	}
}

static struct error *add_thread_stack(struct data_spaces *spaces, const struct record *fork)
{
	struct process_space *space = table_find(&spaces->by_pid, &fork->pid);
	if (!space || !space->guarded.end || space->guarded.tid != fork->parent.tid)
		return NULL;
	struct mapping stack = {.start = space->guarded.start, .end = space->guarded.end};
	space->guarded = space->reserved = (struct made_range){0};
	TRY(number_backing(spaces, (struct backing_key){.name = STACK_DATA}, &stack.image));
	return address_space_add(&space->mappings, stack);
}

static struct error *add_mapping(struct data_spaces *spaces, const struct record *record)
{
	const struct mapped_file *map = record->map;
	struct path name = name_of(record->text, map->is_shared);
	struct backing_key key = {.name = name.text};
	if (map->is_shared) {
		key.device = map->device;
		key.inode = map->inode;
	}
	/* A record with a build id has no room for the inode. */
	if (map->is_shared && !backing_is_shared(&key))
		key.inode = (uint32_t)hash_bytes(0, record->text, strlen(record->text));
	struct mapping mapping = {
		.start = map->start, .end = map->start + map->size, .offset = map->offset};
	TRY(number_backing(spaces, key, &mapping.image));
	struct process_space *space = table_upsert(&spaces->by_pid, &record->pid, NULL);
	TRY_ALLOC(space);
	if (!space->mappings.count)
		space->overflows = spaces->overflows;
	space->has_data_maps |= record->type == RECORD_DATA_MAP;
	if (!strcmp(name.text, ANONYMOUS_DATA))
		follow_stack(space, record);
	return address_space_add(&space->mappings, mapping);
}

static void forget(struct data_spaces *spaces, int32_t pid)
{
	struct process_space *space = table_find(&spaces->by_pid, &pid);
	if (!space)
		return;
	vector_free(&space->mappings);
	table_remove(&spaces->by_pid, &pid);
}

static struct error *inherit(struct data_spaces *spaces, int32_t pid, int32_t parent_pid)
{
	forget(spaces, pid);
	if (!data_space_of(spaces, parent_pid))
		return NULL;
	struct process_space *child = table_upsert(&spaces->by_pid, &pid, NULL);
	TRY_ALLOC(child);
	const struct process_space *parent = table_find(&spaces->by_pid, &parent_pid);
	child->has_data_maps = parent->has_data_maps;
	child->overflows = parent->overflows;
	return address_space_copy(&parent->mappings, &child->mappings);
}

struct error *data_spaces_apply(struct data_spaces *spaces, const struct record *record)
{
	spaces->overflows += record->type == RECORD_LOSS && record->loss.cause == LOSS_OVERFLOW;
	if (record->type == RECORD_MAP || record->type == RECORD_DATA_MAP)
		return record->pid > 0 ? add_mapping(spaces, record) : NULL;
	if (record->type == RECORD_FORK)
		return record->pid == record->parent.pid
			       ? add_thread_stack(spaces, record)
			       : inherit(spaces, record->pid, record->parent.pid);
	if (record->type == RECORD_EXEC ||
	    (record->type == RECORD_FOUND_PROCESS && record->found.has_maps))
		forget(spaces, record->pid);
	return NULL;
}

static struct error *renumber_backings(struct data_spaces *spaces)
{
	struct data_spaces old DEINIT(data_spaces_deinit) = {.strings = spaces->strings,
							     .backings = spaces->backings};
	spaces->strings = (struct pool){0};
	spaces->backings = TABLE_OF(struct backing);
	for (size_t i = 0; i < spaces->by_pid.count; i++) {
		struct process_space *space = table_at(&spaces->by_pid, i);
		vector_for_each(mapping, &space->mappings)
			TRY(number_backing(spaces, *data_backing(&old, mapping), &mapping->image));
	}
	return NULL;
}

struct error *data_spaces_prune(struct data_spaces *spaces, const struct processes *processes)
{
	size_t mappings = 0;
	for (size_t i = spaces->by_pid.count; i--;) {
		const struct process_space *space = table_at(&spaces->by_pid, i);
		if (table_find(&processes->by_pid, &space->key))
			mappings += space->mappings.count;
		else
			forget(spaces, space->key);
	}
	return spaces->backings.count > 2 * mappings + SPARE_BACKINGS ? renumber_backings(spaces)
								      : NULL;
}

struct error *data_spaces_replace_files(struct data_spaces *spaces, int32_t pid, uint64_t start,
					uint64_t end)
{
	struct process_space *space = table_find(&spaces->by_pid, &pid);
	while (space && start < end) {
		size_t next = vector_count_up_to(&space->mappings, end, start);
		if (next == space->mappings.count || space->mappings.items[next].start >= end)
			break;
		struct mapping old = space->mappings.items[next];
		struct mapping part = {.start = old.start > start ? old.start : start,
				       .end = old.end < end ? old.end : end};
		start = part.end;
		if (!backing_is_file(data_backing(spaces, &old)))
			continue;
		const char *name =
			space->overflows == spaces->overflows ? REMAPPED_DATA : ANONYMOUS_DATA;
		TRY(number_backing(spaces, (struct backing_key){.name = name}, &part.image));
		TRY(address_space_add(&space->mappings, part));
	}
	return NULL;
}

/*
 * mmap, brk and the stack's growth all call perf_event_mmap, and mremap does not. It finds room
 * between the program and the stack, so an address outside those is a bad pointer.
 */
bool data_spaces_imply_remap(const struct data_spaces *spaces, int32_t pid, uint64_t address)
{
	const struct process_space *space = table_find(&spaces->by_pid, &pid);
	if (!space || !space->has_data_maps || space->overflows != spaces->overflows)
		return false;
	size_t below = vector_count_up_to(&space->mappings, start, address);
	return below && below < space->mappings.count;
}

const address_space *data_space_of(const struct data_spaces *spaces, int32_t pid)
{
	const struct process_space *space = table_find(&spaces->by_pid, &pid);
	return space ? &space->mappings : NULL;
}

/* A fault's sample is taken before expand_downwards makes room for it. */
const struct mapping *data_space_find(const struct data_spaces *spaces, const address_space *space,
				      uint64_t address)
{
	if (!space)
		return NULL;
	size_t below = vector_count_up_to(space, start, address);
	if (below && address < space->items[below - 1].end)
		return &space->items[below - 1];
	const struct mapping *above = below < space->count ? &space->items[below] : NULL;
	return above && above->start - address <= STACK_GAP &&
			       !strcmp(data_backing(spaces, above)->name, STACK_DATA)
		       ? above
		       : NULL;
}
