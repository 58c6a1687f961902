#include "daemon/ftrace/buffers.h"

#include <fcntl.h>
#include <traceevent/kbuffer.h>

#include "daemon/records/trace_flags.h"
#include "lib/base/machine.h"

/* The kernel's struct trace_entry. */
struct common_fields {
	uint16_t type;
	uint8_t flags, preempt_count;
	int32_t pid;
};

struct error *ftrace_buffers_open(struct ftrace_buffers *buffers,
				  const struct ftrace_instance *instance)
{
	buffers->instance = instance;
	TRY_ALLOC(buffers->page = malloc((size_t)getpagesize()));
	TRY_ALLOC(buffers->parser =
			  kbuffer_alloc(KBUFFER_LSIZE_8, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
								 ? KBUFFER_ENDIAN_BIG
								 : KBUFFER_ENDIAN_LITTLE));
	int_list present CLEANUP_VECTOR = {0};
	TRY(cpu_list_read("present", &present));
	vector_for_each(cpu, &present)
		TRY(vector_push(&buffers->cpus, (struct ftrace_cpu){*cpu, -1, 0}));
	return NULL;
}

static struct error *parse_page(struct ftrace_buffers *buffers, int cpu, uint64_t *last_time)
{
	if (kbuffer_load_subbuffer(buffers->parser, buffers->page))
		return error_new("cannot parse ftrace's buffer of CPU %d", cpu);
	unsigned long long time;
	for (const char *data = kbuffer_read_event(buffers->parser, &time); data;
	     data = kbuffer_next_event(buffers->parser, &time)) {
		struct common_fields common;
		size_t size = (size_t)kbuffer_event_size(buffers->parser);
		if (size < sizeof(common))
			continue;
		memcpy(&common, data, sizeof(common));
		struct ftrace_event event = {.time = time,
					     .sequence = buffers->sequence++,
					     .cpu = cpu,
					     .tid = common.pid,
					     .type = common.type,
					     .interrupt = common.flags & INTERRUPT_FLAGS};
		size -= sizeof(common);
		memcpy(event.words, data + sizeof(common),
		       size < sizeof(event.words) ? size : sizeof(event.words));
		TRY(vector_push(&buffers->pending, event));
		*last_time = time;
	}
	return NULL;
}

static struct error *read_cpu(struct ftrace_buffers *buffers, struct ftrace_cpu *cpu,
			      uint64_t until)
{
	if (cpu->fd < 0)
		cpu->fd = openat(buffers->instance->folder,
				 path_format("per_cpu/cpu%d/trace_pipe_raw", cpu->cpu).text,
				 O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	for (uint64_t time = 0; time < until;) {
		ssize_t size =
			cpu->fd < 0 ? -1 : read(cpu->fd, buffers->page, (size_t)getpagesize());
		/* A CPU has no buffer until it first comes online. */
		if (!size || (size < 0 && (errno == EAGAIN || errno == ENODEV)))
			break;
		if (size > 0)
			TRY(parse_page(buffers, cpu->cpu, &time));
		else if (errno != EINTR)
			return error_os(errno, "cannot read ftrace's buffer of CPU %d", cpu->cpu);
	}
	return NULL;
}

static struct error *count_losses(const struct ftrace_buffers *buffers, struct ftrace_cpu *cpu,
				  struct record_batch *losses)
{
	static const char *const labels[] = {
		"\noverrun:", "\ncommit overrun:", "\ndropped events:"};
	char stats[512];
	struct path path =
		ftrace_path(buffers->instance, path_format("per_cpu/cpu%d/stats", cpu->cpu).text);
	if (read_small_file(path.text, stats, sizeof(stats)) < 0)
		return error_os(errno, "cannot read ftrace's losses on CPU %d", cpu->cpu);
	uint64_t before = cpu->lost;
	cpu->lost = 0;
	for (size_t i = 0; i < ARRAY_LENGTH(labels); i++) {
		const char *line = strstr(stats, labels[i]);
		cpu->lost += line ? strtoull(line + strlen(labels[i]), NULL, 10) : 0;
	}
	struct record loss = {.type = RECORD_LOSS,
			      .time = monotonic_now(),
			      .cpu = cpu->cpu,
			      .event = NO_EVENT,
			      .loss = {LOSS_OVERFLOW, cpu->lost - before}};
	return cpu->lost > before ? record_batch_add(losses, loss, NULL) : NULL;
}

static int compare_events(const void *left, const void *right)
{
	const struct ftrace_event *a = left, *b = right;
	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->sequence, b->sequence);
}

struct error *ftrace_buffers_read(struct ftrace_buffers *buffers, uint64_t until,
				  ftrace_visitor *visit, void *context, struct record_batch *losses)
{
	vector_for_each(cpu, &buffers->cpus) {
		size_t before = buffers->pending.count;
		TRY(read_cpu(buffers, cpu, until));
		if (buffers->pending.count > before)
			TRY(count_losses(buffers, cpu, losses));
	}
	vector_sort(&buffers->pending, compare_events);
	size_t kept = 0;
	vector_for_each(event, &buffers->pending) {
		if (event->time < until)
			TRY(visit(context, event));
		else
			buffers->pending.items[kept++] = *event;
	}
	buffers->pending.count = kept;
	return NULL;
}

void ftrace_buffers_close(struct ftrace_buffers *buffers)
{
	vector_for_each(cpu, &buffers->cpus)
		close_fd(&cpu->fd);
	vector_free(&buffers->cpus);
	vector_free(&buffers->pending);
	if (buffers->parser)
		kbuffer_free(TAKE(buffers->parser));
	free(TAKE(buffers->page));
}
