#include "daemon/recorder/recorder_options.h"

#include "lib/base/parse.h"

void recorder_options_deinit(struct recorder_options *options)
{
	target_options_deinit(&options->target);
	finder_deinit(&options->finder);
}

static struct error *parse_ring_pages(const char *value, size_t *pages)
{
	uint64_t number;
	TRY(parse_in_range(value, 1, 1 << 18, &number));
	if (number & (number - 1))
		return error_new("%s is not a power of two", value);
	*pages = number;
	return NULL;
}

struct error *recorder_on_option(struct recorder_options *options, int id, const char *value)
{
	switch (id) {
	case 'p':
		return parse_number_list(value, 1, INT32_MAX, &options->target.pids);
	case 'C':
		return parse_number_list(value, 0, MAX_CPU_NUMBER, &options->target.cpus);
	case OPTION_CGROUP:
		return parse_path(value, &options->target.cgroup);
	case OPTION_DURATION:
		return parse_positive_duration(value, &options->target.duration);
	case 'k':
		options->vmlinux = path_absolute_name(value);
		options->finder.vmlinux = options->vmlinux.text;
		return NULL;
	case OPTION_IMAGE_PATH:
		return finder_set_folders(&options->finder, value);
	case OPTION_RING_PAGES:
		return parse_ring_pages(value, &options->ring_pages);
	case 'd':
		return parse_path(value, &options->output.session_dir);
	case OPTION_DB:
		return parse_path(value, &options->output.database);
	case OPTION_STACK_SIZE:
		return stack_options_parse_size(value, &options->stacks);
	default:
		options->target.system_wide |= id == 's';
		options->target.no_children |= id == OPTION_NO_CHILDREN;
		options->output.append |= id == 'a';
		options->skip_lines |= id == OPTION_NO_LINES;
		options->quiet |= id == 'q';
		options->output.quiet |= id == 'q';
		options->finder.verbose |= id == 'V';
		options->finder.sink = &cli_sink;
		options->exit_with_command |= id == OPTION_EXIT_WITH_COMMAND;
		return NULL;
	}
}

static struct error *check_target(struct target_options *target)
{
	if (target->pids.count && (target->argv || target_is_whole_cpus(target)))
		return error_new("--pid cannot be combined with %s; choose one",
				 target->argv ? "a command (--duration sets a time)"
					      : "--system-wide or --cgroup");
	if (target->no_children && !target->pids.count)
		return error_new("--no-children needs --pid");
	if (target->argv || target->pids.count || target_is_whole_cpus(target))
		return NULL;
	target->system_wide = target->cpus.count > 0;
	return target->system_wide
		       ? NULL
		       : error_new("name what to profile: a command, --pid, --system-wide "
				   "or --cgroup; see %s --help",
				   program_invocation_short_name);
}

struct error *recorder_options_finish(struct recorder_options *options, char **operands)
{
	options->target.argv = *operands ? operands : NULL;
	TRY(check_target(&options->target));
	if (options->output.database && options->output.session_dir)
		return error_new("--db and --session-dir both say where to write; choose one");
	for (int i = STACKS_AUTO; options->stacks.method && *operands && stack_method_names[i];
	     i++) {
		if (!strcmp(*operands, stack_method_names[i]))
			return error_new("write --%s=%s; for a command of that name, give its path",
					 options->stacks_option, *operands);
	}
	/* perf's idiom for the whole system. */
	if (options->output.append && !target_is_whole_cpus(&options->target) && *operands &&
	    same_text(base_name(*operands), "sleep") && !options->quiet)
		cli_say("-a is --append, so only sleep is profiled; for every process, use --system-wide");
	if (options->exit_with_command && !options->target.argv)
		return error_new("--exit-with-command needs a command");
	return NULL;
}

struct error *recorder_options_set_ring(struct recorder_options *options, size_t pages)
{
	options->ring_pages = options->ring_pages ? options->ring_pages : pages;
	stack_options_fit_ring(&options->stacks, options->ring_pages * (size_t)getpagesize());
	if (options->ring_pages * (size_t)getpagesize() < 2 * (size_t)options->stacks.size)
		return error_new(
			"--ring-pages leaves no room for samples with %u bytes of stack; raise it",
			options->stacks.size);
	return NULL;
}
