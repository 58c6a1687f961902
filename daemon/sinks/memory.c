#include "daemon/sinks/memory.h"

#include <inttypes.h>
#include <sys/random.h>
#include <sys/sysmacros.h>

#include "daemon/sinks/line_budget.h"
#include "lib/base/md5.h"
#include "lib/store/memory_labels.h"
#include "lib/symbols/elf/demangle.h"

enum {
	LINES_PER_PAGE = 4096 / CACHE_LINE_SIZE
};

struct known_name {
	const char *key;   /* as data_names gives it */
	const char *value; /* in the pipeline's strings; NULL if the label has no room for it */
};

struct memory {
	struct sink sink;
	struct data_names names;
	struct table known_names;
	uint64_t names_generation;
	struct line_budget lines;
	const char *offsets[CACHE_LINE_SIZE];
	int_list latency_events;
	uint64_t secret[2];
};

static void print_name(const struct data_place *place, struct text *text)
{
	/* A copy relocation has its library's version, as in stdout@GLIBC_2.2.5. */
	struct path bare = path_format(
		"%.*s", (int)(place->is_variable ? strcspn(place->name, "@") : strlen(place->name)),
		place->name);
	if (!place->is_variable || !demangle(bare.text, text))
		text_add(text, "%s", bare.text);
	if (place->module)
		text_add(text, " [%s]", place->module);
}

/* The variable of a contended line is named even past the limit, as those lines are bounded too. */
static struct error *find_data_value(struct memory *memory, const struct data_place *place,
				     bool must_name, const char **value)
{
	const struct sink_context *context = &memory->sink.context;
	if (memory->names_generation != memory->names.generation)
		table_clear(&memory->known_names);
	memory->names_generation = memory->names.generation;
	bool is_new;
	struct known_name *known = table_upsert(&memory->known_names, &place->name, &is_new);
	TRY_ALLOC(known);
	if (is_new || (must_name && !known->value)) {
		struct text name DEINIT(text_deinit) = {0};
		print_name(place, &name);
		TRY(text_check(&name));
		/* Those in brackets are few, and hold most of the samples. */
		bool is_admitted = must_name || (!place->is_variable && *place->name == '[' &&
						 !strchr(place->name, ':'));
		struct label label = {.key = DATA_LABEL, .value = text_string(&name)};
		TRY(aggregator_admit_value(context->aggregator, label,
					   is_admitted ? UINT32_MAX : MAX_LABEL_VALUES,
					   &is_admitted));
		if (is_admitted)
			TRY_ALLOC(known->value = pool_intern(context->strings, label.value));
	}
	*value = known->value ? known->value : OTHER_LABEL_VALUE;
	return NULL;
}

static struct line_key line_of(const struct data_place *place, int32_t pid)
{
	struct line_key key = {.owner = place->owner, .line = place->position / CACHE_LINE_SIZE};
	if (place->owner == OWNER_PROCESS)
		key.inode = (uint32_t)pid;
	if (place->owner == OWNER_BACKING) {
		key.device = place->backing->device;
		key.inode = place->backing->inode;
	}
	return key;
}

/* NULL if out of memory. */
static const char *print_line(const struct memory *memory, const struct data_place *place,
			      const struct line_key *key)
{
	struct pool *strings = memory->sink.context.strings;
	uint64_t start = key->line * CACHE_LINE_SIZE;
	if (place->owner == OWNER_PROCESS)
		return pool_format(strings, "0x%" PRIx64 "@%" PRIu64, start, key->inode);
	if (place->owner == OWNER_BACKING)
		return pool_format(strings, "0x%" PRIx64 "@file:%u:%u:%" PRIu64, start,
				   major(key->device), minor(key->device), key->inode);
	if (place->owner == OWNER_KERNEL_IMAGE)
		return pool_format(strings, "0x%" PRIx64 "@kernel", start);
	/* The address would give away KASLR, so its page is hashed, as printk does with %p. */
	uint64_t salted[] = {memory->secret[0], memory->secret[1], key->line / LINES_PER_PAGE};
	return pool_format(strings, "0x%03" PRIx64 "@kernel:%.12s",
			   key->line % LINES_PER_PAGE * CACHE_LINE_SIZE,
			   md5_of(salted, sizeof(salted)).text);
}

static struct error *add_label(const struct memory *memory, const char *key, const char *value,
			       uint32_t *labels)
{
	return value ? aggregator_bounded_label(memory->sink.context.aggregator, key, value, labels)
		     : NULL;
}

static struct error *label_line(struct memory *memory, const struct data_place *place,
				struct kept_line *line, uint32_t *labels)
{
	if (!line)
		return add_label(memory, CACHELINE_LABEL, OTHER_LABEL_VALUE, labels);
	if (!line->label)
		TRY_ALLOC(line->label = print_line(memory, place, &line->key));
	unsigned offset = place->position % CACHE_LINE_SIZE;
	if (!memory->offsets[offset])
		TRY_ALLOC(memory->offsets[offset] =
				  pool_format(memory->sink.context.strings, "0x%02x", offset));
	TRY(add_label(memory, CACHELINE_LABEL, line->label, labels));
	return add_label(memory, OFFSET_LABEL, memory->offsets[offset], labels);
}

/* Nearly every fault is on a page of its own, so faults get no line. */
static struct error *label_address(struct memory *memory, const struct record *record,
				   const struct process *process, uint32_t *labels)
{
	const struct data_access *access = &record->sample.access;
	struct data_place place;
	TRY(data_names_find(&memory->names, process, record, memory->sink.context.ahead, &place));
	bool has_line = access->kind == ACCESS_HARDWARE;
	bool is_contended = data_access_is_contended(access);
	struct kept_line *line = NULL;
	struct line_key key = line_of(&place, process->pid);
	if (has_line)
		TRY(line_budget_admit(&memory->lines, &key, is_contended, &line));
	const char *data;
	TRY(find_data_value(memory, &place, line && is_contended, &data));
	TRY(add_label(memory, DATA_LABEL, data, labels));
	return has_line ? label_line(memory, &place, line, labels) : NULL;
}

/* The keys with few values go first, where the tree of labels stores them once. */
static struct error *label_sample(struct sink *sink, const struct record *record,
				  const struct process *process, uint32_t *labels, uint64_t *weight)
{
	struct memory *memory = (struct memory *)sink;
	const struct data_access *access = &record->sample.access;
	if (int_list_contains(&memory->latency_events, (int)record->event))
		*weight = access->latency;
	if (access->kind == ACCESS_NONE)
		return NULL;
	TRY(add_label(memory, ACCESS_LABEL, data_access_operation(access), labels));
	TRY(add_label(memory, LEVEL_LABEL, data_access_level(access), labels));
	TRY(add_label(memory, SNOOP_LABEL, data_access_snoop(access), labels));
	TRY(add_label(memory, TLB_LABEL, data_access_tlb(access), labels));
	TRY(add_label(memory, LOCK_LABEL, access->is_locked ? "locked" : NULL, labels));
	/* A guest's addresses are of its own address spaces. */
	bool has_address = (access->address || access->kind == ACCESS_FAULT) &&
			   (record->sample.mode == MODE_USER || record->sample.mode == MODE_KERNEL);
	return has_address ? label_address(memory, record, process, labels) : NULL;
}

static struct error *take(struct sink *sink, const struct record *record, struct thread *thread)
{
	return thread ? NULL : data_names_apply(&((struct memory *)sink)->names, record);
}

static struct error *flush(struct sink *sink, uint64_t time)
{
	(void)time;
	return data_names_prune(&((struct memory *)sink)->names, sink->context.processes);
}

/* Within one file a line stays kept, so its count is exact from then on. */
static struct error *carry_over(struct sink *sink, struct compaction *compaction)
{
	struct memory *memory = (struct memory *)sink;
	data_names_forget_images(&memory->names);
	table_clear(&memory->known_names);
	memset(memory->offsets, 0, sizeof(memory->offsets));
	if (compaction->last_batch->point) {
		line_budget_deinit(&memory->lines);
		line_budget_init(&memory->lines);
	}
	for (size_t i = 0; i < memory->lines.kept.count; i++)
		((struct kept_line *)table_at(&memory->lines.kept, i))->label = NULL;
	return NULL;
}

static void deinit(struct sink *sink)
{
	struct memory *memory = (struct memory *)sink;
	data_names_deinit(&memory->names);
	table_deinit(&memory->known_names);
	line_budget_deinit(&memory->lines);
	vector_free(&memory->latency_events);
}

struct error *memory_add_sink(struct sinks *sinks, const struct kernel_sources *kernel,
			      const int_list *latency_events)
{
	static const struct sink_ops ops = {.take = take,
					    .flush = flush,
					    .carry_over = carry_over,
					    .deinit = deinit,
					    .label = label_sample};
	struct memory *memory = sinks_add(sinks, &ops, sizeof(*memory));
	TRY_ALLOC(memory);
	data_names_init(&memory->names, sinks->context.resolver->images, kernel);
	memory->known_names = TABLE_OF(struct known_name);
	line_budget_init(&memory->lines);
	vector_for_each(event, latency_events)
		TRY(vector_push(&memory->latency_events, *event));
	if (getrandom(memory->secret, sizeof(memory->secret), 0) != sizeof(memory->secret))
		return error_os(errno,
				"cannot get random bytes, with which to hide kernel addresses");
	return NULL;
}
