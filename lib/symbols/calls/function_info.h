/* What DWARF says of one function: its parameters, its statements, and where it was inlined. */
#ifndef OPLITE_SYMBOLS_CALLS_FUNCTION_INFO_H
#define OPLITE_SYMBOLS_CALLS_FUNCTION_INFO_H

#include "lib/symbols/calls/data_type.h"
#include "lib/symbols/find/binary.h"

struct parameter {
	const char *name;
	enum value_kind kind;
	uint8_t size;          /* 0 if its value cannot be had */
	uint8_t argument;      /* its place: the architecture's arguments, then the stack's words */
	struct data_type type; /* only while the debug data is open; a system call's has none */
};

enum {
	MAX_PARAMETERS = 12
};

struct signature {
	bool is_known;
	bool has_more;         /* parameters than can be shown */
	bool hides_parameters; /* it has some, of which nothing is known */
	bool returns_nothing;
	uint8_t count;
	struct parameter parameters[MAX_PARAMETERS], result;
};

struct statement {
	int64_t offset; /* from the function's entry */
	const char *file;
	int line; /* for inlined code, that of the call in the function itself */
};
typedef VECTOR(struct statement) statement_list;

struct function_info;

/* With no DWARF, every answer is empty. Names are interned in `strings`. */
struct error *function_info_open(const struct binary *binary, struct pool *strings,
				 struct function_info **info);
void function_info_close(struct function_info *info);
DEFINE_CLEANUP(struct function_info *, function_info_close)

/* A clone's parameters are not where the calling convention puts them. */
struct error *function_signature(struct function_info *info, struct code_address entry,
				 const struct call_arch *arch, bool is_clone,
				 struct signature *signature);
/* In the order of their addresses. */
struct error *function_statements(struct function_info *info, struct code_address entry,
				  statement_list *statements);
/* The functions of its own compilation unit that hold a copy of it. */
struct error *function_inlined_nearby(struct function_info *info, struct code_address entry,
				      string_list *holders);
/* The first few in the whole binary that hold a function of this name, which can take seconds. */
struct error *function_inlined_anywhere(struct function_info *info, const char *name,
					string_list *holders);

#endif
