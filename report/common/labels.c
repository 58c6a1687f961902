#include "report/common/labels.h"

#include "lib/base/escape.h"
#include "lib/symbols/elf/demangle.h"

const char *app_label(const struct report *report, row_id app)
{
	const struct app *row = &report->profile->apps.items[app];
	return report->options->long_names ? row->path : row->name;
}

const char *image_label(const struct report *report, row_id image)
{
	const struct image *row = &report->profile->images.items[image];
	return report->options->long_names ? row->path : row->name;
}

const char *function_label(struct report *report, const struct symbol *row)
{
	if (!row->demangled || report->options->demangling == DEMANGLE_NONE)
		return row->name;
	if (report->options->demangling == DEMANGLE_NORMAL)
		return row->demangled;
	struct text shorter DEINIT(text_deinit) = {0};
	shorten_cpp_name(row->demangled, &shorter);
	return shorter.failed ? NULL : pool_intern(&report->strings, text_string(&shorter));
}

const char *symbol_label(struct report *report, row_id image, row_id symbol)
{
	const struct image *row = &report->profile->images.items[image];
	if (symbol)
		return function_label(report, &report->profile->symbols.items[symbol]);
	if (row->kind == IMAGE_MODULE && *row->path != '/')
		return pool_format(&report->strings, "/%s", row->path);
	return row->path;
}

const char *image_module_label(const struct image *image, enum cpu_mode mode)
{
	static const char *const modes[] = {
		[MODE_USER] = "[user space]", [MODE_KERNEL] = "[kernel]",
		[MODE_GUEST] = "[guest]",     [MODE_HYPERVISOR] = "[hypervisor]",
		[MODE_IDLE] = "[idle]",       [MODE_RECORDER] = "[recorder]"};
	if (mode != MODE_KERNEL || image->kind == IMAGE_KERNEL)
		return modes[mode];
	return image->module ? image->module : image->name;
}

const char *module_label(const struct profile *profile, const struct sample_group *group)
{
	return image_module_label(&profile->images.items[group_frame(profile, group)->image],
				  group_mode(profile, group));
}

const char *file_label(const struct report *report, row_id file)
{
	const char *path = report->profile->source_files.items[file].path;
	return !path || report->options->long_names ? path : base_name(path);
}

const char *line_label(struct report *report, row_id file, int line)
{
	return file ? pool_format(&report->strings, "%s:%d", file_label(report, file), line)
		    : "(no location information)";
}

const char *event_label(const struct selection *selection, row_id event)
{
	const struct event *events = selection->profile->events.items;
	vector_for_each(first, &selection->first_columns) {
		const struct report_column *column = &selection->columns.items[*first];
		if (column->key.event == event && is_wall_time(selection, column))
			return WALL_TIME_NAME;
	}
	vector_for_each(first, &selection->first_columns) {
		const struct report_column *column = &selection->columns.items[*first];
		if (column->key.event != event &&
		    events[column->key.event].name == events[event].name)
			return events[event].requested;
	}
	return events[event].name;
}

const char *visible_copy(struct pool *strings, const char *text)
{
	char *copy CLEANUP(free) = text ? visible_string(*text ? text : "?") : NULL;
	return copy ? pool_intern(strings, copy) : NULL;
}
