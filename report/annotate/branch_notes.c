#include "report/annotate/branch_notes.h"

#include <inttypes.h>

#include "lib/cli/cli.h"
#include "report/common/quality_warnings.h"
#include "report/select/branches.h"

enum {
	BRANCHES_PER_LINE = 3
};

struct site_on_line {
	const char *path;
	int32_t line;
	const struct branch_site *site;
};

void branch_notes_deinit(struct branch_notes *notes)
{
	vector_free(&notes->sites);
	vector_free(&notes->lines);
	pool_deinit(&notes->strings);
}

/* The oldest record of a sample ends no range, so a branch can have records and no rate. */
static void describe(const struct branch_site *site, struct text *text)
{
	const struct branch *sum = &site->sum;
	uint64_t known = sum->predicted + sum->mispredicted;
	if (site->reached)
		text_add(text, "taken %.1f%% of %" PRIu64,
			 100 * (double)site->taken / (double)site->reached, site->reached);
	else
		text_add(text, "taken %" PRIu64 " time%s", sum->count, plural(sum->count));
	if (known)
		text_add(text, ", mispredicted %.1f%% of %" PRIu64 " taken",
			 100 * (double)sum->mispredicted / (double)known, known);
}

/* Calls, returns and jumps that went as foreseen would only crowd the source. */
static bool is_notable(const struct branch_site *site)
{
	return site->sum.mispredicted || !site->reached || site->taken < site->reached;
}

static int compare_lines(const void *left, const void *right)
{
	const struct site_on_line *a = left, *b = right;
	int order = strcmp(a->path, b->path);
	order = order ? order : COMPARE(a->line, b->line);
	order = order ? order : COMPARE(b->site->sum.mispredicted, a->site->sum.mispredicted);
	order = order ? order : COMPARE(b->site->sum.count, a->site->sum.count);
	return order ? order : COMPARE(a->site, b->site);
}

static struct error *add_line(struct branch_notes *notes, const struct site_on_line *sites,
			      size_t count)
{
	struct text text DEINIT(text_deinit) = {0};
	for (size_t i = 0; i < count && i < BRANCHES_PER_LINE; i++) {
		text_add(&text, "%s", i ? "; " : "");
		describe(sites[i].site, &text);
	}
	if (count > BRANCHES_PER_LINE)
		text_add(&text, "; and %zu more", count - BRANCHES_PER_LINE);
	TRY(text_check(&text));
	struct line_note note = {sites->path, sites->line,
				 pool_format(&notes->strings, " /* branch %s */", text.data)};
	TRY_ALLOC(note.text);
	return vector_push(&notes->lines, note);
}

static struct error *make_lines(const struct profile *profile, struct branch_notes *notes)
{
	VECTOR(struct site_on_line) found CLEANUP_VECTOR = {0};
	vector_for_each(site, &notes->sites) {
		const struct frame *frame = &profile->frames.items[site->frame];
		if (frame->file && frame->line > 0 && is_notable(site))
			TRY(vector_push(
				&found,
				(struct site_on_line){profile->source_files.items[frame->file].path,
						      frame->line, site}));
	}
	vector_sort(&found, compare_lines);
	for (size_t first = 0, end = 0; first < found.count; first = end) {
		while (end < found.count && found.items[end].path == found.items[first].path &&
		       found.items[end].line == found.items[first].line)
			end++;
		TRY(add_line(notes, found.items + first, end - first));
	}
	return NULL;
}

struct error *branch_notes_make(const struct selection *selection, struct branch_notes *notes)
{
	const char *unfit = filter_unfit_for_branches(selection->options);
	if (unfit && profile_has_branches(selection->profile))
		cli_say("branches are not shown, as they cannot be chosen by %s", unfit);
	quality_warn_of_branches(selection);
	TRY(branch_sites_build(selection, &notes->sites));
	bool has_ranges = false;
	vector_for_each(site, &notes->sites)
		has_ranges |= site->reached != 0;
	if (notes->sites.count && !has_ranges)
		cli_say("how often a branch was not taken is known only if all kinds are recorded, as by " OPERF
			" --branches");
	return make_lines(selection->profile, notes);
}

/* Of x86 or arm64, from "ADDRESS:\t[BYTES\t]MNEMONIC OPERANDS". */
static bool is_conditional_branch(const char *text)
{
	static const char *const starts[] = {"j",   "bnd j", "loop", "b.",  "bc.",
					     "cbz", "cbnz",  "tbz",  "tbnz"};
	for (const char *field = text; (field = strchr(field, '\t'));) {
		field++;
		for (size_t i = 0; i < ARRAY_LENGTH(starts); i++) {
			if (starts_with(field, starts[i]))
				return !strstr(field, "jmp ");
		}
	}
	return false;
}

struct error *branch_note_of_instruction(struct branch_notes *notes, row_id symbol,
					 uint64_t address, const char *text, const char **note)
{
	struct branch_site site = branch_sites_find(&notes->sites, symbol, address);
	*note = NULL;
	if (!site.sum.count && !(site.reached && is_conditional_branch(text)))
		return NULL;
	struct text words DEINIT(text_deinit) = {0};
	describe(&site, &words);
	TRY(text_check(&words));
	TRY_ALLOC(*note = pool_format(&notes->strings, " /* %s */", words.data));
	return NULL;
}
