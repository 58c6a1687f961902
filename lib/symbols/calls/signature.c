#include "lib/symbols/calls/signature.h"

#include <dwarf.h>

enum {
	LARGEST_IN_REGISTERS = 16
};

struct type {
	enum {
		TYPE_VOID,
		TYPE_INTEGER,
		TYPE_FLOAT,
		TYPE_OTHER
	} class;
	enum value_kind kind;
	Dwarf_Word size;
};

static void classify_base(Dwarf_Die *die, struct type *type)
{
	Dwarf_Attribute attribute;
	Dwarf_Word encoding = DW_ATE_signed;
	dwarf_formudata(dwarf_attr_integrate(die, DW_AT_encoding, &attribute), &encoding);
	bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	type->class = encoding == DW_ATE_float || encoding == DW_ATE_complex_float ? TYPE_FLOAT
										   : TYPE_INTEGER;
	type->kind = encoding == DW_ATE_boolean ? VALUE_BOOL
		     : is_signed                ? VALUE_SIGNED
						: VALUE_UNSIGNED;
}

static struct type type_of(Dwarf_Die *die, const struct call_arch *arch)
{
	Dwarf_Attribute attribute;
	Dwarf_Die bare;
	if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), &bare) ||
	    dwarf_peel_type(&bare, &bare))
		return (struct type){TYPE_VOID, VALUE_NONE, 0};
	int tag = dwarf_tag(&bare);
	if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
	    tag == DW_TAG_rvalue_reference_type)
		return (struct type){TYPE_INTEGER, VALUE_ADDRESS, arch->word_size};
	struct type type = {TYPE_OTHER, VALUE_NONE, 0};
	dwarf_aggregate_size(&bare, &type.size);
	if (tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type)
		classify_base(&bare, &type);
	if (type.class == TYPE_INTEGER && (!type.size || type.size > arch->word_size))
		type.class = TYPE_OTHER;
	return type;
}

static bool passes_on_stack(const struct call_arch *arch)
{
	return arch->dwarf_arguments[0] == arch->dwarf_arguments[1];
}

/* Optimised code says which register holds a parameter. Gives its place, or -1. */
static int stated_argument(Dwarf_Die *parameter, uint64_t entry, const struct call_arch *arch)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	size_t length;
	if (passes_on_stack(arch) || !dwarf_attr(parameter, DW_AT_location, &attribute) ||
	    dwarf_getlocation_addr(&attribute, entry, &operations, &length, 1) != 1 || length != 1)
		return -1;
	for (unsigned i = 0; i < arch->argument_count; i++) {
		if (operations->atom == DW_OP_reg0 + arch->dwarf_arguments[i])
			return (int)i;
	}
	return -1;
}

/* Whether a small structure takes integer registers depends on more than we read. Then -1. */
static int place_after(int place, struct type type, const struct call_arch *arch)
{
	if (place < 0 || type.class == TYPE_INTEGER)
		return place < 0 ? -1 : place + 1;
	if (passes_on_stack(arch))
		return place + (int)((type.size + arch->word_size - 1) / arch->word_size);
	return type.class == TYPE_FLOAT ? place : -1;
}

static int first_place(struct type result, const struct call_arch *arch)
{
	if (result.class != TYPE_OTHER || !arch->result_address_is_argument)
		return 0;
	return result.size > LARGEST_IN_REGISTERS ? 1 : -1;
}

/* A function that was also inlined lists only the parameters that survived, in any order. */
static bool find_concrete(Dwarf_Die *function, Dwarf_Die *declared, Dwarf_Die *concrete)
{
	Dwarf_Attribute attribute;
	Dwarf_Die origin;
	for (int status = dwarf_child(function, concrete); !status;
	     status = dwarf_siblingof(concrete, concrete)) {
		if (concrete->addr == declared->addr ||
		    (dwarf_formref_die(dwarf_attr(concrete, DW_AT_abstract_origin, &attribute),
				       &origin) &&
		     origin.addr == declared->addr))
			return true;
	}
	return false;
}

static bool has_moved_parameter(Dwarf_Die *function, uint64_t entry, const struct call_arch *arch)
{
	int place = first_place(type_of(function, arch), arch);
	Dwarf_Die die;
	for (int status = dwarf_child(function, &die); !status && place >= 0;
	     status = dwarf_siblingof(&die, &die)) {
		if (dwarf_tag(&die) != DW_TAG_formal_parameter)
			continue;
		int stated = stated_argument(&die, entry, arch);
		if (stated >= 0 && stated != place)
			return true;
		place = place_after(place, type_of(&die, arch), arch);
	}
	return false;
}

struct signature signature_read(Dwarf_Die *function, uint64_t entry, const struct call_arch *arch,
				bool is_clone)
{
	/* clang changes a static function's parameters and keeps its name. */
	Dwarf_Attribute attribute;
	Dwarf_Word convention = DW_CC_normal;
	dwarf_formudata(dwarf_attr_integrate(function, DW_AT_calling_convention, &attribute),
			&convention);
	is_clone |= convention != DW_CC_normal || has_moved_parameter(function, entry, arch);
	struct signature signature = {.is_known = true};
	struct type result = type_of(function, arch);
	/* A clone whose callers ignore its result may not compute it. */
	if (result.class == TYPE_INTEGER && !is_clone)
		signature.result =
			(struct parameter){.kind = result.kind, .size = (uint8_t)result.size};
	Dwarf_Die abstract, declared, concrete;
	if (!dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &attribute), &abstract))
		abstract = *function;
	int next = is_clone ? -1 : first_place(result, arch);
	for (int status = dwarf_child(&abstract, &declared); !status;
	     status = dwarf_siblingof(&declared, &declared)) {
		signature.has_more |= dwarf_tag(&declared) == DW_TAG_unspecified_parameters;
		if (dwarf_tag(&declared) != DW_TAG_formal_parameter)
			continue;
		struct type type = type_of(&declared, arch);
		int stated = find_concrete(function, &declared, &concrete)
				     ? stated_argument(&concrete, entry, arch)
				     : -1;
		int place = stated >= 0 ? stated : next;
		next = place_after(next, type, arch);
		const char *name =
			dwarf_formstring(dwarf_attr_integrate(&declared, DW_AT_name, &attribute));
		bool is_known = type.class == TYPE_INTEGER && place >= 0 &&
				place < (int)arch->argument_count;
		if (signature.count == MAX_PARAMETERS)
			signature.has_more = true;
		else
			signature.parameters[signature.count++] =
				is_known ? (struct parameter){name, type.kind, (uint8_t)type.size,
							      (uint8_t)place}
					 : (struct parameter){.name = name};
	}
	return signature;
}
