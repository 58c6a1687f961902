#include "daemon/maps/data_names.h"

#include <fcntl.h>

#include "daemon/maps/offline.h"
#include "lib/store/memory_labels.h"

/* What arch_randomize_brk may leave between a program and its heap, with a page to spare. */
#define LARGEST_HEAP_GAP ((UINT64_C(1) << 30) + (64 << 10))

void data_names_init(struct data_names *names, const struct images *images,
		     const struct kernel_sources *sources)
{
	*names = (struct data_names){.images = images, .sources = *sources};
	data_spaces_init(&names->spaces);
	data_remaps_init(&names->remaps);
}

static void forget_image(struct data_names *names, struct variables **variables)
{
	if (!*variables)
		return;
	variables_deinit(*variables);
	free(TAKE(*variables));
	names->generation++;
}

void data_names_forget_images(struct data_names *names)
{
	vector_for_each(variables, &names->by_image)
		forget_image(names, variables);
	vector_free(&names->by_image);
}

void data_names_deinit(struct data_names *names)
{
	data_names_forget_images(names);
	data_spaces_deinit(&names->spaces);
	data_remaps_deinit(&names->remaps);
	variables_deinit(&names->vmlinux);
	kernel_variables_deinit(&names->kallsyms);
	finder_deinit(&names->finder);
}

struct error *data_names_apply(struct data_names *names, const struct record *record)
{
	/* kallsyms lists a module only while it is loaded, and the next may get its addresses. */
	if (!names->images->offline &&
	    (record->type == RECORD_MODULE_LOADED || record->type == RECORD_MODULE_UNLOADED))
		names->has_read_kallsyms = false;
	TRY(data_remaps_settle(&names->remaps, &names->spaces, record));
	return data_spaces_apply(&names->spaces, record);
}

struct error *data_names_prune(struct data_names *names, const struct processes *processes)
{
	for (uint32_t number = 1; number < names->by_image.count; number++) {
		if (images_at(names->images, number)->is_closed)
			forget_image(names, &names->by_image.items[number]);
	}
	names->generation++;
	data_remaps_prune(&names->remaps, processes);
	return data_spaces_prune(&names->spaces, processes);
}

static struct finder *finder_of(struct data_names *names)
{
	return names->images->offline ? names->images->offline->finder : &names->finder;
}

static struct error *variables_of(struct data_names *names, uint32_t image,
				  const struct variables **result)
{
	TRY(vector_extend_to(&names->by_image, (size_t)image + 1));
	struct variables **slot = &names->by_image.items[image];
	if ((*result = *slot))
		return NULL;
	TRY_ALLOC(*result = *slot = calloc(1, sizeof(**slot)));
	const struct image_source *source = &images_at(names->images, image)->source;
	/* A name from a file that is only a guess would come with no warning. */
	if (source->kind != IMAGE_FILE || source->problem || source->is_unverified)
		return NULL;
	struct binary_request request = {.kind = BINARY_PROGRAM,
					 .path = source->path,
					 .build_id = *source->build_id.text ? source->build_id.text
									    : NULL,
					 .code_hash = source->code_hash,
					 .stamp = source->stamp,
					 .is_guarded = !names->images->offline};
	return variables_read(finder_of(names), request,
			      source->fd < 0 ? -1 : fcntl(source->fd, F_DUPFD_CLOEXEC, 0), *slot);
}

static bool is_named(const struct data_names *names, const struct mapping *mapping,
		     const char *name)
{
	return !strcmp(data_backing(&names->spaces, mapping)->name, name);
}

/*
 * A library's mapping stays known after dlclose, so its segment counts only if nothing else has
 * been mapped there since. Past the file's part, .bss is anonymous, or one VMA with the heap.
 */
static bool is_still_loaded(const struct data_names *names, const address_space *space,
			    const char *file, uint64_t file_end, uint64_t address)
{
	const struct mapping *here = space ? address_space_find(space, address) : NULL;
	if (!here || is_named(names, here, file))
		return true;
	const struct mapping *last = address_space_find(space, file_end - 1);
	return address >= file_end &&
	       (is_named(names, here, ANONYMOUS_DATA) || is_named(names, here, HEAP_DATA)) &&
	       (!last || is_named(names, last, file));
}

/* Leaves the place with no name unless a segment of the file that has this code holds it. */
static struct error *find_in_image(struct data_names *names, const address_space *space,
				   const struct mapping *code, uint64_t address,
				   struct data_place *place)
{
	const struct variables *variables;
	TRY(variables_of(names, code->image, &variables));
	struct file_mapping mapping = {code->start, code->end - code->start, code->offset};
	uint64_t bias;
	if (!variables_find_bias(variables, mapping, &bias))
		return NULL;
	const struct loaded_segment *segment = variables_segment_at(variables, address - bias);
	if (!segment)
		return NULL;
	const char *file = base_name(images_at(names->images, code->image)->source.path);
	/* A segment that is all .bss follows the one before it. */
	const struct loaded_segment *filed =
		segment->file_size || segment == variables->segments.items ? segment : segment - 1;
	if (!is_still_loaded(names, space, file, bias + filed->address + filed->file_size, address))
		return NULL;
	const char *variable = variables_name_at(variables, address - bias);
	place->name = variable ? variable : file;
	place->is_variable = variable != NULL;
	return NULL;
}

static bool is_of_file(const struct mapping *code)
{
	return !code->label && code->image;
}

/* A file's data lies next to its code: mostly above, and some that is read-only below. */
static struct error *find_near_code(struct data_names *names, const struct process *process,
				    const address_space *space, uint64_t address,
				    struct data_place *place)
{
	const struct mapping *code = process->maps.items;
	size_t above = vector_count_up_to(&process->maps, start, address);
	if (above && is_of_file(&code[above - 1]))
		TRY(find_in_image(names, space, &code[above - 1], address, place));
	if (!place->name && above < process->maps.count && is_of_file(&code[above]))
		TRY(find_in_image(names, space, &code[above], address, place));
	return NULL;
}

/*
 * brk reports its first mapping before it moves mm->brk, so newer kernels call that one anonymous
 * (vma_is_initial_heap). It is the next mapping after the program and its .bss.
 */
static bool is_first_heap(const struct data_names *names, const struct process *process,
			  const address_space *space, const struct mapping *mapping)
{
	if (!process->executable || mapping == space->items ||
	    !is_named(names, mapping, ANONYMOUS_DATA) || mapping->start == mapping[-1].end ||
	    mapping->start - mapping[-1].end > LARGEST_HEAP_GAP)
		return false;
	const struct mapping *before = mapping - 1;
	if (before > space->items && is_named(names, before, ANONYMOUS_DATA) &&
	    before->start == before[-1].end)
		before--;
	return is_named(names, before, base_name(process->executable));
}

static struct error *find_in_process(struct data_names *names, const struct process *process,
				     const struct record *sample, const struct record_batch *ahead,
				     struct data_place *place)
{
	uint64_t address = sample->sample.access.address;
	TRY(data_remaps_settle(&names->remaps, &names->spaces, sample));
	const address_space *space = data_space_of(&names->spaces, process->pid);
	const struct mapping *mapping = data_space_find(&names->spaces, space, address);
	const struct backing_key *backing = mapping ? data_backing(&names->spaces, mapping) : NULL;
	if (!backing || !backing_is_shared(backing))
		TRY(find_near_code(names, process, space, address, place));
	if (place->name)
		return NULL;
	bool is_in_doubt = false;
	if (backing && backing_is_file(backing) && !names->images->offline)
		TRY(data_remaps_check(&names->remaps, sample, ahead, &is_in_doubt));
	if (!backing && data_spaces_imply_remap(&names->spaces, process->pid, address))
		place->name = REMAPPED_DATA;
	else if (!backing || is_in_doubt)
		place->name = UNKNOWN_DATA;
	else if (backing_is_shared(backing))
		*place =
			(struct data_place){.name = backing->name,
					    .owner = OWNER_BACKING,
					    .backing = backing,
					    .position = address - mapping->start + mapping->offset};
	else
		place->name =
			is_first_heap(names, process, space, mapping) ? HEAP_DATA : backing->name;
	return NULL;
}

static struct error *read_kernel(struct data_names *names)
{
	const struct kernel_sources *sources = &names->sources;
	if (!names->has_read_kallsyms) {
		names->has_read_kallsyms = true;
		names->generation++;
		kernel_variables_deinit(&names->kallsyms);
		TRY(kernel_variables_read(sources->kallsyms_path, &names->kallsyms));
	}
	if (names->has_sought_vmlinux || !*sources->build_id.text)
		return NULL;
	names->has_sought_vmlinux = true;
	struct binary_request request = {.kind = BINARY_KERNEL,
					 .build_id = sources->build_id.text,
					 .release = sources->release};
	finder_of(names)->vmlinux = sources->vmlinux;
	return variables_read(finder_of(names), request, -1, &names->vmlinux);
}

static struct error *find_in_kernel(struct data_names *names, uint64_t address,
				    struct data_place *place)
{
	TRY(read_kernel(names));
	const struct offline *offline = names->images->offline;
	const struct kernel_variables *listed = &names->kallsyms;
	const struct variables *vmlinux = &names->vmlinux;
	*place =
		(struct data_place){.name = "[kernel]", .owner = OWNER_KERNEL, .position = address};
	/* KASLR may have put the recorded kernel elsewhere than the one that was listed. */
	uint64_t start = offline ? offline->text_start : listed->start, offset = address - start;
	bool is_in_vmlinux =
		vmlinux->text_start && variables_segment_at(vmlinux, vmlinux->text_start + offset);
	bool is_in_image = start && address >= start &&
			   (is_in_vmlinux || offset < listed->end - listed->start);
	const struct module_symbol *symbol = NULL;
	if (is_in_image ? !is_in_vmlinux : !offline)
		symbol = kernel_variables_find(listed, listed->start + offset);
	const char *variable = symbol ? symbol->name : NULL;
	if (is_in_image && is_in_vmlinux)
		variable = variables_name_at(vmlinux, vmlinux->text_start + offset);
	if (is_in_image) {
		place->owner = OWNER_KERNEL_IMAGE;
		place->position = offset + start % CACHE_LINE_SIZE;
	}
	place->is_variable = variable != NULL;
	place->name = variable ? variable : place->name;
	place->module = symbol ? symbol->module : NULL;
	return NULL;
}

struct error *data_names_find(struct data_names *names, const struct process *process,
			      const struct record *sample, const struct record_batch *ahead,
			      struct data_place *place)
{
	uint64_t address = sample->sample.access.address;
	*place = (struct data_place){.owner = OWNER_PROCESS, .position = address};
	return is_in_kernel_half(address) ? find_in_kernel(names, address, place)
					  : find_in_process(names, process, sample, ahead, place);
}
