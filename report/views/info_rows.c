#include "report/views/info_rows.h"

#include "lib/base/clock.h"
#include "report/print/report_rows.h"

struct short_text format_start(const struct run *run)
{
	struct short_text result = {"?"};
	time_t seconds = (time_t)(run->started / SECOND);
	struct tm parts;
	if (gmtime_r(&seconds, &parts))
		strftime(result.text, sizeof(result.text), "%Y-%m-%dT%H:%M:%SZ", &parts);
	return result;
}

size_t count_cpus(const struct profile *profile, const struct run *run)
{
	size_t count = 0;
	profile_for_each(cpu, &profile->cpus)
		count += cpu->run == profile_id_of(run, &profile->runs);
	return count;
}

bool lacks_only_debug_data(const struct image *image)
{
	return image->problem && image->names == NAMES_SYMBOL_TABLE;
}

double complete_percent(const struct trust *trust)
{
	return 100.0 * (double)(trust->samples - trust->cut) / (double)trust->samples;
}

static struct sheet begin_part(const struct report *report, const char *part)
{
	if (report->options->format == FORMAT_JSON)
		fprintf(report->out, ",\n\"%s\": ", part);
	return (struct sheet){.out = report->out, .format = report->options->format, .part = part};
}

static void write_runs(const struct report *report)
{
	const struct profile *profile = report->profile;
	struct sheet sheet = begin_part(report, "runs");
	sheet_add_columns(&sheet, "target", "command_line", "version", "started", "seconds",
			  "state", "host", "kernel", "architecture", "cpu", "cpus", "callgraph",
			  "exit_status", "stopped");
	sheet_begin(&sheet);
	profile_for_each(run, &profile->runs) {
		sheet_text(&sheet, run->target);
		sheet_text(&sheet, run->command_line);
		sheet_text(&sheet, run->version);
		sheet_text(&sheet, format_start(run).text);
		sheet_decimal(&sheet, (double)run->duration / (double)SECOND, 3);
		sheet_text(&sheet, run_state(profile, run));
		sheet_text(&sheet, run->host);
		sheet_text(&sheet, run->kernel_release);
		sheet_text(&sheet, run->architecture);
		sheet_text(&sheet, run->cpu_model);
		sheet_number(&sheet, count_cpus(profile, run));
		sheet_text(&sheet, run->callgraph);
		sheet_number_or_empty(&sheet, run->exit_status.is_known,
				      (uint32_t)run->exit_status.value);
		sheet_flag(&sheet, run->was_stopped);
	}
	sheet_end(&sheet);

	sheet = begin_part(report, "notes");
	sheet_add_columns(&sheet, "run", "text");
	sheet_begin(&sheet);
	profile_for_each(note, &profile->notes) {
		sheet_number(&sheet, note->run);
		sheet_text(&sheet, note->text);
	}
	sheet_end(&sheet);
}

static void write_trust(const struct report *report, const struct trust *trust)
{
	struct sheet sheet = begin_part(report, "losses");
	sheet_add_columns(&sheet, "cause", "count", "nanoseconds");
	sheet_begin(&sheet);
	for (int cause = 0; cause < LOSS_CAUSES; cause++) {
		sheet_text(&sheet, loss_cause_names[cause]);
		sheet_number(&sheet, trust->losses[cause]);
		sheet_number_or_empty(&sheet, cause == LOSS_THROTTLED, trust->throttled_time);
	}
	sheet_end(&sheet);

	sheet = begin_part(report, "unnamed");
	sheet_add_columns(&sheet, "image", "build_id", "samples", "percent", "remedy");
	sheet_begin(&sheet);
	vector_for_each(unnamed, &trust->images) {
		const struct image *image = &report->profile->images.items[unnamed->key];
		sheet_text(&sheet, image->path);
		sheet_text(&sheet, image->build_id);
		sheet_number(&sheet, unnamed->count);
		sheet_decimal(&sheet, unnamed->percent, 4);
		sheet_text(&sheet, unnamed_remedy(image).text);
	}
	sheet_end(&sheet);
}

static void write_stacks(const struct report *report, const struct trust *trust)
{
	const struct profile *profile = report->profile;
	struct sheet sheet = begin_part(report, "stacks");
	sheet_add_columns(&sheet, "samples", "complete", "percent");
	sheet_begin(&sheet);
	if (count_runs_with_stacks(profile) && trust->samples) {
		sheet_number(&sheet, trust->samples);
		sheet_number(&sheet, trust->samples - trust->cut);
		sheet_decimal(&sheet, complete_percent(trust), 4);
	}
	sheet_end(&sheet);

	sheet = begin_part(report, "missing_debug_data");
	sheet_add_columns(&sheet, "image", "problem");
	sheet_begin(&sheet);
	profile_for_each(image, &profile->images) {
		if (!lacks_only_debug_data(image))
			continue;
		sheet_text(&sheet, image->path);
		sheet_text(&sheet, image->problem);
	}
	sheet_end(&sheet);
}

void write_info_sheets(const struct report *report, const struct trust *trust)
{
	if (report->options->format == FORMAT_JSON)
		fputs("{\"view\": \"info\"", report->out);
	else if (!report->options->no_header)
		fputs("part,row,field,value\n", report->out);
	write_runs(report);
	write_events_sheet(report, begin_part(report, "events").part);
	write_trust(report, trust);
	write_stacks(report, trust);
	if (report->options->format != FORMAT_JSON)
		return;
	write_scope_member(report);
	fputs("}\n", report->out);
}
