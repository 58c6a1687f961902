/* A C type, whether DWARF or BTF describes it. It lasts while that data is open. */
#ifndef OPLITE_SYMBOLS_CALLS_DATA_TYPE_H
#define OPLITE_SYMBOLS_CALLS_DATA_TYPE_H

#include <elfutils/libdw.h>

#include "lib/base/text.h"
#include "lib/symbols/calls/call_arch.h"

enum value_kind {
	VALUE_NONE, /* of no known type */
	VALUE_SIGNED,
	VALUE_UNSIGNED,
	VALUE_BOOL,
	VALUE_ADDRESS,
};

enum type_class {
	TYPE_VOID,
	TYPE_INTEGER, /* that fits in a register */
	TYPE_POINTER,
	TYPE_FLOAT,
	TYPE_RECORD, /* a struct, class or union */
	TYPE_ARRAY,
	TYPE_OTHER
};

/* Typedefs and qualifiers are already peeled off. */
struct data_type {
	enum type_class class;
	enum value_kind kind;
	uint64_t size;
	const char *name; /* may be NULL */
	bool is_const, has_typedef;
	bool is_incomplete;               /* a record that is only declared */
	const struct type_reader *reader; /* NULL if nothing more is known */
	union {
		Dwarf_Die die;
		struct {
			const struct btf *btf;
			uint32_t id;
		};
	};
};

struct data_member {
	const char *name; /* NULL for an anonymous record or a base class */
	uint64_t bit_offset;
	unsigned bits; /* 0 unless it is a bit field */
	struct data_type type;
};

struct type_reader {
	/* What a pointer points to, or an array's element. */
	struct data_type (*target)(const struct data_type *type);
	/* False past the last. */
	bool (*member)(const struct data_type *record, unsigned index, struct data_member *member);
};

static inline bool type_is_scalar(const struct data_type *type)
{
	return type->class == TYPE_INTEGER || type->class == TYPE_POINTER;
}

/* The kernel's file names are const unsigned char, whereas binary data is u8 or uint8_t. */
static inline bool type_is_char(const struct data_type *type)
{
	return type->size == 1 &&
	       (same_text(type->name, "char") ||
		(same_text(type->name, "unsigned char") && type->is_const && !type->has_typedef));
}

static inline struct data_type type_target(const struct data_type *type)
{
	return type->reader ? type->reader->target(type) : (struct data_type){0};
}

/* dwarf_types.c. The type of a parameter, a member or a function's result. */
struct data_type dwarf_type_of(Dwarf_Die *die);

#endif
