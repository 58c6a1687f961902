/* Hardware breakpoints, in perf's spelling and with its defaults. */
#include <inttypes.h>
#include <linux/hw_breakpoint.h>

#include "lib/base/file.h"
#include "lib/base/parse.h"
#include "libpfm-glue/names.h"

#define GRAMMAR "the form is mem:ADDRESS[/LENGTH][:rwx]"

/* Gives 0, and takes nothing, if the next field is something else. */
static uint32_t take_access(char **text)
{
	if (!*text)
		return 0;
	const char *field = *text + strspn(*text, " ");
	size_t letters = strspn(field, "rwxRWX");
	if (!letters || !strchr(":", field[letters + strspn(field + letters, " ")]))
		return 0;
	strsep(text, ":");
	return (strpbrk(field, "rR") ? HW_BREAKPOINT_R : 0) |
	       (strpbrk(field, "wW") ? HW_BREAKPOINT_W : 0) |
	       (strpbrk(field, "xX") ? HW_BREAKPOINT_X : 0);
}

/* The largest of perf's default and those below it at which the address is aligned. */
static uint64_t default_length(uint64_t address, uint32_t access)
{
#if defined(__x86_64__) || defined(__i386__)
	/* arch_build_bp_info takes no other. */
	if (access == HW_BREAKPOINT_X)
		return sizeof(long);
#endif
	(void)access;
	return address % 2 ? 1 : address % 4 ? 2 : 4;
}

struct error *breakpoint_encode(struct pool *strings, char **text, struct event_spec *event)
{
	char *length_text = strsep(text, ":");
	const char *address_text = trim(strsep(&length_text, "/"));
	uint64_t address, length;
	/* nm and kallsyms write an address in full, with no 0x. */
	bool is_bare_hex = strlen(address_text) == 16 &&
			   !address_text[strspn(address_text, "0123456789abcdefABCDEF")];
	if (!parse_unsigned(path_format("%s%s", is_bare_hex ? "0x" : "", address_text).text,
			    &address))
		return error_new("'%s' is not an address, such as 0x404028: " GRAMMAR,
				 address_text);
	uint32_t access = take_access(text);
	access = access ? access : HW_BREAKPOINT_RW;
	if ((access & HW_BREAKPOINT_X) && access != HW_BREAKPOINT_X)
		return error_new(
			"a breakpoint is on code (x) or on data (r, w or rw), not on both");
	length = default_length(address, access);
	if (length_text && (!parse_unsigned(length_text, &length) || !length || length > 8))
		return error_new("the length must be from 1 to 8 bytes: " GRAMMAR);
	static const char *const letters[] = {[HW_BREAKPOINT_R] = "r",
					      [HW_BREAKPOINT_W] = "w",
					      [HW_BREAKPOINT_RW] = "rw",
					      [HW_BREAKPOINT_X] = "x"};
	TRY_ALLOC(event->name = pool_format(strings, "mem:0x%" PRIx64 "/%" PRIu64 ":%s", address,
					    length, letters[access]));
	event->description = "Hardware breakpoint";
	event->code = (struct event_code){.type = PERF_TYPE_BREAKPOINT,
					  .breakpoint_type = access,
					  .config1 = address,
					  .config2 = length};
	event->min_period = 1;
	return NULL;
}
