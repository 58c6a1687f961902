#include <sys/sysmacros.h>

#include "daemon/target/proc.h"
#include "daemon/target/scan.h"
#include "lib/base/file.h"

/* show_map_vma escapes only the newline, as \012. */
static void restore_newlines(char *path)
{
	for (char *at = path; (at = strstr(at, "\\012")); at++) {
		*at = '\n';
		memmove(at + 1, at + 4, strlen(at + 4) + 1);
	}
}

/* "55d0c1a00000-55d0c1a21000 r-xp 00002000 fe:00 1234   /usr/bin/cat" */
static struct error *add_mapping(char *line, struct record record, bool with_data,
				 struct record_batch *records)
{
	struct mapped_file map = {.from_scan = true};
	map.start = strtoull(line, &line, 16);
	uint64_t end = *line ? strtoull(line + 1, &line, 16) : 0;
	if (end <= map.start || strnlen(line, 6) < 6 || (line[3] != 'x' && !with_data))
		return NULL;
	record.type = line[3] == 'x' ? RECORD_MAP : RECORD_DATA_MAP;
	map.is_shared = line[4] == 's';
	map.size = end - map.start;
	map.offset = strtoull(line + 5, &line, 16);
	unsigned major = (unsigned)strtoul(line, &line, 16);
	unsigned minor = *line ? (unsigned)strtoul(line + 1, &line, 16) : 0;
	map.device = makedev(major, minor);
	map.inode = strtoull(line, &line, 10);
	line += strspn(line, " ");
	restore_newlines(line);
	return record_batch_add_map(records, record, &map, line);
}

static struct error *add_memory(struct record record, bool is_kernel_thread, bool with_data,
				struct record_batch *records)
{
	/* Through a thread that lives: a main thread that has exited shows no memory. */
	struct path folder = path_format("/proc/%d/task/%d", record.pid, record.tid);
	struct text maps DEINIT(text_deinit) = {0};
	struct path executable = {0};
	if (!is_kernel_thread) {
		struct error *unreadable CLEANUP(error_free) =
			read_file(path_format("%s/maps", folder.text).text, &maps);
		if (unreadable)
			maps.length = 0;
		if (readlink(path_format("%s/exe", folder.text).text, executable.text,
			     sizeof(executable.text) - 1) > 0)
			executable.text[length_without_deleted(executable.text)] = '\0';
	}
	struct record found = record;
	found.type = RECORD_FOUND_PROCESS;
	found.found.is_kernel_thread = is_kernel_thread;
	found.found.has_maps = maps.length > 0;
	TRY(record_batch_add(records, found, *executable.text ? executable.text : NULL));
	for (char *rest = maps.length ? maps.data : NULL, *line; (line = strsep(&rest, "\n"));)
		TRY(add_mapping(line, record, with_data, records));
	return NULL;
}

struct error *scan_process(int pid, uint64_t time, bool with_data, struct record_batch *records)
{
	int_list tids CLEANUP_VECTOR = {0};
	TRY(proc_list_threads(pid, &tids));
	bool has_memory = false;
	vector_for_each(tid, &tids) {
		struct proc_stat stat;
		if (!proc_read_stat(pid, *tid, &stat) || stat.is_zombie)
			continue;
		struct record record = {
			.type = RECORD_FOUND_THREAD, .time = time, .pid = pid, .tid = *tid};
		TRY(record_batch_add(records, record, stat.name));
		if (!has_memory && !stat.is_exiting) {
			TRY(add_memory(record, stat.is_kernel_thread, with_data, records));
			has_memory = true;
		}
	}
	return NULL;
}
