#include "lib/symbols/calls/signature.h"

#include <dwarf.h>

#include "lib/base/text.h"

enum {
	LARGEST_IN_REGISTERS = 16,
	FLOAT_REGISTERS = 8
};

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

/*
 * Gives the parameter's place, or -1. Whether a structure takes integer registers depends on more
 * than we read, so no place after one is known.
 */
static int take_place(struct argument_places *places, const struct data_type *type)
{
	const struct call_arch *arch = places->arch;
	int place = places->next;
	if (place < 0)
		return -1;
	if (type_is_scalar(type)) {
		places->next++;
		return place >= (int)arch->argument_count && places->has_float_on_stack ? -1
											: place;
	}
	if (passes_on_stack(arch) && type->class != TYPE_RECORD && type->class != TYPE_ARRAY &&
	    type->size && type->size < LARGEST_IN_REGISTERS)
		places->next += (int)((type->size + arch->word_size - 1) / arch->word_size);
	else if (type->class == TYPE_FLOAT && !passes_on_stack(arch))
		/* A complex number may take two registers, and a long double none. */
		places->has_float_on_stack |= ++places->floats > FLOAT_REGISTERS ||
					      type->size > sizeof(double) ||
					      strstr(or_empty(type->name), "omplex");
	else
		places->next = -1;
	return -1;
}

static int first_place(const struct data_type *result, const struct call_arch *arch)
{
	if (result->class == TYPE_VOID || type_is_scalar(result) ||
	    !arch->result_address_is_argument)
		return 0;
	if (result->class == TYPE_FLOAT)
		return result->size <= (passes_on_stack(arch) ? 12 : LARGEST_IN_REGISTERS) ? 0 : -1;
	return result->class == TYPE_RECORD && result->size > LARGEST_IN_REGISTERS ? 1 : -1;
}

struct argument_places signature_begin(struct signature *signature, struct data_type result,
				       const struct call_arch *arch, bool is_clone)
{
	*signature = (struct signature){.is_known = true,
					.returns_nothing = result.class == TYPE_VOID,
					.result = {.kind = result.kind, .type = result}};
	/* A clone whose callers ignore its result may not compute it. */
	if (type_is_scalar(&result) && !is_clone)
		signature->result.size = (uint8_t)result.size;
	return (struct argument_places){.arch = arch,
					.next = is_clone ? -1 : first_place(&result, arch)};
}

void signature_add(struct signature *signature, struct argument_places *places, const char *name,
		   struct data_type type, int stated)
{
	int usual = take_place(places, &type), place = stated >= 0 ? stated : usual;
	bool is_known = type_is_scalar(&type) && place >= 0;
	if (signature->count == MAX_PARAMETERS)
		signature->has_more = true;
	else
		signature->parameters[signature->count++] = (struct parameter){
			name, type.kind, is_known ? (uint8_t)type.size : 0, (uint8_t)place, type};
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
	struct data_type result = dwarf_type_of(function);
	struct argument_places places = {.arch = arch, .next = first_place(&result, arch)};
	Dwarf_Die die;
	for (int status = dwarf_child(function, &die); !status && places.next >= 0;
	     status = dwarf_siblingof(&die, &die)) {
		if (dwarf_tag(&die) != DW_TAG_formal_parameter)
			continue;
		struct data_type type = dwarf_type_of(&die);
		int stated = stated_argument(&die, entry, arch), place = places.next;
		take_place(&places, &type);
		if (stated >= 0 && stated != place)
			return true;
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
	struct signature signature;
	struct argument_places places =
		signature_begin(&signature, dwarf_type_of(function), arch, is_clone);
	/* On i386, compilers pass a static function's arguments in registers if they choose. */
	if (passes_on_stack(arch) && !dwarf_hasattr_integrate(function, DW_AT_external))
		places.next = -1;
	Dwarf_Die abstract, declared, concrete;
	if (!dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &attribute), &abstract))
		abstract = *function;
	for (int status = dwarf_child(&abstract, &declared); !status;
	     status = dwarf_siblingof(&declared, &declared)) {
		signature.has_more |= dwarf_tag(&declared) == DW_TAG_unspecified_parameters;
		if (dwarf_tag(&declared) != DW_TAG_formal_parameter)
			continue;
		int stated = find_concrete(function, &declared, &concrete)
				     ? stated_argument(&concrete, entry, arch)
				     : -1;
		signature_add(
			&signature, &places,
			dwarf_formstring(dwarf_attr_integrate(&declared, DW_AT_name, &attribute)),
			dwarf_type_of(&declared), stated);
	}
	return signature;
}
