#include "daemon/calls/call_choice.h"

#include "daemon/calls/call_text.h"
#include "daemon/calls/call_trace.h"
#include "daemon/calls/outliers.h"

static bool compare_number(const struct expression *expression, const struct fetched *value)
{
	bool is_negative = value->kind == VALUE_SIGNED && (int64_t)value->number < 0;
	int order = is_negative == expression->is_negative
			    ? COMPARE(value->number, expression->number)
			    : COMPARE(expression->is_negative, is_negative);
	const bool outcomes[] = {[IS_EQUAL] = order == 0,
				 [IS_UNEQUAL] = order != 0,
				 [IS_AT_MOST] = order <= 0,
				 [IS_AT_LEAST] = order >= 0,
				 [IS_LESS] = order<0, [IS_MORE] = order> 0,
				 [SHARES_BITS] = (value->number & expression->number) != 0};
	return outcomes[expression->comparison];
}

/* A comparison with a value that could not be read is false, whatever its sign. */
static bool compare(const struct expression *expression, const struct fetched *value,
		    bool *was_unread)
{
	if ((expression->string ? value->text_state : value->number_state) != FETCHED_KNOWN) {
		*was_unread = true;
		return false;
	}
	if (!expression->string)
		return compare_number(expression, value);
	bool is_equal = !value->is_cut && !strcmp(value->text, expression->string);
	return is_equal == (expression->comparison == IS_EQUAL);
}

/* A comparison is left out in a function that lacks its parameter. */
static bool meets_conditions(struct calls *calls, const struct probe_fetches *fetches,
			     const struct fetched *values)
{
	const struct expressions *all = &calls->options.plan->request->expressions;
	bool applies = false, holds = false, term_applies = false, term_holds = true,
	     was_unread = false;
	for (size_t i = 0; i < all->count; i++) {
		const struct expression *expression = &all->items[i];
		if (expression->use != USE_CONDITION)
			continue;
		if (fetches->expressions[i].source != FETCH_ABSENT) {
			applies = term_applies = true;
			term_holds = term_holds && compare(expression, &values[i], &was_unread);
		}
		if (expression->ends_term) {
			holds |= term_applies && term_holds;
			term_applies = false;
			term_holds = true;
		}
		if (!expression->ends_condition)
			continue;
		if (applies && !holds) {
			calls->unjudged += was_unread;
			return false;
		}
		applies = holds = was_unread = false;
	}
	return true;
}

static struct error *add_label(struct calls *calls, const char *key, const char *value,
			       uint32_t *labels)
{
	const struct sink_context *context = &calls->sink.context;
	TRY(pool_adopt(context->strings, &key));
	TRY(pool_adopt(context->strings, &value));
	return aggregator_label(context->aggregator, key, value, 0, labels);
}

static struct error *add_to_sum(struct calls *calls, uint32_t timing, size_t index,
				const struct fetched *value)
{
	bool is_added = value->number_state == FETCHED_ABSENT;
	if (value->number_state == FETCHED_KNOWN &&
	    (value->kind == VALUE_SIGNED || value->number <= INT64_MAX))
		TRY(call_aggregator_sum(&calls->aggregator, timing, (uint32_t)index,
					(int64_t)value->number, &is_added));
	calls->unsummed += !is_added;
	return NULL;
}

struct error *call_choose(struct calls *calls, int32_t tid, struct open_call *call,
			  const uint64_t *result)
{
	if (call->choice != CALL_UNDECIDED)
		return NULL;
	const struct probe_request *request = calls->options.plan->request;
	const struct expressions *all = &request->expressions;
	const struct probe_fetches *fetches =
		call_aggregator_probe(&calls->aggregator, call->probe)->fetches;
	/* A system call that has no name, or is a 32-bit one, has no known parameters. */
	static const struct probe_fetches none;
	fetches = fetches ? fetches : &none;
	struct fetched values[MAX_EXPRESSIONS];
	for (size_t i = 0; i < all->count; i++)
		values[i] =
			fetch_value(fetches, &fetches->expressions[i], call->values + 1, result);
	call->choice = CALL_DROPPED;
	if (fetches == &none && all->has_condition) {
		calls->unjudged++;
		return call_aggregator_drop(&calls->aggregator, call->probe);
	}
	if (!meets_conditions(calls, fetches, values))
		return call_aggregator_drop(&calls->aggregator, call->probe);
	call->choice = CALL_CHOSEN;
	const struct timing *row = call_aggregator_timing(&calls->aggregator, call->whole.timing);
	struct timing_key key = {row->probe, row->task, row->stack, row->cpu, row->is_tail_call, 0};
	for (size_t i = 0; i < all->count; i++) {
		if (all->items[i].use != USE_LABEL)
			continue;
		struct text text DEINIT(text_deinit) = {0};
		add_label_value(&values[i], &text);
		TRY(text_check(&text));
		TRY(add_label(calls, all->items[i].key, text_string(&text), &key.labels));
	}
	TRY(call_aggregator_find(&calls->aggregator, key, tid, &call->whole.timing));
	call_aggregator_timing(&calls->aggregator, call->whole.timing)->calls++;
	for (size_t i = 0; i < all->count; i++) {
		if (all->items[i].use == USE_SUM)
			TRY(add_to_sum(calls, call->whole.timing, i, &values[i]));
	}
	call->is_traced = keeps_outliers(calls) || call_trace_claim(calls);
	return NULL;
}

struct error *call_labels_move(struct calls *calls, struct compaction *compaction, uint32_t *labels)
{
	if (!*labels || *labels == PLACEHOLDER_LABELS)
		return NULL;
	const struct label *old = aggregator_label_at(&compaction->old, *labels);
	*labels = old->parent;
	TRY(call_labels_move(calls, compaction, labels));
	return add_label(calls, old->key, old->value, labels);
}

static struct error *add_note(struct calls *calls, const char *option, uint64_t count,
			      const char *noun, const char *reason)
{
	if (!count)
		return NULL;
	const char *note =
		pool_format(calls->sink.context.strings, "%s left out %s %s%s %s", option,
			    group_digits(count).text, noun, plural(count), reason);
	return row_batch_add_note(calls->sink.context.batch, note);
}

struct error *call_choice_add_notes(struct calls *calls)
{
	TRY(add_note(calls, "--if", calls->unjudged, "call", "in which a value could not be read"));
	return add_note(calls, "--sum", calls->unsummed, "value",
			"that could not be read, or would overflow the total");
}
