#include "daemon/probes/plan/planner.h"

#include <inttypes.h>

#include "daemon/probes/plan/advice.h"
#include "daemon/probes/plan/callees.h"
#include "daemon/probes/plan/locate.h"
#include "daemon/probes/plan/match.h"
#include "daemon/probes/plan/placement.h"
#include "lib/base/escape.h"
#include "lib/base/message.h"

enum {
	PREVIEWED = 8
};

static struct error *find_matches(struct plan *plan, struct scope *scope, struct table *matches)
{
	if (plan->request->functions.count)
		TRY(locate_target(scope));
	vector_for_each(text, &plan->request->functions) {
		struct pattern pattern;
		TRY(pattern_parse(&plan->strings, *text, &pattern));
		TRY(check_pattern_form(&pattern));
		TRY(match_pattern(scope, &pattern, matches, &plan->notes));
	}
	return NULL;
}

/*
 * Arming or disarming a kprobe patches kernel text and interrupts every CPU (text_poke_sync on
 * x86), so kernel functions have a lower limit.
 */
static struct error *check_number(const struct plan *plan, const struct table *matches,
				  bool in_kernel)
{
	uint64_t limit = request_limit(plan->request, in_kernel);
	struct text preview DEINIT(text_deinit) = {0};
	size_t count = 0;
	for (size_t i = 0; i < matches->count; i++) {
		const struct match *match = table_at(matches, i);
		if ((match->key.image->kind != IMAGE_FILE) == in_kernel && count++ < PREVIEWED)
			text_add_item(&preview, ", ", match->name);
	}
	if (count <= limit || (in_kernel && plan->uses_ftrace && !plan->request->max_functions))
		return NULL;
	struct message hint = message_format("; %s", or_empty(plan->no_ftrace));
	return error_new(
		"%s %s functions match (%s%s), and the limit is %s; narrow the pattern, which --list previews, or give --max-functions %zu%s",
		group_digits(count).text, in_kernel ? "kernel" : "user", text_string(&preview),
		count > PREVIEWED ? ", ..." : "", group_digits(limit).text, count,
		in_kernel && plan->no_ftrace ? hint.text : "");
}

static void choose_kernel_method(struct plan *plan, const struct table *matches)
{
	for (size_t i = 0; i < matches->count; i++)
		plan->kernel_functions +=
			((const struct match *)table_at(matches, i))->key.image->kind != IMAGE_FILE;
	plan->uses_ftrace = !plan->no_ftrace && plan->kernel_functions > MANY_KERNEL_FUNCTIONS;
}

static struct error *list_kernel_names(struct plan *plan, struct scope *scope,
				       struct scope_image *image, const struct table *matches)
{
	const struct symtab *symbols;
	TRY(scope_symbols(scope, image, &symbols));
	vector_for_each(entry, &symbols->entries) {
		struct match_key key = {image, symtab_entry_address(symbols, entry)};
		if (!table_find(matches, &key))
			continue;
		struct kernel_name name = {entry->name, image->module,
					   scope_place(scope, image, key.at)};
		TRY(pool_adopt(&plan->strings, &name.name));
		TRY(vector_push(&plan->kernel_names, name));
	}
	return NULL;
}

static struct error *place_all(struct plan *plan, struct scope *scope, const struct table *matches)
{
	vector_for_each(image, &scope->images) {
		match_list own CLEANUP_VECTOR = {0};
		for (size_t i = 0; i < matches->count; i++) {
			const struct match *match = table_at(matches, i);
			if (match->key.image == *image)
				TRY(vector_push(&own, *match));
		}
		if (own.count)
			TRY(place_probes(plan, scope, &own));
		if (own.count && plan->uses_ftrace && (*image)->kind != IMAGE_FILE)
			TRY(list_kernel_names(plan, scope, *image, matches));
	}
	return NULL;
}

struct error *plan_make(struct plan *plan, const struct target *target, struct finder *finder)
{
	struct scope scope DEINIT(scope_deinit) = {
		.target = target, .finder = finder, .strings = &plan->strings};
	struct table matches DEINIT(table_deinit) = NO_MATCHES;
	TRY(find_matches(plan, &scope, &matches));
	choose_kernel_method(plan, &matches);
	TRY(check_number(plan, &matches, true));
	TRY(check_number(plan, &matches, false));
	vector_for_each(entry, &scope.kallsyms.core.entries) {
		if (!strcmp(entry->name, "arch_rethook_trampoline") ||
		    !strcmp(entry->name + strspn(entry->name, "_"), "kretprobe_trampoline"))
			plan->kernel_trampoline = scope.kallsyms.text_start + entry->start;
	}
	TRY(place_all(plan, &scope, &matches));
	return plan->request->callee_depth ? plan_callees(plan, &scope, &matches) : NULL;
}

static const char *describe_method(const struct planned_probe *probe,
				   const struct traceable *traceable)
{
	if (probe->is_refused ||
	    (probe->row.in_kernel && !traceable_has(traceable, probe->row.name)))
		return "no";
	return probe->row.untimed ? "count" : "time";
}

struct error *plan_list(struct plan *plan, const struct target *target, struct finder *finder,
			FILE *out)
{
	struct scope scope DEINIT(scope_deinit) = {
		.target = target, .finder = finder, .strings = &plan->strings, .only_looks = true};
	struct table matches DEINIT(table_deinit) = NO_MATCHES;
	struct traceable traceable DEINIT(traceable_deinit) = {0};
	TRY(find_matches(plan, &scope, &matches));
	TRY(place_all(plan, &scope, &matches));
	if (scope.has_kernel)
		TRY(traceable_read(&traceable));
	fprintf(out, "%-6s %-18s %-24s %s\n", "can", "address", "image", "function");
	vector_for_each(probe, &plan->probes) {
		const struct probe *row = &probe->row;
		if (row->kind != PROBE_FUNCTION)
			continue;
		fprintf(out, "%-6s 0x%-16" PRIx64 " ", describe_method(probe, &traceable),
			row->address);
		size_t width = put_visible(out, row->image);
		fprintf(out, "%*s", width < 24 ? (int)(25 - width) : 1, "");
		put_visible(out, probe_label(row));
		if (row->file)
			put_visible(
				out,
				message_format("  %s:%d", base_name(row->file), row->line).text);
		if (row->untimed)
			fprintf(out, "  (%s)", row->untimed);
		else if (probe->may_be_cut_short)
			fputs("  (may end in a jump, where its time stops)", out);
		fputc('\n', out);
	}
	return NULL;
}
