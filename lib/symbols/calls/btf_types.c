#include "lib/symbols/calls/btf_types.h"

#ifdef HAVE_LIBBPF
#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "lib/base/file.h"
#include "lib/symbols/calls/signature.h"

static struct data_type type_at(const struct btf *btf, uint32_t id);

static const char *name_at(const struct btf *btf, uint32_t offset)
{
	return offset ? btf__name_by_offset(btf, offset) : NULL;
}

static struct data_type read_target(const struct data_type *type)
{
	const struct btf_type *own = btf__type_by_id(type->btf, type->id);
	return type_at(type->btf, btf_is_array(own) ? btf_array(own)->type : own->type);
}

static bool read_member(const struct data_type *record, unsigned index, struct data_member *member)
{
	const struct btf_type *own = btf__type_by_id(record->btf, record->id);
	if (!btf_is_composite(own) || index >= btf_vlen(own))
		return false;
	const struct btf_member *found = btf_members(own) + index;
	*member = (struct data_member){
		name_at(record->btf, found->name_off), btf_member_bit_offset(own, index),
		btf_member_bitfield_size(own, index), type_at(record->btf, found->type)};
	return true;
}

static const struct type_reader btf_type_reader = {read_target, read_member};

static void classify(const struct btf_type *own, struct data_type *type)
{
	type->class = btf_is_ptr(own)                            ? TYPE_POINTER
		      : btf_is_composite(own) || btf_is_fwd(own) ? TYPE_RECORD
		      : btf_is_array(own)                        ? TYPE_ARRAY
		      : btf_is_float(own)                        ? TYPE_FLOAT
								 : TYPE_OTHER;
	type->is_incomplete = btf_is_fwd(own);
	type->kind = btf_is_ptr(own) ? VALUE_ADDRESS : VALUE_NONE;
	if ((!btf_is_int(own) && !btf_is_any_enum(own)) || !type->size ||
	    type->size > sizeof(uint64_t))
		return;
	/* An enum's kind flag says that it is signed. */
	unsigned encoding = btf_is_int(own)  ? btf_int_encoding(own)
			    : btf_kflag(own) ? BTF_INT_SIGNED
					     : 0;
	type->class = TYPE_INTEGER;
	type->kind = encoding & BTF_INT_BOOL     ? VALUE_BOOL
		     : encoding & BTF_INT_SIGNED ? VALUE_SIGNED
						 : VALUE_UNSIGNED;
}

static struct data_type type_at(const struct btf *btf, uint32_t id)
{
	struct data_type type = {.reader = &btf_type_reader};
	const struct btf_type *own;
	for (; id && (own = btf__type_by_id(btf, id)); id = own->type) {
		type.has_typedef |= btf_is_typedef(own);
		type.is_const |= btf_is_const(own);
		if (!btf_is_mod(own) && own->name_off)
			type.name = name_at(btf, own->name_off);
		if (btf_is_mod(own) || btf_is_typedef(own))
			continue;
		int64_t size = btf__resolve_size(btf, id);
		type.size = size > 0 ? (uint64_t)size : 0;
		type.btf = btf;
		type.id = id;
		classify(own, &type);
		return type;
	}
	return (struct data_type){0};
}

/* Among a module's own types only, as the kernel may have another function of that name. */
static const struct btf_type *find_prototype(const struct btf *btf, const char *name)
{
	const struct btf *base = btf__base_btf(btf);
	const struct btf_type *found = NULL;
	for (uint32_t id = base ? btf__type_cnt(base) : 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		if (!btf_is_func(type) || !same_text(name_at(btf, type->name_off), name))
			continue;
		if (found)
			return NULL;
		found = btf__type_by_id(btf, type->type);
	}
	return found && btf_is_func_proto(found) ? found : NULL;
}

static void read_signature(const struct btf *btf, const char *function,
			   const struct call_arch *arch, struct signature *signature)
{
	const struct btf_type *prototype = find_prototype(btf, function);
	if (!prototype)
		return;
	struct argument_places places =
		signature_begin(signature, type_at(btf, prototype->type), arch, false);
	for (unsigned i = 0; i < btf_vlen(prototype); i++) {
		const struct btf_param *parameter = btf_params(prototype) + i;
		if (parameter->type)
			signature_add(signature, &places, name_at(btf, parameter->name_off),
				      type_at(btf, parameter->type), -1);
		else
			signature->has_more = true;
	}
}

static struct btf *open_btf(const char *module, struct btf *base)
{
	libbpf_set_print(NULL);
	return btf__parse_raw_split(
		path_format("/sys/kernel/btf/%s", module ? module : "vmlinux").text, base);
}

const struct btf_reader kernel_btf_reader = {open_btf, btf__free, read_signature};
#else
const struct btf_reader kernel_btf_reader = {0};
#endif
