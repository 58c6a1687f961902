#include "daemon/help/listing.h"

#include <inttypes.h>

#include "config.h"
#include "lib/base/machine.h"
#include "lib/tracefs/tracepoint.h"
#include "libpfm-glue/catalog.h"
#include "libpfm-glue/open/negotiate.h"

struct listing {
	const struct listing_options *options;
	FILE *out;
	struct catalog catalog;
	struct pmu_list pmus;
	struct perf_host host;
	size_t shown;
};

static void listing_deinit(struct listing *listing)
{
	catalog_deinit(&listing->catalog);
	pmu_list_deinit(&listing->pmus);
}

struct entry_facts {
	uint64_t min_period, default_mask;
	const char *obstacle; /* NULL if it opens */
};

static const struct catalog_mask *masks_of(const struct listing *listing,
					   const struct catalog_entry *entry)
{
	return entry->mask_count ? &listing->catalog.masks.items[entry->first_mask] : NULL;
}

static bool mentions(const char *text, const char *word)
{
	return text && strcasestr(text, word);
}

static bool matches(const struct listing *listing, const struct catalog_entry *entry)
{
	const char *word = listing->options->search;
	if (!word || mentions(entry->name, word) || mentions(entry->other_names, word))
		return true;
	const struct catalog_mask *masks = masks_of(listing, entry);
	for (size_t i = 0; i < entry->mask_count; i++) {
		if (mentions(masks[i].name, word) || mentions(masks[i].description, word))
			return true;
	}
	return mentions(entry->description, word);
}

static const char *find_obstacle(const struct listing *listing, struct event_spec event)
{
	/*
	 * A listed tracepoint always opens, so none is tried. Closing one takes tens of
	 * milliseconds, as perf_trace_event_unreg waits for an RCU grace period.
	 */
	if (!listing->options->for_this_machine || event.code.type == PERF_TYPE_TRACEPOINT)
		return NULL;
	event.precision = 0;
	int cause = event_fit(&listing->host, &event);
	if (!cause)
		return NULL;
	if (event_is_of_core(&listing->pmus, &event) && !listing->pmus.core_count)
		return event.is_cycles ? "no hardware counters; cpu-clock stands in"
				       : "no hardware counters";
	return cause == EACCES || cause == EPERM ? "it needs more privilege"
						 : "this CPU or kernel lacks it";
}

static struct entry_facts examine(const struct listing *listing, const struct catalog_entry *entry)
{
	if (entry->source == SOURCE_TRACEPOINT)
		return (struct entry_facts){.min_period = 1};
	struct event_list list DEINIT(event_list_deinit) = {0};
	struct error *error = event_list_parse(&list, entry->name, EVENT_COUNTING);
	bool has_default = !error;
	for (size_t i = 0; error && i < entry->mask_count; i++) {
		error_free(error);
		struct text masked DEINIT(text_deinit) = {0};
		text_add(&masked, "%s:%s", entry->name, masks_of(listing, entry)[i].name);
		error = event_list_parse(&list, text_string(&masked), EVENT_COUNTING);
	}
	error_free(error);
	if (!list.events.count)
		return (struct entry_facts){.obstacle = "it has no code on this CPU"};
	const struct event_spec *event = list.events.items;
	return (struct entry_facts){event->min_period, has_default ? event->unit_mask : UINT64_MAX,
				    find_obstacle(listing, *event)};
}

static void print_entry(const struct listing *listing, const struct catalog_entry *entry,
			struct entry_facts facts)
{
	FILE *out = listing->out;
	fprintf(out, "%s: (counter: all)\n\t%s", entry->name, entry->description);
	if (facts.min_period)
		fprintf(out, " (min count: %" PRIu64 ")", facts.min_period);
	fputc('\n', out);
	if (entry->other_names)
		fprintf(out, "\tAlso called %s\n", entry->other_names);
	if (facts.obstacle)
		fprintf(out, "\tCannot be opened here: %s\n", facts.obstacle);
	if (entry->mask_count && facts.default_mask == UINT64_MAX)
		fputs("\tUnit masks (no default)\n\t----------\n", out);
	else if (entry->mask_count)
		fprintf(out, "\tUnit masks (default 0x%" PRIx64 ")\n\t----------\n",
			facts.default_mask);
	const struct catalog_mask *masks = masks_of(listing, entry);
	for (size_t i = 0; i < entry->mask_count; i++)
		fprintf(out, "\t0x%02" PRIx64 ": (name=%s) %s\n", masks[i].value, masks[i].name,
			masks[i].description);
}

static void put_attribute(FILE *out, const char *name, const char *value)
{
	fprintf(out, " %s=\"", name);
	for (; *value; value++) {
		unsigned char byte = (unsigned char)*value;
		if (byte < ' ' || byte > '~')
			fputc(' ', out);
		else if (strchr("<>&\"", byte))
			fprintf(out, "&#%d;", byte);
		else
			fputc(byte, out);
	}
	fputc('"', out);
}

static void print_xml_entry(const struct listing *listing, const struct catalog_entry *entry,
			    struct entry_facts facts)
{
	FILE *out = listing->out;
	fputs("<event", out);
	put_attribute(out, "event_name", entry->name);
	put_attribute(out, "desc", entry->description);
	fprintf(out, " counter_mask=\"0\" min_count=\"%" PRIu64 "\"", facts.min_period);
	if (!entry->mask_count) {
		fputs("/>\n", out);
		return;
	}
	fprintf(out, ">\n<unit_masks default=\"%" PRIu64 "\" category=\"bitmask\">\n",
		facts.default_mask == UINT64_MAX ? 0 : facts.default_mask);
	const struct catalog_mask *masks = masks_of(listing, entry);
	for (size_t i = 0; i < entry->mask_count; i++) {
		fputs("<unit_mask", out);
		put_attribute(out, "name", masks[i].name);
		fprintf(out, " mask=\"%" PRIu64 "\"", masks[i].value);
		put_attribute(out, "desc", masks[i].description);
		fputs("/>\n", out);
	}
	fputs("</unit_masks>\n</event>\n", out);
}

static void print_opening(const struct listing *listing)
{
	const char *name, *description;
	struct cpu_info cpu;
	cpu_info_read(&cpu);
	bool known = catalog_cpu_type(&name, &description);
	if (listing->options->as_xml) {
		fputs("<?xml version=\"1.0\" ?>\n<help_events>\n<header", listing->out);
		put_attribute(listing->out, "title", known ? description : cpu.model);
		fputs(" schemaversion=\"2.0\" doc=\"" PACKAGE_STRING "\"/>\n", listing->out);
		return;
	}
	if (listing->options->search)
		return;
	fprintf(listing->out, "oplite: available events for CPU type \"%s\"\n",
		known ? description : cpu.model);
	if (!known)
		fputs("libpfm4 does not know this CPU, so only the kernel's names for its events are "
		      "here; cpu/event=N,umask=N/ or rNNNN gives any other.\n",
		      listing->out);
	if (!listing->options->with_tracepoints)
		fputs("Tracepoints are shown by --search and --tracepoints.\n", listing->out);
}

static void print_entries(struct listing *listing)
{
	static const char *const headings[] = {
		[SOURCE_COMMON] = "Common names, which mean the same on every CPU",
		[SOURCE_GENERIC] = "The kernel's generic hardware events",
		[SOURCE_SOFTWARE] = "Software events",
		[SOURCE_CPU] = "This CPU's own events, from libpfm4",
		[SOURCE_SYSFS] = "Events that the kernel names in sysfs",
		[SOURCE_TRACEPOINT] = "Tracepoints",
	};
	const char *heading = NULL;
	vector_for_each(entry, &listing->catalog.entries) {
		if (!matches(listing, entry))
			continue;
		if (listing->options->as_xml) {
			print_xml_entry(listing, entry, examine(listing, entry));
		} else {
			if (heading != headings[entry->source])
				fprintf(listing->out, "%s# %s\n\n",
					heading || !listing->options->search ? "\n" : "",
					headings[entry->source]);
			heading = headings[entry->source];
			print_entry(listing, entry, examine(listing, entry));
		}
		listing->shown++;
	}
}

struct error *list_events(const struct listing_options *options, FILE *out)
{
	struct listing listing DEINIT(listing_deinit) = {.options = options, .out = out};
	TRY(catalog_load(&listing.catalog, options->with_tracepoints || options->search));
	TRY(pmu_list_read(PMU_FOLDER, &listing.pmus));
	listing.host = perf_host_detect(&listing.pmus, false);
	print_opening(&listing);
	print_entries(&listing);
	if (options->as_xml)
		fputs("</help_events>\n", out);
	if (listing.shown || !options->search)
		return NULL;
	struct text nearest DEINIT(text_deinit) = {0};
	catalog_suggest(&listing.catalog, options->search, &nearest);
	int tracefs CLEANUP(close) = -1;
	struct error *hidden CLEANUP(error_free) = tracefs_open(&tracefs);
	if (hidden && !nearest.length)
		return error_new("no event mentions '%s', but %s", options->search,
				 hidden->message);
	return error_new("no event mentions '%s'%s%s", options->search,
			 nearest.length ? "; the nearest names are " : "", text_string(&nearest));
}
