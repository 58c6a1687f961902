#include "libpfm-glue/branch_kinds.h"

#include "lib/base/parse.h"
#include "lib/base/text.h"

/* By bit, as the kernel's headers may be older than a recording. */
static const char *const names[] = {
	"u",        "k",         "hv",        "any",      "any_call", "any_ret", "ind_call",
	"abort_tx", "in_tx",     "no_tx",     "cond",     "stack",    "ind_jmp", "call",
	"no_flags", "no_cycles", "save_type", "hw_index", "priv",     "counter", NULL};

#define SELECTING_KINDS                                                                            \
	(PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN |    \
	 PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_ABORT_TX | PERF_SAMPLE_BRANCH_COND |     \
	 PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_IND_JUMP | PERF_SAMPLE_BRANCH_CALL)

uint64_t branch_kinds_or_any(uint64_t kinds)
{
	return kinds & SELECTING_KINDS ? kinds : kinds | PERF_SAMPLE_BRANCH_ANY;
}

struct error *branch_kinds_parse(const char *text, uint64_t *kinds)
{
	int_list bits CLEANUP_VECTOR = {0};
	TRY(parse_choices(text, names, "kind of branch", &bits));
	*kinds = 0;
	vector_for_each(bit, &bits)
		*kinds |= UINT64_C(1) << *bit;
	if (int_list_contains(&bits, ARRAY_LENGTH(names) - 2))
		return error_new("events' counts at each branch are not kept; leave out counter");
	*kinds = branch_kinds_or_any(*kinds);
	return NULL;
}

struct error *branch_kinds_name(uint64_t kinds, struct pool *strings, const char **text)
{
	struct text list DEINIT(text_deinit) = {0};
	for (unsigned bit = 0; names[bit]; bit++) {
		if (kinds >> bit & 1)
			text_add_item(&list, ",", names[bit]);
	}
	TRY(text_check(&list));
	*text = list.data;
	return pool_adopt(strings, text);
}
