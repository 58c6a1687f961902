#include "report/export/gmon.h"

#include <math.h>
#include <sys/gmon_out.h>

#include "report/common/columns.h"

enum {
	BYTES_PER_BIN = 2, /* the finest that gprof can take */
	BINS_PER_RECORD = 512,
	FINEST_RATE = 1000,
	MOST_FRACTIONS = 1000000, /* a bin has 16 bits, so more would need many records */
	RECORD_SPAN = BYTES_PER_BIN * BINS_PER_RECORD
};

void gmon_deinit(struct gmon *gmon)
{
	vector_free(&gmon->homes);
	vector_free(&gmon->bins);
	vector_free(&gmon->arcs);
}

/* gprof gives a bin to the last function that starts in it, so an odd last byte moves down. */
static uint64_t bin_address(const struct gmon *gmon, const struct symbol *symbol, uint64_t address)
{
	bool is_last = symbol->size > 1 && address + 1 == symbol->address + symbol->size;
	address += gmon->base;
	return (address - is_last) & ~(uint64_t)(BYTES_PER_BIN - 1);
}

/*
 * How much of a name comes before the first suffix that makes gprof pass over it; 0 if none does.
 */
static size_t stem_length(const char *name)
{
	static const char *const suffixes[] = {".cold", ".part.", ".isra.", ".lto_priv.", ".llvm."};
	for (const char *dot = name; (dot = strchr(dot, '.')); dot++) {
		for (size_t i = 0; i < ARRAY_LENGTH(suffixes); i++) {
			if (starts_with(dot, suffixes[i]))
				return (size_t)(dot - name);
		}
	}
	return 0;
}

/* NULL unless exactly one function has the first `length` bytes of the name as its own. */
static const struct symtab_entry *find_only(const struct symtab *symbols, const char *name,
					    size_t length)
{
	const struct symtab_entry *found = NULL;
	vector_for_each(entry, &symbols->entries) {
		if (!entry->name || strncmp(entry->name, name, length) != 0 || entry->name[length])
			continue;
		if (found && found->start != entry->start)
			return NULL;
		found = entry;
	}
	return found;
}

/*
 * gprof takes a function to last until the next one whose name it accepts. So code with no name is
 * left out, and a clone moves to the function that it came from, or is left out too.
 */
static struct gmon_home find_home(const struct gmon *gmon, const struct symbol *symbol)
{
	if (!symbol->named)
		return (struct gmon_home){HOME_UNNAMED, 0};
	size_t stem = gmon->keeps_clones ? 0 : stem_length(symbol->name);
	if (!stem)
		return (struct gmon_home){HOME_OWN, symbol->address};
	const struct symtab_entry *origin =
		gmon->symbols ? find_only(gmon->symbols, symbol->name, stem) : NULL;
	const struct symtab_entry *clone =
		origin ? find_only(gmon->symbols, symbol->name, strlen(symbol->name)) : NULL;
	if (!clone)
		return (struct gmon_home){HOME_ORPHAN, 0};
	return (struct gmon_home){HOME_ORIGIN, symbol->address + (origin->start - clone->start)};
}

static struct error *find_homes(struct gmon *gmon, const struct call_graph *graph)
{
	TRY(vector_extend_to(&gmon->homes, graph->functions.count));
	for (uint32_t i = 0; i < graph->functions.count; i++) {
		const struct graph_function *function = graph_function_at(graph, i);
		if (function->key.image == gmon->image)
			gmon->homes.items[i] = find_home(
				gmon,
				&graph->selection->profile->symbols.items[function->key.symbol]);
	}
	return NULL;
}

static bool is_written(struct gmon_home home)
{
	return home.kind == HOME_OWN || home.kind == HOME_ORIGIN;
}

static int compare_bins(const void *left, const void *right)
{
	return COMPARE(((const struct gmon_bin *)left)->address,
		       ((const struct gmon_bin *)right)->address);
}

/*
 * gprof knows only counts, so samples that differ in weight are written as fractions of the mean
 * sample. It divides them by the histogram's rate.
 */
static uint32_t choose_rate(const struct report_column *column)
{
	uint32_t rate = column->is_uneven ? FINEST_RATE : 1;
	while (rate > 1 && column->total.count > MOST_FRACTIONS / rate)
		rate /= 10;
	return rate;
}

/* Turns the bins' weights into units. Rounding the running total keeps each function's sum true. */
static struct error *scale_bins(struct gmon *gmon, const struct report_column *column)
{
	double exact = 0;
	uint64_t written = 0;
	vector_for_each(bin, &gmon->bins) {
		exact += (double)bin->count *
			 (column->is_uneven ? gmon->rate / column->mean_weight : 1);
		if (exact > INT32_MAX)
			return error_new("there are more samples than gprof can count; choose "
					 "fewer with --from and --to");
		bin->count = (uint64_t)llround(exact) - written;
		written += bin->count;
	}
	return NULL;
}

static uint64_t amount_at(const struct call_graph *graph, const struct graph_location *location)
{
	const struct cell *cell = grouping_cells(&graph->locations, location);
	return graph->selection->columns.items[0].is_uneven ? cell->weight : cell->count;
}

static struct error *add_bins(struct gmon *gmon, const struct call_graph *graph)
{
	const struct profile *profile = graph->selection->profile;
	double *amounts CLEANUP(free) = calloc(graph->functions.count + 1, sizeof(*amounts));
	TRY_ALLOC(amounts);
	double total = 0;
	for (uint32_t i = 0; i < graph->locations.rows.count; i++) {
		const struct graph_location *location = graph_location_at(graph, i);
		struct gmon_home home = gmon->homes.items[location->key.function];
		uint64_t samples = grouping_cells(&graph->locations, location)->count;
		gmon->unnamed += home.kind == HOME_UNNAMED ? samples : 0;
		if (home.kind == HOME_ORPHAN && samples) {
			gmon->orphaned += samples;
			gmon->orphan = graph_function_at(graph, location->key.function)->key.symbol;
		}
		if (!is_written(home))
			continue;
		amounts[location->key.function] += (double)amount_at(graph, location);
		total += (double)amount_at(graph, location);
	}
	for (uint32_t i = 0; i < graph->locations.rows.count; i++) {
		const struct graph_location *location = graph_location_at(graph, i);
		uint64_t amount = amount_at(graph, location);
		double of_function = amounts[location->key.function];
		row_id symbol = graph_function_at(graph, location->key.function)->key.symbol;
		struct gmon_home home = gmon->homes.items[location->key.function];
		uint64_t address =
			bin_address(gmon, &profile->symbols.items[symbol],
				    home.kind == HOME_ORIGIN ? home.entry : location->key.address);
		if (amount && of_function > 0 && 100 * of_function >= gmon->threshold * total)
			TRY(vector_push(&gmon->bins, (struct gmon_bin){address, amount}));
	}
	vector_sort(&gmon->bins, compare_bins);
	gmon->rate = choose_rate(graph->selection->columns.items);
	return scale_bins(gmon, graph->selection->columns.items);
}

/* gprof shares a function's time among its callers by their calls, so these follow the weights. */
static uint64_t count_calls(const struct call_graph *graph, const struct graph_arc *arc,
			    uint64_t unit)
{
	if (graph_function_at(graph, arc->key.callee)->is_probed || !arc->samples)
		return graph_arc_calls(graph, arc);
	return cell_in_units((struct cell){.count = arc->samples, .weight = arc->weight}, unit);
}

struct error *gmon_fill(struct gmon *gmon, const struct call_graph *graph)
{
	gmon->rate = 1;
	TRY(find_homes(gmon, graph));
	uint64_t unit = 0;
	if (graph->locations.columns) {
		unit = counting_unit(graph->selection, graph->selection->columns.items);
		TRY(add_bins(gmon, graph));
	}
	for (size_t i = 0; i < graph->arcs.rows.count; i++) {
		const struct graph_arc *arc = table_at(&graph->arcs.rows, i);
		const struct location_key *site = &graph_location_at(graph, arc->key.location)->key;
		const struct graph_function *callee = graph_function_at(graph, arc->key.callee);
		uint64_t count = count_calls(graph, arc, unit);
		struct gmon_home from = gmon->homes.items[site->function],
				 to = gmon->homes.items[arc->key.callee];
		bool is_within = to.kind == HOME_ORIGIN && to.entry == from.entry;
		if (!is_written(from) || !is_written(to) || is_within || !count)
			continue;
		/* gprof adds up repeats of an arc; more than these would be a damaged profile's. */
		if (count >> 44)
			return error_new("the profile has an impossible number of calls");
		uint64_t address = from.kind == HOME_ORIGIN ? from.entry : site->address;
		*(callee->is_probed ? &gmon->has_true_counts : &gmon->has_sample_counts) = true;
		TRY(vector_push(&gmon->arcs, (struct gmon_arc){gmon->base + address,
							       gmon->base + to.entry, count}));
	}
	return NULL;
}

static void put_number(const struct gmon *gmon, uint64_t value, int size, FILE *out)
{
	for (int i = 0; i < size; i++)
		fputc((int)(value >> 8 * (gmon->is_big_endian ? size - 1 - i : i) & 0xff), out);
}

static void put_address(const struct gmon *gmon, uint64_t address, FILE *out)
{
	put_number(gmon, address, gmon->is_64_bit ? 8 : 4, out);
}

/* A bin has 16 bits, but gprof adds up records with the same bounds. */
static void write_histogram(const struct gmon *gmon, uint64_t start, uint64_t *counts, FILE *out)
{
	static const char unit[sizeof(((struct gmon_hist_hdr *)0)->dimen)] = "samples";
	for (bool has_more = true; has_more;) {
		fputc(GMON_TAG_TIME_HIST, out);
		put_address(gmon, start, out);
		put_address(gmon, start + RECORD_SPAN, out);
		put_number(gmon, BINS_PER_RECORD, 4, out);
		put_number(gmon, gmon->rate, 4, out);
		fwrite(unit, 1, sizeof(unit), out);
		fputc('1', out);
		has_more = false;
		for (size_t i = 0; i < BINS_PER_RECORD; i++) {
			uint64_t part = counts[i] < UINT16_MAX ? counts[i] : UINT16_MAX;
			put_number(gmon, part, 2, out);
			counts[i] -= part;
			has_more |= counts[i] != 0;
		}
	}
}

void gmon_write(const struct gmon *gmon, FILE *out)
{
	static const char spare[sizeof(((struct gmon_hdr *)0)->spare)];
	fputs(GMON_MAGIC, out);
	put_number(gmon, GMON_VERSION, 4, out);
	fwrite(spare, 1, sizeof(spare), out);
	/* Only the spans that have samples, so a large image makes no large file. */
	const struct gmon_bin *bins = gmon->bins.items;
	for (size_t i = 0; i < gmon->bins.count;) {
		uint64_t counts[BINS_PER_RECORD] = {0};
		uint64_t start = bins[i].address & ~(uint64_t)(RECORD_SPAN - 1);
		for (; i < gmon->bins.count && bins[i].address - start < RECORD_SPAN; i++)
			counts[(bins[i].address - start) / BYTES_PER_BIN] += bins[i].count;
		write_histogram(gmon, start, counts, out);
	}
	/* gprof prints no flat profile without one. */
	if (!gmon->bins.count)
		write_histogram(gmon, 0, (uint64_t[BINS_PER_RECORD]){0}, out);
	vector_for_each(arc, &gmon->arcs) {
		for (uint64_t left = arc->count, part; left; left -= part) {
			part = left < UINT32_MAX ? left : UINT32_MAX;
			fputc(GMON_TAG_CG_ARC, out);
			put_address(gmon, arc->from, out);
			put_address(gmon, arc->to, out);
			put_number(gmon, part, 4, out);
		}
	}
}
