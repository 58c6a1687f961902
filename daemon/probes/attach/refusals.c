#include "daemon/probes/attach/refusals.h"

#include <sys/mman.h>

#include "daemon/probes/attach/attach.h"

/* An instruction, with room for the longest. */
struct specimen {
	opcode key;
	unsigned char code[16];
};

struct trial {
	struct plan *plan;
	struct probe_owner *owner;
	struct table specimens;
	int fd; /* of a file that holds their code, one after another */
};

enum {
	CODE_SIZE = sizeof((struct specimen){0}.code)
};

static void trial_deinit(struct trial *trial)
{
	table_deinit(&trial->specimens);
	close_fd(&trial->fd);
}

/* The kernel decodes for the process that maps the file, so only native code can be tried here. */
static struct error *collect_specimens(struct trial *trial)
{
	for (size_t i = 0; i < trial->plan->sites.count; i++) {
		const struct site *site = table_at(&trial->plan->sites, i);
		struct specimen found = {0};
		if (site->key.fd < 0 || site->arch != call_arch_native() ||
		    pread(site->key.fd, found.code, CODE_SIZE, (off_t)site->key.location) <= 0)
			continue;
		struct cursor code = cursor_over(found.code, CODE_SIZE);
		found.key = opcode_of(code);
		if (trial->plan->request->decoder->is_emulated(site->arch, code) ||
		    table_find(&trial->specimens, &found.key))
			continue;
		struct specimen *added = table_upsert(&trial->specimens, &found.key, NULL);
		TRY_ALLOC(added);
		*added = found;
	}
	return NULL;
}

/* Sets one event on a range of the specimens. */
static struct error *try_range(const struct trial *trial, size_t first, size_t end,
			       bool *is_refused)
{
	struct plan plan DEINIT(plan_deinit);
	struct probe_events probe_events DEINIT(probe_events_deinit) = {0};
	struct probe_request request = {0};
	plan_init(&plan, &request);
	for (size_t i = first; i < end; i++) {
		struct site *site;
		TRY(plan_site(&plan, (struct site_key){i * CODE_SIZE, trial->fd, false},
			      call_arch_native(), &site));
	}
	TRY(probes_define(&plan, trial->owner, &probe_events));
	struct perf_event_attr attr =
		probe_event_attr(&probe_events, HIT_USER_POINT, &(struct stack_options){0});
	int event CLEANUP(close) = perf_open(&attr, 0, -1, -1, 0);
	/* What arch_uprobe_analyze_insn gives on arm64, and on x86. */
	*is_refused =
		event < 0 && (errno == EINVAL || errno == KERNEL_ENOTSUPP || errno == ENOEXEC);
	return NULL;
}

/* By bisection, as closing an event takes the kernel tens of milliseconds. */
static struct error *search_range(const struct trial *trial, size_t first, size_t end)
{
	bool is_refused = false;
	error_free(try_range(trial, first, end, &is_refused));
	probe_owner_clear(trial->owner);
	if (!is_refused)
		return NULL;
	if (end - first == 1) {
		const struct specimen *specimen = table_at(&trial->specimens, first);
		TRY_ALLOC(table_upsert(&trial->plan->refused_opcodes, &specimen->key, NULL));
		return NULL;
	}
	size_t middle = first + (end - first) / 2;
	TRY(search_range(trial, first, middle));
	return search_range(trial, middle, end);
}

struct error *probes_find_refusals(struct plan *plan, struct probe_owner *owner)
{
	struct trial trial DEINIT(trial_deinit) = {plan, owner, TABLE_OF(struct specimen), -1};
	TRY(collect_specimens(&trial));
	size_t count = trial.specimens.count;
	trial.fd = count ? memfd_create("specimens", MFD_CLOEXEC) : -1;
	if (trial.fd < 0)
		return NULL;
	for (size_t i = 0; i < count; i++) {
		const struct specimen *specimen = table_at(&trial.specimens, i);
		TRY(write_fully(trial.fd, specimen->code, CODE_SIZE));
	}
	void *mapped =
		mmap(NULL, count * CODE_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE, trial.fd, 0);
	if (mapped == MAP_FAILED)
		return NULL;
	struct error *error = search_range(&trial, 0, count);
	munmap(mapped, count * CODE_SIZE);
	return error;
}
