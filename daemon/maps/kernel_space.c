#include "daemon/maps/kernel_space.h"

void kernel_space_deinit(struct kernel_space *space)
{
	vector_free(&space->sections);
	vector_free(&space->generated);
}

static int compare_ranges(const void *left, const void *right)
{
	const struct kernel_range *a = left, *b = right;
	return COMPARE(a->start, b->start);
}

void kernel_space_remove_module(struct kernel_space *space, const char *name, bool init_only)
{
	size_t kept = 0;
	vector_for_each(range, &space->sections) {
		if (strcmp(range->module, name) != 0 || (init_only && !range->is_init))
			space->sections.items[kept++] = *range;
	}
	space->sections.count = kept;
}

/* The range was free, so any code that we still record as starting there is gone. */
static void evict(struct kernel_space *space, const struct code_section *section)
{
	for (size_t i = 0; i < space->sections.count;) {
		const struct kernel_range *range = &space->sections.items[i];
		if (range->start == section->start) {
			kernel_space_remove_module(space, range->module, range->is_init);
			i = 0;
		} else {
			i++;
		}
	}
	kernel_space_remove_generated(space, section->start, section->start + 1);
}

struct error *kernel_space_add_module(struct kernel_space *space,
				      const struct loaded_module *module, uint32_t image,
				      struct pool *strings)
{
	kernel_space_remove_module(space, module->name, false);
	vector_for_each(section, &module->sections)
		evict(space, section);
	vector_for_each(section, &module->sections) {
		struct kernel_range range = {.start = section->start,
					     .end = section->end,
					     .image = image,
					     .section = pool_intern(strings, section->name),
					     .module = pool_intern(strings, module->name),
					     .is_init = section->is_init};
		TRY_ALLOC(range.section && range.module);
		TRY(vector_push(&space->sections, range));
	}
	vector_sort(&space->sections, compare_ranges);
	return NULL;
}

void kernel_space_remove_generated(struct kernel_space *space, uint64_t start, uint64_t end)
{
	size_t kept = 0;
	vector_for_each(range, &space->generated) {
		if (range->end <= start || range->start >= end)
			space->generated.items[kept++] = *range;
	}
	space->generated.count = kept;
}

struct error *kernel_space_add_generated(struct kernel_space *space, struct kernel_range range)
{
	kernel_space_remove_generated(space, range.start, range.end);
	size_t at = vector_count_up_to(&space->generated, start, range.start);
	TRY(vector_push(&space->generated, range));
	struct kernel_range *items = space->generated.items;
	memmove(items + at + 1, items + at, (space->generated.count - at - 1) * sizeof(range));
	items[at] = range;
	return NULL;
}

/* Generated code first: its size is exact, while a section's end may be too high. */
const struct kernel_range *kernel_space_find(const struct kernel_space *space, uint64_t address)
{
	size_t count = vector_count_up_to(&space->generated, start, address);
	if (count && address < space->generated.items[count - 1].end)
		return &space->generated.items[count - 1];
	count = vector_count_up_to(&space->sections, start, address);
	if (count && address < space->sections.items[count - 1].end)
		return &space->sections.items[count - 1];
	return NULL;
}

static struct error *carry_range(struct kernel_range *range, struct pool *strings,
				 struct image_mover *images)
{
	TRY(pool_adopt(strings, &range->section));
	TRY(pool_adopt(strings, &range->module));
	return image_move(images, &range->image);
}

struct error *kernel_space_carry_over(struct kernel_space *space, struct pool *strings,
				      struct image_mover *images)
{
	vector_for_each(range, &space->sections)
		TRY(carry_range(range, strings, images));
	vector_for_each(range, &space->generated)
		TRY(carry_range(range, strings, images));
	return NULL;
}
