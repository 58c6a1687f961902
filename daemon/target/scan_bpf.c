/* kallsyms lists BPF programs too, but without their sizes, and so could name the wrong one. */
#include <linux/bpf.h>
#include <sys/syscall.h>

#include "daemon/target/scan.h"

/* The kernel's BPF_MAX_SUBPROGS. */
enum {
	MAX_FUNCTIONS = 256
};

static int bpf(int command, union bpf_attr *attr)
{
	return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

static struct error *add_program(uint32_t id, uint64_t time, struct record_batch *records)
{
	union bpf_attr request;
	memset(&request, 0, sizeof(request));
	request.prog_id = id;
	int fd CLEANUP(close) = bpf(BPF_PROG_GET_FD_BY_ID, &request);
	uint64_t starts[MAX_FUNCTIONS] = {0};
	uint32_t sizes[MAX_FUNCTIONS] = {0};
	unsigned char tags[MAX_FUNCTIONS][BPF_TAG_SIZE] = {0};
	struct bpf_prog_info info = {
		.nr_jited_ksyms = MAX_FUNCTIONS,
		.jited_ksyms = (uintptr_t)starts,
		.nr_jited_func_lens = MAX_FUNCTIONS,
		.jited_func_lens = (uintptr_t)sizes,
		.nr_prog_tags = MAX_FUNCTIONS,
		.prog_tags = (uintptr_t)tags,
	};
	memset(&request, 0, sizeof(request));
	request.info.bpf_fd = (uint32_t)fd;
	request.info.info_len = sizeof(info);
	request.info.info = (uintptr_t)&info;
	if (fd < 0 || bpf(BPF_OBJ_GET_INFO_BY_FD, &request))
		return NULL;
	for (uint32_t i = 0; i < info.nr_jited_ksyms && i < MAX_FUNCTIONS && starts[i]; i++) {
		char name[128];
		snprintf(name, sizeof(name), "bpf_prog_%s%s%.*s",
			 build_id_from_bytes(tags[i], BPF_TAG_SIZE).text, *info.name ? "_" : "",
			 (int)sizeof(info.name), info.name);
		struct record record = {.type = RECORD_CODE_ADDED,
					.time = time,
					.code = {starts[i], sizes[i], true}};
		TRY(record_batch_add(records, record, name));
	}
	return NULL;
}

struct error *scan_bpf_programs(uint64_t time, struct record_batch *records)
{
	for (uint32_t id = 0;;) {
		union bpf_attr request;
		memset(&request, 0, sizeof(request));
		request.start_id = id;
		if (bpf(BPF_PROG_GET_NEXT_ID, &request))
			return NULL;
		id = request.next_id;
		TRY(add_program(id, time, records));
	}
}
