/* The tree that a flame graph draws, as a picture or on the page. Its names are safe to show. */
#ifndef OPLITE_REPORT_FLAME_H
#define OPLITE_REPORT_FLAME_H

#include "report/aggregate/call_tree.h"

/* What chooses a frame's colour. */
enum flame_kind {
	FLAME_USER,
	FLAME_KERNEL,
	FLAME_MODULE,
	FLAME_IDLE,
	FLAME_RECORDER,
	FLAME_OTHER,
	FLAME_KINDS
};
extern const char *const flame_kind_names[];

/* A program, a library, the kernel or a module. */
struct flame_location {
	struct flame_location_key {
		const char *name;
		uint64_t kind;
	} key;
};

enum flame_role {
	ROLE_APP,
	ROLE_IMAGE, /* the middle level of a profile without stacks */
	ROLE_FUNCTION
};

/* What a box stands for: an application, an image or a function. */
struct flame_frame {
	struct flame_frame_key {
		const char *name;
		uint32_t location, role;
		uint64_t symbol; /* tells namesakes apart */
	} key;
};

struct flame {
	struct pool strings;
	struct table locations, functions;
	struct call_tree tree; /* with one column, for its user to fill */
	bool is_flat;
};

/* What a frame stands for, in any text. An application has no image. */
struct flame_label {
	enum flame_role role;
	const char *name, *image_label;
	const struct image *image;
	enum cpu_mode mode;
	row_id symbol;
};

struct flame flame_of(bool is_flat);
void flame_deinit(struct flame *flame);
/* Finds or adds a function. */
struct error *flame_find(struct flame *flame, struct flame_label label, uint32_t *function);
/*
 * Adds a report's stacks, but not their samples, and lists the node at which each sample group
 * ends.
 */
struct error *flame_add(struct flame *flame, struct report *report, id_list *ends);
/* Puts each node's children in the order of their names. */
struct error *flame_link(struct flame *flame);

static inline const struct flame_frame_key *flame_function_at(const struct flame *flame,
							      uint32_t node)
{
	return table_at(&flame->functions, call_node_at(&flame->tree, node)->key.function);
}

static inline const struct flame_location_key *flame_location_at(const struct flame *flame,
								 uint32_t location)
{
	return table_at(&flame->locations, location);
}

/* What a column's weights are: events, or else nanoseconds. */
enum flame_unit {
	UNIT_EVENTS,
	UNIT_CLOCK,
	UNIT_WALL,
	UNIT_SELF_TIME /* of probed calls */
};
/* Whether it has no callers to draw. */
bool flame_is_flat(const struct selection *selection);
enum flame_unit flame_unit_of(const struct selection *selection, size_t column);

#endif
