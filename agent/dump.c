#include "agent/dump.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "lib/base/cleanup.h"
#include "lib/base/clock.h"

#if defined(__x86_64__)
#define MACHINE EM_X86_64
#elif defined(__aarch64__)
#define MACHINE EM_AARCH64
#else
#define MACHINE EM_NONE
#endif

#define LONGEST_EVENT_DELAY SECOND

void bytes_add(struct bytes *bytes, const void *data, size_t size)
{
	if (bytes->failed || !size)
		return;
	if (size > bytes->capacity - bytes->size) {
		size_t capacity = 2 * (bytes->size + size);
		unsigned char *grown = realloc(bytes->data, capacity);
		bytes->failed = !grown;
		if (!grown)
			return;
		bytes->data = grown;
		bytes->capacity = capacity;
	}
	memcpy(bytes->data + bytes->size, data, size);
	bytes->size += size;
}

void bytes_deinit(struct bytes *bytes)
{
	free(bytes->data);
	*bytes = (struct bytes){0};
}

void dumped_code_deinit(struct dumped_code *code)
{
	bytes_deinit(&code->lines);
	bytes_deinit(&code->calls);
	bytes_deinit(&code->unwinding);
}

static bool write_all(int fd, const struct bytes *bytes)
{
	for (size_t done = 0; done < bytes->size;) {
		ssize_t length =
			TEMP_FAILURE_RETRY(write(fd, bytes->data + done, bytes->size - done));
		if (length <= 0)
			return false;
		done += (size_t)length;
	}
	return true;
}

static void close_file(struct dump *dump)
{
	if (dump->marker != MAP_FAILED)
		munmap(dump->marker, JITDUMP_HEADER_SIZE);
	dump->marker = MAP_FAILED;
	close_fd(&dump->fd);
}

bool dump_open(struct dump *dump, const char *path)
{
	*dump = (struct dump){.lock = PTHREAD_MUTEX_INITIALIZER,
			      .marker = MAP_FAILED,
			      .last_unload = monotonic_now()};
	/* One that is there is left from an earlier process with our pid, or is someone's link. */
	unlink(path);
	dump->fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	struct bytes header DEINIT(bytes_deinit) = {0};
	BYTES_ADD(&header, uint32_t, JITDUMP_MAGIC, 1, JITDUMP_HEADER_SIZE, MACHINE, 0,
		  (uint32_t)getpid());
	BYTES_ADD(&header, uint64_t, dump->last_unload, 0);
	if (dump->fd < 0 || header.failed || !write_all(dump->fd, &header)) {
		close_file(dump);
		return false;
	}
	/* The kernel's record of an executable mapping tells a profiler where the file is. */
	dump->marker =
		mmap(NULL, JITDUMP_HEADER_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump->fd, 0);
	return true;
}

static void add_header(struct bytes *records, enum jitdump_record kind, size_t size, uint64_t time)
{
	BYTES_ADD(records, uint32_t, kind, (uint32_t)(JITDUMP_RECORD_HEADER_SIZE + size));
	BYTES_ADD(records, uint64_t, time);
}

static void add_record(struct bytes *records, enum jitdump_record kind, const struct bytes *body,
		       uint64_t time)
{
	if (!body->size || body->failed)
		return;
	add_header(records, kind, body->size, time);
	bytes_add(records, body->data, body->size);
}

/*
 * HotSpot posts a load from a queue, when the code may have been running for some time. But it
 * posts the unload of whatever had that address first, so no other code has run there since then.
 */
static uint64_t load_time(const struct dump *dump)
{
	uint64_t now = monotonic_now();
	return now - dump->last_unload > LONGEST_EVENT_DELAY ? now - LONGEST_EVENT_DELAY
							     : dump->last_unload;
}

static bool write_code(struct dump *dump, const struct dumped_code *code)
{
	uint64_t time = load_time(dump), start = (uintptr_t)code->start;
	struct bytes records DEINIT(bytes_deinit) = {0};
	if (!code->calls.failed) {
		add_record(&records, JITDUMP_LINES, &code->lines, time);
		add_record(&records, JITDUMP_INLINED_CALLS, &code->calls, time);
	}
	add_record(&records, JITDUMP_UNWINDING, &code->unwinding, time);
	add_header(&records, JITDUMP_LOAD,
		   2 * sizeof(uint32_t) + 4 * sizeof(uint64_t) + strlen(code->name) + 1 +
			   code->size,
		   time);
	dump->loads++;
	BYTES_ADD(&records, uint32_t, (uint32_t)getpid(), (uint32_t)syscall(SYS_gettid));
	BYTES_ADD(&records, uint64_t, start, start, code->size, dump->loads);
	bytes_add_string(&records, code->name);
	bytes_add(&records, code->start, code->size);
	return records.failed || write_all(dump->fd, &records);
}

bool dump_add(struct dump *dump, const struct dumped_code *code)
{
	pthread_mutex_lock(&dump->lock);
	struct stat status;
	bool is_open = dump->fd >= 0 && !fstat(dump->fd, &status) && status.st_nlink &&
		       write_code(dump, code);
	if (!is_open)
		close_file(dump);
	pthread_mutex_unlock(&dump->lock);
	return is_open;
}

bool dump_move(struct dump *dump, uint64_t index, const void *from, const void *to, size_t size)
{
	struct bytes body DEINIT(bytes_deinit) = {0}, record DEINIT(bytes_deinit) = {0};
	BYTES_ADD(&body, uint32_t, (uint32_t)getpid(), (uint32_t)syscall(SYS_gettid));
	BYTES_ADD(&body, uint64_t, (uintptr_t)to, (uintptr_t)from, (uintptr_t)to, size, index);
	pthread_mutex_lock(&dump->lock);
	add_record(&record, JITDUMP_MOVE, &body, monotonic_now());
	bool is_open = dump->fd >= 0 && (record.failed || write_all(dump->fd, &record));
	if (!is_open)
		close_file(dump);
	pthread_mutex_unlock(&dump->lock);
	return is_open;
}

void dump_note_unload(struct dump *dump)
{
	pthread_mutex_lock(&dump->lock);
	dump->last_unload = monotonic_now();
	pthread_mutex_unlock(&dump->lock);
}
