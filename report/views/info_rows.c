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
	/* Each run writes its CPUs after those of the one before. */
	row_id id = profile_id_of(run, &profile->runs);
	size_t end = vector_count_up_to(&profile->cpus, run, id);
	size_t first = vector_count_up_to(&profile->cpus, run, id - 1);
	return end > first ? end - first : 0;
}

bool lacks_only_debug_data(const struct image *image)
{
	return image->problem && image->names == NAMES_SYMBOL_TABLE;
}

double complete_percent(const struct quality *quality)
{
	return 100.0 * (double)(quality->samples - quality->cut) / (double)quality->samples;
}

static struct row_writer begin_part(const struct report *report, const char *part)
{
	if (report->options->format == FORMAT_JSON)
		fprintf(report->out, ",\n\"%s\": ", part);
	return (struct row_writer){
		.out = report->out, .format = report->options->format, .part = part};
}

static void write_runs(const struct report *report)
{
	const struct profile *profile = report->profile;
	struct row_writer writer = begin_part(report, "runs");
	row_writer_add_columns(&writer, "target", "command_line", "version", "started", "seconds",
			       "state", "host", "kernel", "architecture", "cpu", "cpus",
			       "callgraph", "exit_status", "stopped");
	row_writer_begin(&writer);
	profile_for_each(run, &profile->runs) {
		row_writer_text(&writer, run->target);
		row_writer_text(&writer, run->command_line);
		row_writer_text(&writer, run->version);
		row_writer_text(&writer, format_start(run).text);
		row_writer_decimal(&writer, (double)run->duration / (double)SECOND, 3);
		row_writer_text(&writer, run_state(profile, run));
		row_writer_text(&writer, run->host);
		row_writer_text(&writer, run->kernel_release);
		row_writer_text(&writer, run->architecture);
		row_writer_text(&writer, run->cpu_model);
		row_writer_number(&writer, count_cpus(profile, run));
		row_writer_text(&writer, run->callgraph);
		row_writer_number_or_empty(&writer, run->exit_status.is_known,
					   (uint32_t)run->exit_status.value);
		row_writer_flag(&writer, run->was_stopped);
	}
	row_writer_end(&writer);

	writer = begin_part(report, "notes");
	row_writer_add_columns(&writer, "run", "text");
	row_writer_begin(&writer);
	profile_for_each(note, &profile->notes) {
		row_writer_number(&writer, note->run);
		row_writer_text(&writer, note->text);
	}
	row_writer_end(&writer);
}

static void write_quality(const struct report *report, const struct quality *quality)
{
	struct row_writer writer = begin_part(report, "losses");
	row_writer_add_columns(&writer, "cause", "count", "nanoseconds");
	row_writer_begin(&writer);
	for (int cause = 0; cause < LOSS_CAUSES; cause++) {
		row_writer_text(&writer, loss_cause_names[cause]);
		row_writer_number(&writer, quality->losses[cause]);
		row_writer_number_or_empty(&writer, cause == LOSS_THROTTLED,
					   quality->throttled_time);
	}
	row_writer_end(&writer);

	writer = begin_part(report, "unnamed");
	row_writer_add_columns(&writer, "image", "build_id", "samples", "percent", "remedy");
	row_writer_begin(&writer);
	vector_for_each(unnamed, &quality->images) {
		const struct image *image = &report->profile->images.items[unnamed->key];
		row_writer_text(&writer, image->path);
		row_writer_text(&writer, image->build_id);
		row_writer_number(&writer, unnamed->count);
		row_writer_decimal(&writer, unnamed->percent, 4);
		row_writer_text(&writer, unnamed_remedy(report->profile, image).text);
	}
	row_writer_end(&writer);
}

static void write_stacks(const struct report *report, const struct quality *quality)
{
	const struct profile *profile = report->profile;
	struct row_writer writer = begin_part(report, "stacks");
	row_writer_add_columns(&writer, "samples", "complete", "percent");
	row_writer_begin(&writer);
	if (count_runs_with_stacks(profile) && quality->samples) {
		row_writer_number(&writer, quality->samples);
		row_writer_number(&writer, quality->samples - quality->cut);
		row_writer_decimal(&writer, complete_percent(quality), 4);
	}
	row_writer_end(&writer);

	writer = begin_part(report, "missing_debug_data");
	row_writer_add_columns(&writer, "image", "problem");
	row_writer_begin(&writer);
	profile_for_each(image, &profile->images) {
		if (!lacks_only_debug_data(image))
			continue;
		row_writer_text(&writer, image->path);
		row_writer_text(&writer, image->problem);
	}
	row_writer_end(&writer);
}

void write_info_rows(const struct report *report, const struct quality *quality)
{
	if (report->options->format == FORMAT_JSON)
		fputs("{\"view\": \"info\"", report->out);
	else if (!report->options->no_header)
		fputs("part,row,field,value\n", report->out);
	write_runs(report);
	write_events_rows(report, begin_part(report, "events").part);
	write_quality(report, quality);
	write_stacks(report, quality);
	if (report->options->format != FORMAT_JSON)
		return;
	write_scope_member(report);
	fputs("}\n", report->out);
}
