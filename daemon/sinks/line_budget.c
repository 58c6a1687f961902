#include "daemon/sinks/line_budget.h"

enum {
	CANDIDATES = 1 << 16,
	MAX_DOUBLINGS = 30
};

struct line_candidate {
	uint32_t tag, lead;
};

void line_budget_init(struct line_budget *budget)
{
	*budget = (struct line_budget){.kept = TABLE_OF(struct kept_line)};
}

void line_budget_deinit(struct line_budget *budget)
{
	table_deinit(&budget->kept);
	free(budget->plain.candidates);
	free(budget->contended.candidates);
}

/* Each slot holds a Boyer-Moore majority vote among the lines that hash to it. */
static bool has_earned_place(struct line_class *class, const struct line_key *key)
{
	uint64_t hash = hash_bytes(0, key, sizeof(*key));
	struct line_candidate *slot = &class->candidates[hash % CANDIDATES];
	uint32_t tag = (uint32_t)(hash >> 32);
	if (slot->lead && slot->tag != tag) {
		slot->lead--;
		return false;
	}
	slot->tag = tag;
	uint32_t doublings = (class->lines - FREE_LINES) / LINES_PER_DOUBLING;
	if (doublings > MAX_DOUBLINGS || ++slot->lead < UINT32_C(2) << doublings)
		return false;
	slot->lead = 0;
	return true;
}

struct error *line_budget_admit(struct line_budget *budget, const struct line_key *key,
				bool is_contended, struct kept_line **line)
{
	if ((*line = table_find(&budget->kept, key)))
		return NULL;
	struct line_class *class = is_contended ? &budget->contended : &budget->plain;
	if (class->lines >= FREE_LINES) {
		if (!class->candidates)
			TRY_ALLOC(class->candidates =
					  calloc(CANDIDATES, sizeof(*class->candidates)));
		if (!has_earned_place(class, key))
			return NULL;
	}
	class->lines++;
	TRY_ALLOC(*line = table_upsert(&budget->kept, key, NULL));
	return NULL;
}
