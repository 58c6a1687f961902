/* Reads types from DWARF. */
#include <dwarf.h>

#include "lib/symbols/calls/data_type.h"

enum {
	MAX_QUALIFIERS = 64
};

static bool read_number(Dwarf_Die *die, unsigned name, Dwarf_Word *number)
{
	Dwarf_Attribute attribute;
	return !dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), number);
}

static bool follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
	Dwarf_Attribute attribute;
	return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target);
}

static bool is_record(int tag)
{
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static unsigned count_children(Dwarf_Die *die)
{
	Dwarf_Die child;
	unsigned count = 0;
	for (int status = dwarf_child(die, &child); !status;
	     status = dwarf_siblingof(&child, &child))
		count++;
	return count;
}

/* One DIE describes all the dimensions of an array, so its rows have no type of their own. */
static struct data_type read_target(const struct data_type *type)
{
	Dwarf_Die die = type->die;
	return type->class == TYPE_ARRAY && count_children(&die) > 1
		       ? (struct data_type){.class = TYPE_OTHER}
		       : dwarf_type_of(&die);
}

/* A static member has no place in the record, and a virtual base has no fixed one. */
static bool find_bit_offset(Dwarf_Die *die, uint64_t *offset)
{
	Dwarf_Word bytes = 0, from_top, bits, size;
	if (dwarf_hasattr(die, DW_AT_declaration) || dwarf_hasattr(die, DW_AT_external))
		return false;
	if (read_number(die, DW_AT_data_bit_offset, offset))
		return true;
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	size_t length;
	if (dwarf_attr(die, DW_AT_data_member_location, &attribute)) {
		if (dwarf_getlocation(&attribute, &operations, &length) || length != 1 ||
		    operations->atom != DW_OP_plus_uconst)
			return false;
		bytes = operations->number;
	}
	*offset = bytes * 8;
	/* Before DWARF 5, a bit field is placed from the most significant bit of its unit. */
	if (read_number(die, DW_AT_bit_offset, &from_top) &&
	    read_number(die, DW_AT_bit_size, &bits)) {
		if (!read_number(die, DW_AT_byte_size, &size))
			size = dwarf_type_of(die).size;
		*offset += size * 8 - from_top - bits;
	}
	return true;
}

static bool read_member(const struct data_type *record, unsigned index, struct data_member *member)
{
	Dwarf_Die parent = record->die, die;
	for (int status = dwarf_child(&parent, &die); !status;
	     status = dwarf_siblingof(&die, &die)) {
		uint64_t offset;
		Dwarf_Word bits = 0;
		if ((dwarf_tag(&die) != DW_TAG_member && dwarf_tag(&die) != DW_TAG_inheritance) ||
		    !find_bit_offset(&die, &offset) || index--)
			continue;
		read_number(&die, DW_AT_bit_size, &bits);
		*member = (struct data_member){dwarf_diename(&die), offset, (unsigned)bits,
					       dwarf_type_of(&die)};
		return true;
	}
	return false;
}

static const struct type_reader dwarf_reader = {read_target, read_member};

static void classify_base(struct data_type *type, unsigned word_size)
{
	Dwarf_Word encoding = DW_ATE_signed;
	Dwarf_Die base;
	/* An enum may give only its underlying type. */
	if (!read_number(&type->die, DW_AT_encoding, &encoding) &&
	    follow(&type->die, DW_AT_type, &base) && !dwarf_peel_type(&base, &base))
		read_number(&base, DW_AT_encoding, &encoding);
	bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float ||
	    encoding == DW_ATE_decimal_float)
		type->class = TYPE_FLOAT;
	else if (type->size && type->size <= word_size)
		type->class = TYPE_INTEGER;
	type->kind = encoding == DW_ATE_boolean ? VALUE_BOOL
		     : is_signed                ? VALUE_SIGNED
						: VALUE_UNSIGNED;
}

struct data_type dwarf_type_of(Dwarf_Die *die)
{
	struct data_type type = {.reader = &dwarf_reader, .die = *die};
	int tag, depth = 0;
	do {
		if (depth++ == MAX_QUALIFIERS || !follow(&type.die, DW_AT_type, &type.die))
			return (struct data_type){0};
		follow(&type.die, DW_AT_signature, &type.die);
		tag = dwarf_tag(&type.die);
		type.has_typedef |= tag == DW_TAG_typedef;
		type.is_const |= tag == DW_TAG_const_type;
		type.name = dwarf_diename(&type.die) ? dwarf_diename(&type.die) : type.name;
	} while (tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
		 tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type);
	uint8_t word_size = 0;
	dwarf_diecu(&type.die, &(Dwarf_Die){0}, &word_size, NULL);
	type.class = is_record(tag)             ? TYPE_RECORD
		     : tag == DW_TAG_array_type ? TYPE_ARRAY
						: TYPE_OTHER;
	if (dwarf_aggregate_size(&type.die, &type.size))
		type.size = 0;
	type.is_incomplete = dwarf_hasattr(&type.die, DW_AT_declaration);
	if (tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type)
		classify_base(&type, word_size);
	if ((tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
	     tag == DW_TAG_rvalue_reference_type) &&
	    (word_size == 4 || word_size == 8)) {
		type.class = TYPE_POINTER;
		type.kind = VALUE_ADDRESS;
		type.size = word_size;
	}
	return type;
}
