/*
 * daemon/probes/plan turns optime's patterns into a plan: the functions to time, and the sites
 * where their uprobes and kprobes go. It reads binaries, /proc and tracefs, and sets no probe.
 */
#ifndef OPLITE_DAEMON_PROBES_PLAN_PLAN_H
#define OPLITE_DAEMON_PROBES_PLAN_PLAN_H

#include "daemon/probes/plan/fetch.h"
#include "daemon/probes/plan/request.h"
#include "daemon/records/hit.h"
#include "lib/base/file.h"
#include "lib/store/model.h"
#include "lib/symbols/calls/function_info.h"

enum ending {
	ENDING_UNSEEN,
	ENDING_RETURN_PROBE,
	ENDING_INSTRUCTIONS,
	ENDING_CALL_SITE /* only of an open call: at the instruction after the one that made it */
};

struct planned_probe {
	struct probe row; /* `parent` is a probe's number */
	const struct call_arch *arch;
	uint64_t size;         /* of its code */
	bool is_refused;       /* by the kernel, so it gets no row */
	bool is_stepped;       /* the kernel single-steps its entry, a second trap */
	bool may_loop;         /* to its first instruction, which is no new call */
	bool may_be_cut_short; /* by a jump that cannot be followed */
	enum ending ending;
	struct signature signature;
	const struct probe_fetches *fetches; /* NULL unless values are wanted */
};

/* A call instruction or a tail call, for --callees. */
struct planned_call {
	uint32_t caller, callee;  /* probes */
	uint64_t address, length; /* of the instruction; see function_address */
	uint64_t distance;        /* from there to a direct call's target */
	uint64_t callee_address;
	const char *target_fetch; /* how a probe event reads the pointer; NULL if it cannot */
	bool is_tail_call, is_by_pointer, is_by_stub, is_in_cold_part;
	bool is_refused; /* by the kernel, so the callee has entry and return probes instead */
};

enum site_exit {
	SITE_STAYS,
	SITE_RETURNS,
	SITE_JUMPS_AWAY
};

/* One instruction has one site, however many roles it has, apart from a return probe. */
struct site {
	struct site_key {
		uint64_t location; /* an offset in the file, or a kernel address */
		int32_t fd;        /* of the file; -1 in the kernel */
		uint32_t is_return_probe;
	} key;
	const struct call_arch *arch;
	/* The probes that begin here, or that this is the return probe of. */
	uint32_t function, line;
	uint32_t call, ended_call; /* the planned call that is made here, and that returns here */
	enum site_exit exit;
};

/* A tail call: the probed function can jump to the function at this address. */
struct plan_jump {
	struct jump_key {
		uint64_t from, to; /* a probe's number, and an address */
	} key;
};

struct probed_file {
	int fd;
	const char *path;
	struct stat status;
	bool is_leased, was_at_path;
};

/* An instruction's first four bytes: all of it on arm64, and its prefixes and opcode on x86. */
typedef uint32_t opcode;

static inline opcode opcode_of(struct cursor code)
{
	return cursor_u32(&code);
}

/* ftrace lists a function under just one of its aliases. */
struct kernel_name {
	const char *name, *module;
	uint64_t location;
};

/* The functions in which an expression cannot be used, and the reason for the first. */
struct misfit {
	size_t count;
	const char *reason;
};

/* Probes, calls and sites are numbered from 1. */
struct plan {
	const struct probe_request *request;
	struct pool strings;
	VECTOR(struct planned_probe) probes;
	VECTOR(struct planned_call) calls;
	struct table sites, jumps;
	struct table refused_opcodes; /* of native code; see refusals.h */
	struct probe syscall;         /* what the rows of all system calls have in common */
	VECTOR(struct planned_probe) typed_syscalls; /* by number, if values are wanted */
	VECTOR(struct probe_fetches *) fetches;
	struct misfit misfits[MAX_EXPRESSIONS][2]; /* the second of those that lack the parameter */
	uint64_t kernel_trampoline; /* the return address that kretprobes substitute */
	size_t kernel_functions;
	const char *no_ftrace; /* why the function tracer cannot be used; NULL if it can */
	bool uses_ftrace;      /* for all kernel functions, in place of kprobes */
	VECTOR(struct kernel_name) kernel_names; /* if so, all of their names */
	VECTOR(struct probed_file) files;
	string_list notes;   /* each way in which the result falls short of what was asked */
	string_list caveats; /* why calls may have gone unseen; the pipeline reads them last */
};

void plan_init(struct plan *plan, const struct probe_request *request);
void plan_deinit(struct plan *plan);
/* Empties it, but for the refused opcodes. */
void plan_restart(struct plan *plan);
/* Whether a uprobe can go on the instruction, by the CPU's rules and by what the kernel has said.
 */
bool plan_can_probe(const struct plan *plan, const struct call_arch *arch, struct cursor code);
/* Finds or adds it. The pointer lasts until the next call. */
struct error *plan_site(struct plan *plan, struct site_key key, const struct call_arch *arch,
			struct site **site);
struct error *plan_note(struct plan *plan, const char *format, ...) PRINTF_LIKE(2, 3);
/* Adds it once. */
struct error *plan_add_caveat(struct plan *plan, const char *format, ...) PRINTF_LIKE(2, 3);
enum hit_kind site_hit_kind(const struct site *site);

static inline struct planned_probe *plan_probe(const struct plan *plan, uint32_t number)
{
	return &plan->probes.items[number - 1];
}

static inline struct planned_call *plan_call(const struct plan *plan, uint32_t number)
{
	return &plan->calls.items[number - 1];
}

/* A hit brings a pointer's target in place of the return address, unless it needs that. */
static inline const char *site_target_fetch(const struct plan *plan, const struct site *site)
{
	return site->call && !site->function && !site->exit
		       ? plan_call(plan, site->call)->target_fetch
		       : NULL;
}

static inline const char *probe_label(const struct probe *probe)
{
	return probe->demangled ? probe->demangled : probe->name;
}

#endif
