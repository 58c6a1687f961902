/* The layouts are those of tools/perf/Documentation/perf.data-file-format.txt in Linux. */
#include "daemon/import/perf_header.h"

#include "daemon/records/branch_stack.h"
#include "lib/base/parse.h"

enum feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_CPUDESC = 8,
	FEATURE_CMDLINE = 11,
	FEATURE_EVENT_DESC = 12,
	FEATURE_GROUP_DESC = 17,
	FEATURE_SAMPLE_TIME = 21,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_CLOCK_DATA = 29,
	FEATURE_HYBRID_TOPOLOGY = 30,
};

enum {
	ID_BYTES = 20,
	ID_FIELD_BYTES = 24,
	MISC_ID_HAS_SIZE = 1 << 15,
	UPDATE_NAME = 2,
	MAX_EVENTS = 4096,
	MAX_CPUS = 16384
};

struct known_id {
	uint64_t key; /* the hash of the path */
	const char *path;
	struct build_id id;
};

void perf_header_init(struct perf_header *header)
{
	*header = (struct perf_header){.build_ids = TABLE_OF(struct known_id)};
}

void perf_header_deinit(struct perf_header *header)
{
	vector_for_each(event, &header->attrs)
		vector_free(&event->ids);
	vector_free(&header->attrs);
	vector_for_each(kind, &header->core_kinds)
		vector_free(&kind->cpus);
	vector_free(&header->core_kinds);
	table_deinit(&header->build_ids);
	text_deinit(&header->command_line);
	text_deinit(&header->target);
	text_deinit(&header->tracing_data);
	pool_deinit(&header->strings);
}

struct error *perf_header_add_attr(struct perf_header *header, struct cursor attr,
				   struct cursor ids)
{
	size_t size = cursor_left(&attr);
	if (size < PERF_ATTR_SIZE_VER0 || header->attrs.count == MAX_EVENTS)
		return error_new("its list of events is damaged");
	TRY(vector_extend_to(&header->attrs, header->attrs.count + 1));
	struct perf_attr *event = &header->attrs.items[header->attrs.count - 1];
	/* perf_event_attr grows at its end, so the file's may be shorter or longer than ours. */
	memcpy(&event->attr, attr.at, size < sizeof(event->attr) ? size : sizeof(event->attr));
	while (cursor_left(&ids) >= sizeof(uint64_t))
		TRY(vector_push(&event->ids, cursor_u64(&ids)));
	return NULL;
}

uint64_t perf_header_sample_fields(const struct perf_header *header)
{
	uint64_t fields = 0;
	vector_for_each(event, &header->attrs)
		fields |= perf_attr_is_dummy(event) ? 0 : event->attr.sample_type;
	return fields;
}

static uint64_t hash_path(const char *path)
{
	return hash_bytes(0, path, strlen(path));
}

struct error *perf_header_add_build_id(struct perf_header *header, struct cursor *entries)
{
	cursor_u32(entries);
	uint16_t misc = cursor_u16(entries);
	uint64_t size = cursor_u16(entries) - sizeof(struct perf_event_header);
	const void *bytes = cursor_bytes(entries, size);
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (!bytes || mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return NULL;
	struct cursor entry = cursor_over(bytes, size);
	cursor_u32(&entry); /* the machine's pid */
	const uint8_t *field = cursor_bytes(&entry, ID_FIELD_BYTES);
	const char *path = cursor_string(&entry);
	if (entry.failed)
		return NULL;
	size_t length = misc & MISC_ID_HAS_SIZE ? field[ID_BYTES] : ID_BYTES;
	/* Before perf 5.11 a shorter id was padded with zeros. */
	while (!(misc & MISC_ID_HAS_SIZE) && length && !memcmp(field + length - 4, "\0\0\0", 4))
		length -= 4;
	if (!length || length > ID_BYTES)
		return NULL;
	/* Given a vmlinux, perf lists the kernel under that file's path. */
	if (mode == PERF_RECORD_MISC_KERNEL && *path != '[' && !strstr(base_name(path), ".ko"))
		path = PERF_KERNEL_NAME;
	struct build_id id = build_id_from_bytes(field, length);
	bool added;
	struct known_id *known =
		table_upsert(&header->build_ids, &(uint64_t){hash_path(path)}, &added);
	TRY_ALLOC(known);
	known->id = added || !strcmp(known->id.text, id.text) ? id : (struct build_id){0};
	TRY_ALLOC(known->path = pool_intern(&header->strings, path));
	return NULL;
}

struct build_id perf_header_build_id(const struct perf_header *header, const char *path)
{
	const struct known_id *known = table_find(&header->build_ids, &(uint64_t){hash_path(path)});
	return known && same_text(known->path, path) ? known->id : (struct build_id){0};
}

/* A length, and that many bytes that end in NULs. */
static const char *take_string(struct cursor *body)
{
	uint32_t size = cursor_u32(body);
	const char *bytes = cursor_bytes(body, size);
	return bytes && memchr(bytes, '\0', size) ? bytes : "";
}

static struct error *keep(struct perf_header *header, const char *text, const char **kept)
{
	*kept = *text ? text : NULL;
	return pool_adopt(&header->strings, kept);
}

/* Only after "--" can the profiled command be told from perf's options without knowing them all. */
static struct error *read_command_line(struct perf_header *header, struct cursor body)
{
	bool in_target = false;
	for (uint32_t left = cursor_u32(&body); left && cursor_left(&body); left--) {
		const char *word = take_string(&body);
		struct text *texts[] = {&header->command_line, &header->target};
		for (int i = 0; i <= in_target; i++) {
			text_add(texts[i], "%s", texts[i]->length ? " " : "");
			text_add_shell_word(texts[i], word);
		}
		in_target |= !strcmp(word, "--");
	}
	TRY(text_check(&header->target));
	return text_check(&header->command_line);
}

static struct error *read_event_names(struct perf_header *header, struct cursor body)
{
	uint32_t count = cursor_u32(&body), attr_size = cursor_u32(&body);
	for (size_t i = 0; i < count && i < header->attrs.count; i++) {
		cursor_bytes(&body, attr_size);
		uint64_t ids = cursor_u32(&body);
		TRY(keep(header, take_string(&body), &header->attrs.items[i].name));
		cursor_bytes(&body, ids * sizeof(uint64_t));
	}
	return NULL;
}

static struct error *read_core_kinds(struct perf_header *header, struct cursor body)
{
	__auto_type kinds = &header->core_kinds;
	for (uint32_t left = cursor_u32(&body); left && kinds->count < PERF_MAX_CORE_KINDS;
	     left--) {
		const char *name = take_string(&body), *cpus = take_string(&body);
		if (!*name)
			break;
		TRY(vector_push(kinds, (struct perf_core_kind){0}));
		struct perf_core_kind *kind = &kinds->items[kinds->count - 1];
		TRY_ALLOC(kind->name = pool_intern(&header->strings, name));
		error_free(parse_number_list(cpus, 0, MAX_CPUS - 1, &kind->cpus));
	}
	return NULL;
}

uint64_t perf_header_branch_kinds(const struct perf_header *header)
{
	uint64_t kinds = 0;
	vector_for_each(event, &header->attrs)
		kinds |= perf_attr_branch_kinds(event);
	return kinds;
}

/* If any event of a group asks for them, all of its branch stacks have counters
 * (intel_pmu_lbr_save_brstack). */
static void share_branch_counters(struct perf_header *header, struct cursor groups)
{
	for (uint32_t left = cursor_u32(&groups); left && cursor_left(&groups); left--) {
		take_string(&groups);
		uint64_t first = cursor_u32(&groups), end = first + cursor_u32(&groups), shared = 0;
		for (uint64_t i = first; i < end && i < header->attrs.count; i++)
			shared |= header->attrs.items[i].attr.branch_sample_type & BRANCH_COUNTERS;
		for (uint64_t i = first; i < end && i < header->attrs.count; i++)
			header->attrs.items[i].attr.branch_sample_type |= shared;
	}
}

struct error *perf_header_update_event(struct perf_header *header, struct cursor body)
{
	uint64_t kind = cursor_u64(&body), wanted = cursor_u64(&body);
	if (kind != UPDATE_NAME)
		return NULL;
	vector_for_each(event, &header->attrs) {
		vector_for_each(id, &event->ids) {
			if (*id == wanted)
				return keep(header, cursor_string(&body), &event->name);
		}
	}
	return NULL;
}

struct error *perf_header_add_feature(struct perf_header *header, uint64_t feature,
				      struct cursor body)
{
	switch (feature) {
	case FEATURE_TRACING_DATA:
		if (cursor_left(&body))
			text_add_bytes(&header->tracing_data, (const char *)body.at,
				       cursor_left(&body));
		return text_check(&header->tracing_data);
	case FEATURE_BUILD_ID:
		while (cursor_left(&body))
			TRY(perf_header_add_build_id(header, &body));
		return NULL;
	case FEATURE_HOSTNAME:
		return keep(header, take_string(&body), &header->host);
	case FEATURE_OSRELEASE:
		return keep(header, take_string(&body), &header->release);
	case FEATURE_ARCH:
		return keep(header, take_string(&body), &header->architecture);
	case FEATURE_NRCPUS: {
		uint32_t present = cursor_u32(&body);
		header->cpus = present <= MAX_CPUS ? (int32_t)present : 0;
		return NULL;
	}
	case FEATURE_CPUDESC:
		return keep(header, take_string(&body), &header->cpu_model);
	case FEATURE_CMDLINE:
		return read_command_line(header, body);
	case FEATURE_EVENT_DESC:
		return read_event_names(header, body);
	case FEATURE_GROUP_DESC:
		share_branch_counters(header, body);
		return NULL;
	case FEATURE_SAMPLE_TIME:
		header->first_sample = cursor_u64(&body);
		header->last_sample = cursor_u64(&body);
		return NULL;
	case FEATURE_CLOCK_DATA:
		cursor_u64(&body); /* the version, and which clock */
		header->wall_time = cursor_u64(&body);
		header->clock_time = cursor_u64(&body);
		return NULL;
	case FEATURE_HYBRID_TOPOLOGY:
		return read_core_kinds(header, body);
	case FEATURE_DIR_FORMAT:
		return error_new("its samples are in other files; " PERF_JOIN_REMEDY);
	default:
		return NULL;
	}
}
