#include "daemon/probes/plan/locate.h"

#include "daemon/probes/plan/advice.h"
#include "daemon/target/mapped_open.h"
#include "daemon/target/proc.h"
#include "daemon/target/scan.h"
#include "lib/base/subprocess.h"

enum {
	MAX_SCRIPT_DEPTH = 4,
	MAX_WRAPPER_WORDS = 32
};

/* The image is NULL if there is no such ELF file. */
static struct error *add_path(struct scope *scope, const char *path, struct scope_image **image)
{
	int fd = open_regular(path);
	*image = NULL;
	return fd < 0 ? NULL : scope_add_file(scope, fd, path_absolute(path).text, image);
}

/*
 * The program's own loader knows best where its libraries are, and with --list runs none of their
 * code. It prints "libc.so.6 => /lib/libc.so.6 (0x7f...)". With `extra`, only that one is added.
 */
static struct error *add_libraries(struct scope *scope, const char *program, const char *loader,
				   const char *extra, image_list *added)
{
	const char *argv[] = {loader, "--preload", or_empty(extra), "--list", program, NULL};
	struct text listing DEINIT(text_deinit) = {0};
	error_free(subprocess_output(
		extra ? argv : (const char *[]){loader, "--list", program, NULL}, -1, &listing));
	for (char *rest = listing.data, *line; (line = strsep(&rest, "\n"));) {
		char *arrow = strstr(line, " => "), *end = strrchr(line, '(');
		if (!end || (extra && !starts_with(line + strspn(line, "\t "), extra)))
			continue;
		*end = '\0';
		const char *path = trim(arrow ? arrow + strlen(" => ") : line);
		struct scope_image *image = NULL;
		if (strchr(path, '/'))
			TRY(add_path(scope, path, &image));
		if (image)
			TRY(vector_push(added, image));
	}
	return NULL;
}

/* What "#!/usr/bin/python3" or "#!/usr/bin/env python3" names; empty if it is no script. */
static struct path script_interpreter(const char *path)
{
	char start[256], *rest;
	struct path file = {0};
	if (!starts_with(read_line_of(path, start, sizeof(start)), "#!"))
		return file;
	const char *word = strtok_r(start + 2, " \t\r\n", &rest);
	if (word && !strcmp(base_name(word), "env")) {
		while ((word = strtok_r(NULL, " \t\r\n", &rest)) &&
		       (*word == '-' || strchr(word, '=')))
			continue;
	}
	struct error *missing CLEANUP(error_free) = word ? command_find(word, &file) : NULL;
	return missing ? (struct path){0} : file;
}

/* With --list, a file's PT_INTERP or DT_AUDIT must not make us run code of its choice. */
static bool may_run_loader(const struct scope *scope, const struct traits *traits)
{
	const char *loader = traits->interpreter;
	bool is_systems = starts_with(loader, "/lib") && starts_with(base_name(loader), "ld-") &&
			  !strstr(loader, "..");
	return *traits->interpreter &&
	       (!scope->only_looks || (is_systems && !traits->names_auditor));
}

static struct error *add_command(struct scope *scope, struct path file)
{
	struct scope_image *program = NULL;
	for (int depth = 0; !program && *file.text && depth <= MAX_SCRIPT_DEPTH; depth++) {
		TRY(add_path(scope, file.text, &program));
		file = script_interpreter(file.text);
	}
	if (!program)
		return NULL;
	program->is_loaded = program->is_program = true;
	image_list libraries CLEANUP_VECTOR = {0};
	if (may_run_loader(scope, &program->traits))
		TRY(add_libraries(scope, program->path, program->traits.interpreter, NULL,
				  &libraries));
	vector_for_each(library, &libraries)
		(*library)->is_loaded = true;
	return NULL;
}

/* The files that a process has mapped: all of them, or those that the pattern names. */
static struct error *add_mapped(struct scope *scope, int pid, const struct pattern *pattern)
{
	struct record_batch found DEINIT(record_batch_deinit) = {0};
	TRY(scan_process(pid, 0, false, &found));
	const char *executable = NULL;
	vector_for_each(record, &found.all) {
		if (record->type == RECORD_FOUND_PROCESS)
			executable = record->text;
		if (record->type != RECORD_MAP || *record->text != '/')
			continue;
		record->text[length_without_deleted(record->text)] = '\0';
		int fd = !pattern || pattern_matches_file(pattern, record->text)
				 ? open_mapped_file(record, record->text).fd
				 : -1;
		struct scope_image *image = NULL;
		if (fd >= 0)
			TRY(scope_add_file(scope, fd, record->text, &image));
		if (image && !pattern) {
			image->is_loaded = true;
			image->is_program |= same_text(executable, record->text);
		}
	}
	return NULL;
}

struct error *locate_target(struct scope *scope)
{
	const struct target *target = scope->target;
	vector_for_each(pid, &target->processes) {
		TRY(add_mapped(scope, *pid, NULL));
		if (!scope->images.count && geteuid())
			return error_new("cannot see what process %d has loaded; use sudo", *pid);
	}
	return target->options->argv ? add_command(scope, target->command.file) : NULL;
}

static bool names_module(const struct pattern *pattern, const struct scope_image *image)
{
	struct path name = path_format("%s", pattern->image);
	for (char *dash = name.text; (dash = strchr(dash, '-'));)
		*dash = '_';
	struct pattern same = {.image = name.text};
	return image->module && (pattern_matches_file(&same, image->module) ||
				 pattern_matches_file(&same, image->name));
}

static bool names_kernel(const struct pattern *pattern)
{
	return pattern->image &&
	       (!strcasecmp(pattern->image, "kernel") || !strcasecmp(pattern->image, "vmlinux"));
}

static struct error *choose_known(struct scope *scope, const struct pattern *pattern,
				  image_list *images)
{
	vector_for_each(each, &scope->images) {
		struct scope_image *image = *each;
		bool is_file = image->kind == IMAGE_FILE;
		bool is_meant = !pattern->image ? image->is_loaded
				: is_file       ? !names_kernel(pattern) &&
						    pattern_matches_file(pattern, image->path)
					  : names_kernel(pattern) || names_module(pattern, image);
		if (is_meant)
			TRY(vector_push(images, image));
	}
	return NULL;
}

/* One that the target does not load now: a child's program, or a library for dlopen. */
static struct error *find_elsewhere(struct scope *scope, const struct pattern *pattern,
				    image_list *images)
{
	int_list pids CLEANUP_VECTOR = {0};
	if (target_is_whole_cpus(scope->target->options))
		TRY(proc_list_processes(&pids));
	vector_for_each(pid, &pids)
		TRY(add_mapped(scope, *pid, pattern));
	TRY(choose_known(scope, pattern, images));
	if (images->count)
		return NULL;

	struct scope_image *image;
	struct path file;
	TRY(add_path(scope, pattern->image, &image));
	struct error *missing CLEANUP(error_free) = command_find(pattern->image, &file);
	if (!image && !missing)
		TRY(add_path(scope, file.text, &image));
	if (image)
		return vector_push(images, image);
	int own CLEANUP(close) = open_regular("/proc/self/exe");
	struct traits traits DEINIT(traits_deinit) = {0};
	TRY(traits_read(own, &traits));
	return add_libraries(scope, path_absolute("/proc/self/exe").text, traits.interpreter,
			     pattern->image, images);
}

static struct error *explain_missing_image(const struct scope *scope, const struct pattern *pattern)
{
	/* NAME+0x20 was read as an address in an image. */
	if (!strchr(pattern->text, '@') && starts_with(pattern->name, "0x") &&
	    !strchr(pattern->image, '.'))
		return explain_offset(pattern->image, strlen(pattern->image));
	struct text loaded DEINIT(text_deinit) = {0};
	vector_for_each(image, &scope->images) {
		if ((*image)->is_loaded && loaded.length < 300)
			text_add_item(&loaded, ", ", (*image)->name);
	}
	return error_new(
		"there is no program, library or loaded module called %s; give a file's path, or load the module first%s%s",
		pattern->image, loaded.length ? ". The target has " : "", text_string(&loaded));
}

static struct error *locate_path(struct scope *scope, const char *path, image_list *images)
{
	if (strstr(base_name(path), ".ko"))
		return error_new("name a module as lsmod does, and not by its file, %s", path);
	int fd = open_regular(path);
	if (fd < 0)
		return error_os(errno, "cannot open %s", path);
	struct scope_image *image;
	TRY(scope_add_file(scope, fd, path_absolute(path).text, &image));
	return image ? vector_push(images, image)
		     : error_new("%s is not a compiled program or library", path);
}

struct error *locate_images(struct scope *scope, const struct pattern *pattern, image_list *images)
{
	const struct target_options *target = scope->target->options;
	struct pattern meant = *pattern;
	/* With no process to look in, a bare name is the kernel's. */
	if (!meant.image && !target->argv && !target->pids.count)
		meant.image = "kernel";
	if (meant.image && strchr(meant.image, '/'))
		return locate_path(scope, meant.image, images);
	if (names_kernel(&meant))
		TRY(scope_add_kernel(scope));
	TRY(choose_known(scope, &meant, images));
	if (images->count)
		return NULL;
	if (!meant.image)
		return error_new(
			"the target has no program or library to look for %s in; write %s@kernel or %s@FILE",
			meant.name, meant.name, meant.name);
	/* A failure matters only if a module was meant, and the last message covers that. */
	error_free(scope_add_kernel(scope));
	TRY(choose_known(scope, &meant, images));
	if (!images->count)
		TRY(find_elsewhere(scope, &meant, images));
	return images->count ? NULL : explain_missing_image(scope, &meant);
}

struct error *locate_further_images(struct scope *scope, image_list *images)
{
	const struct target_options *target = scope->target->options;
	for (char *const *word = target->argv;
	     word && *word && word - target->argv < MAX_WRAPPER_WORDS; word++) {
		struct path file;
		struct scope_image *image = NULL;
		struct error *missing CLEANUP(error_free) = command_find(*word, &file);
		if (!missing)
			TRY(add_path(scope, file.text, &image));
		if (image && image->arch && !image->is_loaded)
			TRY(vector_push(images, image));
	}
	if (!target_is_whole_cpus(target) || !target->argv)
		return NULL;
	error_free(scope_add_kernel(scope));
	return choose_known(scope, &(struct pattern){.image = "kernel"}, images);
}
