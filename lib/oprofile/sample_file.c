#include "lib/oprofile/sample_file.h"

#include <endian.h>
#include <math.h>

#include "lib/base/parse.h"

#define MAGIC "DAE\n"

enum {
	FORMAT_VERSION = 0x13,
	OLD_FORMAT_VERSION = 0x12,
	/* Of the table, at the header's end: its capacity, its use and zeroes. */
	DESCRIPTION_SIZE = 32,
	NODE_SIZE = 16
};

/* OProfile's command, and so not OPIMPORT. */
static const char their_importer[] = "opimport";

static uint32_t next_u32(struct cursor *cursor)
{
	return le32toh(cursor_u32(cursor));
}

static uint64_t next_u64(struct cursor *cursor)
{
	return le64toh(cursor_u64(cursor));
}

static struct error *check_version(uint32_t version)
{
	if (version == __builtin_bswap32(FORMAT_VERSION) ||
	    version == __builtin_bswap32(OLD_FORMAT_VERSION))
		return error_new("it is big-endian; convert it with OProfile's own %s",
				 their_importer);
	if (version != FORMAT_VERSION && version != OLD_FORMAT_VERSION)
		return error_new(
			"it has format 0x%x, and only 0x%x and OProfile 1.4's 0x%x are read",
			version, OLD_FORMAT_VERSION, FORMAT_VERSION);
	return NULL;
}

/*
 * The version does not give it, as fields came and went in steps of 8 bytes. Where a longer header
 * has the table's capacity, a shorter one has zeroes.
 */
static size_t header_size(const char header[static SAMPLE_HEADER_SIZE])
{
	size_t size = LONG_SAMPLE_HEADER_SIZE;
	while (size > SAMPLE_HEADER_SIZE &&
	       !memcmp(header + size - DESCRIPTION_SIZE, &(uint32_t){0}, sizeof(uint32_t)))
		size -= sizeof(uint64_t);
	return size;
}

uint64_t sample_file_used_size(const char header[static LONG_SAMPLE_HEADER_SIZE])
{
	size_t size = header_size(header);
	struct cursor in = cursor_over(header + size - DESCRIPTION_SIZE, DESCRIPTION_SIZE);
	next_u32(&in);
	return size + (uint64_t)next_u32(&in) * NODE_SIZE;
}

struct error *sample_file_parse(const void *data, size_t size, struct sample_file *file)
{
	size_t header = size < SAMPLE_HEADER_SIZE ? SAMPLE_HEADER_SIZE : header_size(data);
	if (size < header)
		return error_new("it is cut short: it has %zu bytes, less than a header", size);
	struct cursor in = cursor_over(data, size);
	if (memcmp(cursor_bytes(&in, strlen(MAGIC)), MAGIC, strlen(MAGIC)) != 0)
		return error_new("it does not start as a sample file does");
	TRY(check_version(next_u32(&in)));
	file->cpu_type = next_u32(&in);
	file->event_code = next_u32(&in);
	cursor_bytes(&in, 8); /* the unit mask and count, which the path has too */
	file->is_kernel = next_u32(&in);
	cursor_u32(&in);
	uint64_t speed = next_u64(&in);
	memcpy(&file->cpu_mhz, &speed, sizeof(speed));
	if (!isfinite(file->cpu_mhz) || file->cpu_mhz < 0)
		file->cpu_mhz = 0;
	file->modified = next_u64(&in);
	file->callee_is_kernel = next_u32(&in);
	/* Next come the starts of anonymous ranges, which the path has too. */
	in = cursor_over((const char *)data + header - DESCRIPTION_SIZE, DESCRIPTION_SIZE);
	uint32_t capacity = next_u32(&in), used = next_u32(&in);
	if (!used || used > capacity)
		return error_new("it is damaged: it uses %u of its %u entries", used, capacity);
	if (used > (size - header) / NODE_SIZE)
		return error_new("it is cut short: %zu bytes cannot hold its %u entries", size,
				 used);
	/* Node 0 ends the hash chains, and holds nothing. */
	file->nodes = cursor_over((const char *)data + header + NODE_SIZE,
				  (size_t)(used - 1) * NODE_SIZE);
	return NULL;
}

bool sample_file_next(struct sample_file *file, uint64_t *key, uint32_t *count)
{
	do {
		*key = next_u64(&file->nodes);
		*count = next_u32(&file->nodes);
		cursor_u32(&file->nodes);
	} while (!*count && !file->nodes.failed);
	return !file->nodes.failed;
}

static struct error *check_abi_line(const char *name, const char *value)
{
	static const struct {
		const char *name;
		uint64_t value;
	} ours[] = {
		{"little_endian", 1},
		{"sizeof_double", 8},
		{"sizeof_odb_key_t", 8},
		{"sizeof_odb_index_t", 4},
		{"sizeof_odb_value_t", 4},
		{"sizeof_odb_node_nr_t", 4},
		{"sizeof_odb_descr_t", 32},
		{"sizeof_odb_node_t", NODE_SIZE},
		{"sizeof_struct_opd_header", 72},
		{"offsetof_node_key", 0},
		{"offsetof_node_value", 8},
		{"offsetof_descr_size", 0},
		{"offsetof_descr_current_size", 4},
		{"offsetof_header_is_kernel", 24},
		{"offsetof_header_cpu_speed", 32},
		{"offsetof_header_mtime", 40},
		{"offsetof_header_cg_to_is_kernel", 48},
	};
	if (!strcmp(name, "sizeof_struct_opd_header") &&
	    (!strcmp(value, "80") || !strcmp(value, "88")))
		return NULL;
	for (size_t i = 0; i < ARRAY_LENGTH(ours); i++) {
		uint64_t number;
		if (!strcmp(name, ours[i].name) &&
		    (!parse_unsigned(value, &number) || number != ours[i].value))
			return error_new(
				"another kind of machine wrote it: its abi file has '%s %s', "
				"not %u; OProfile's own %s converts such files to the "
				"64-bit little-endian layout",
				name, value, (unsigned)ours[i].value, their_importer);
	}
	return NULL;
}

struct error *sample_abi_check(const char *text)
{
	for (const char *line = text; *line; line += strspn(line, "\n")) {
		size_t length = strcspn(line, "\n");
		char name[64], value[32];
		if (sscanf(path_format("%.*s", (int)length, line).text, "%63s %31s", name, value) ==
		    2)
			TRY(check_abi_line(name, value));
		line += length;
	}
	return NULL;
}
