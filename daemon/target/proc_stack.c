#include "daemon/target/proc_stack.h"

#include <fcntl.h>

#include "lib/base/file.h"

static struct path thread_file(int pid, int tid, const char *name)
{
	return path_format("/proc/%d/task/%d/%s", pid, tid, name);
}

/* proc_pid_syscall prints "running", or a line of numbers that ends with the SP and the IP. */
bool proc_read_user_registers(int pid, int tid, uint64_t *ip, uint64_t *sp)
{
	struct text line DEINIT(text_deinit) = {0};
	error_free(read_file(thread_file(pid, tid, "syscall").text, &line));
	*ip = *sp = 0;
	for (const char *at = text_string(&line); (at = strchr(at, ' ')); at++) {
		*sp = *ip;
		*ip = strtoull(at, NULL, 16);
	}
	return *ip && *sp;
}

size_t proc_read_memory(int pid, int tid, uint64_t address, void *bytes, size_t size)
{
	int fd CLEANUP(close) = open(thread_file(pid, tid, "mem").text, O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? 0 : pread(fd, bytes, size, (off_t)address);
	return got < 0 ? 0 : (size_t)got;
}

void proc_read_kernel_stack(int pid, int tid, struct text *stack)
{
	error_free(read_file(thread_file(pid, tid, "stack").text, stack));
}

/* By the auxiliary vector, whose first type is small: a 64-bit one has a half that is zero. */
bool proc_is_32_bit(int pid, int tid)
{
	uint32_t first[2];
	int fd CLEANUP(close) = open(thread_file(pid, tid, "auxv").text, O_RDONLY | O_CLOEXEC);
	return fd >= 0 && read(fd, first, sizeof(first)) == sizeof(first) && first[0] && first[1];
}
