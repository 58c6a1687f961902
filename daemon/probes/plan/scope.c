#include "daemon/probes/plan/scope.h"

#include <fcntl.h>
#include <sys/utsname.h>

void scope_deinit(struct scope *scope)
{
	vector_for_each(each, &scope->images) {
		struct scope_image *image = *each;
		function_info_close(image->info);
		binary_close(image->binary);
		symtab_deinit(&image->module_symbols);
		module_deinit(&image->layout);
		if (image->btf)
			scope->btf_reader->close(image->btf);
		traits_deinit(&image->traits);
		close_fd(&image->fd);
		free(image);
	}
	if (scope->kernel_btf)
		scope->btf_reader->close(scope->kernel_btf);
	vector_free(&scope->images);
	kallsyms_deinit(&scope->kallsyms);
}

static struct error *add_image(struct scope *scope, enum image_kind kind, const char *path,
			       struct scope_image **image)
{
	TRY(pool_adopt(scope->strings, &path));
	TRY(vector_reserve(&scope->images, scope->images.count + 1));
	TRY_ALLOC(*image = malloc(sizeof(**image)));
	**image = (struct scope_image){.kind = kind,
				       .name = base_name(path),
				       .path = path,
				       .arch = call_arch_native(),
				       .fd = -1};
	scope->images.items[scope->images.count++] = *image;
	return NULL;
}

struct error *scope_add_file(struct scope *scope, int fd, const char *path,
			     struct scope_image **image)
{
	int owned CLEANUP(close) = fd;
	struct stat status;
	*image = NULL;
	if (fstat(owned, &status))
		return error_os(errno, "cannot read %s", path);
	vector_for_each(known, &scope->images) {
		if ((*known)->kind == IMAGE_FILE && (*known)->status.st_dev == status.st_dev &&
		    (*known)->status.st_ino == status.st_ino) {
			*image = *known;
			return NULL;
		}
	}
	struct traits traits DEINIT(traits_deinit) = {0};
	TRY(traits_read(owned, &traits));
	if (!traits.machine)
		return NULL;
	TRY(add_image(scope, IMAGE_FILE, path, image));
	(*image)->arch = call_arch_find(traits.machine);
	(*image)->fd = take_fd(&owned);
	(*image)->status = status;
	(*image)->traits = traits;
	traits = (struct traits){0};
	return NULL;
}

struct error *scope_add_kernel(struct scope *scope)
{
	if (scope->has_kernel)
		return NULL;
	TRY(kallsyms_read(KALLSYMS_PATH, &scope->kallsyms));
	if (!scope->kallsyms.text_start)
		return error_new("the kernel's addresses are hidden; %s", kallsyms_hidden_remedy());
	scope->has_kernel = true;
	struct scope_image *image;
	TRY(add_image(scope, IMAGE_KERNEL, "kernel", &image));
	vector_for_each(module, &scope->kallsyms.modules) {
		TRY(add_image(scope, IMAGE_MODULE, path_format("%s.ko", module->name).text,
			      &image));
		TRY(module_copy(module, &image->layout));
		TRY_ALLOC(image->module = pool_intern(scope->strings, module->name));
	}
	return NULL;
}

static struct error *open_binary(struct scope *scope, struct scope_image *image)
{
	if (image->binary)
		return NULL;
	struct utsname system;
	uname(&system);
	struct build_id id = image->kind == IMAGE_KERNEL
				     ? build_id_from_notes_file("/sys/kernel/notes")
				     : image->layout.build_id;
	struct binary_request request = {
		.kind = image->kind == IMAGE_KERNEL ? BINARY_KERNEL
			: image->module             ? BINARY_MODULE
						    : BINARY_PROGRAM,
		.path = image->path,
		.build_id = *id.text ? id.text : NULL,
		.module = image->module,
		.release = system.release,
		.stamp = file_stamp(&image->status),
	};
	int fd = image->fd < 0 ? -1 : fcntl(image->fd, F_DUPFD_CLOEXEC, 0);
	if (fd < 0 && image->fd >= 0)
		return error_os(errno, "cannot read %s", image->path);
	return binary_open(scope->finder, &request, fd, &image->binary);
}

struct error *scope_symbols(struct scope *scope, struct scope_image *image,
			    const struct symtab **symbols)
{
	if (image->kind == IMAGE_FILE)
		TRY(open_binary(scope, image));
	if (image->module && !image->layout.sections.count) {
		TRY(module_read_layout(&image->layout));
		TRY(kallsyms_module_symbols(&scope->kallsyms, &image->layout,
					    &image->module_symbols));
	}
	*symbols = image->kind == IMAGE_FILE ? &image->binary->symbols
		   : image->module           ? &image->module_symbols
					     : &scope->kallsyms.core;
	return NULL;
}

struct error *scope_open_debug_info(struct scope *scope, struct scope_image *image)
{
	TRY(open_binary(scope, image));
	return image->info ? NULL : function_info_open(image->binary, scope->strings, &image->info);
}

struct error *scope_btf_signature(struct scope *scope, struct scope_image *image,
				  const struct btf_reader *reader, const char *name,
				  struct signature *signature)
{
	if (!reader || !reader->open)
		return NULL;
	if (!scope->btf_reader)
		scope->kernel_btf = reader->open(NULL, NULL);
	scope->btf_reader = reader;
	if (image->module && scope->kernel_btf && !image->has_tried_btf)
		image->btf = reader->open(image->module, scope->kernel_btf);
	image->has_tried_btf = true;
	/* BTF has no addresses, so it cannot tell apart static functions of one name. */
	const struct symtab *symbols;
	size_t namesakes = 0;
	TRY(scope_symbols(scope, image, &symbols));
	vector_for_each(entry, &symbols->entries)
		namesakes += !strcmp(entry->name, name);
	const struct btf *btf = image->module ? image->btf : scope->kernel_btf;
	if (btf && namesakes <= 1)
		reader->signature(btf, name, image->arch, signature);
	for (size_t i = 0; i < signature->count; i++)
		TRY(pool_adopt(scope->strings, &signature->parameters[i].name));
	return NULL;
}

struct code_address scope_linked_address(const struct scope_image *image, struct code_address at)
{
	return (struct code_address){at.section, at.address + image->binary->text_start};
}

uint64_t scope_place(const struct scope *scope, const struct scope_image *image,
		     struct code_address at)
{
	if (image->kind == IMAGE_KERNEL)
		return scope->kallsyms.text_start + at.address;
	vector_for_each(section, &image->layout.sections) {
		if (same_text(section->name, at.section))
			return section->start + at.address;
	}
	uint64_t offset;
	return image->kind == IMAGE_FILE &&
			       binary_address_to_offset(image->binary, at.address, &offset)
		       ? offset
		       : 0;
}
