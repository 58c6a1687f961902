/* What probes are placed by: x86 instructions and tracepoint formats. */
#include "lib/symbols/calls/decoder.h"
#include "lib/tracefs/format.h"
#include "tests/unit/unit.h"

#define BYTES(string) cursor_over(string, sizeof(string) - 1)

#ifdef __x86_64__
static const struct instruction_decoder *const decoder = &native_instruction_decoder;

static void assert_last_is(const struct call_arch *arch, struct cursor code, size_t count,
			   enum instruction_kind kind, uint64_t target)
{
	struct code_piece piece = {.address = 0x1000, .bytes = code};
	assert_ok(decoder->disassemble(arch, &piece));
	assert_int_equal(piece.instructions.count, count);
	assert_int_equal(piece.instructions.items[count - 1].kind, kind);
	if (target)
		assert_int_equal(piece.instructions.items[count - 1].target, target);
	vector_free(&piece.instructions);
}

static void x86_exits_are_told_from_other_code(void **state)
{
	(void)state;
	const struct call_arch *wide = &call_arch_x86_64, *narrow = &call_arch_i386;
	assert_last_is(wide, BYTES("\xb8\xc3\xc3\xc3\xc3"), 1, INSTRUCTION_OTHER, 0);
	assert_last_is(wide, BYTES("\xf3\xc3"), 1, INSTRUCTION_RETURN, 0);
	assert_last_is(wide, BYTES("\x90\xeb\xf0"), 2, INSTRUCTION_JUMP, 0xff3);
	assert_last_is(wide, BYTES("\x0f\x84\x10\0\0\0"), 1, INSTRUCTION_BRANCH, 0x1016);
	assert_last_is(wide, BYTES("\xe8\x10\0\0\0"), 1, INSTRUCTION_CALL, 0x1015);
	assert_last_is(wide, BYTES("\xff\x50\x10"), 1, INSTRUCTION_INDIRECT_CALL, 0);
	assert_string_equal(decoder->target_fetch(wide, BYTES("\xff\x50\x10")).text, "+16(%ax)");
	assert_string_equal(decoder->target_fetch(wide, BYTES("\x41\xff\xd3")).text, "%r11");
	assert_string_equal(decoder->target_fetch(wide, BYTES("\xff\x15\x10\0\0\0")).text,
			    "+22(%ip)");
	assert_string_equal(decoder->target_fetch(wide, BYTES("\xff\x14\xd8")).text, "");
	assert_last_is(wide, BYTES("\xff\xe0"), 1, INSTRUCTION_INDIRECT_JUMP, 0);
	assert_last_is(wide, BYTES("\xff\x25\x10\0\0\0"), 1, INSTRUCTION_INDIRECT_JUMP, 0);
	assert_last_is(wide, BYTES("\x48\x01\xc2\xff\xe0"), 2, INSTRUCTION_INDIRECT_JUMP, 0);
	/* The three forms of a switch. */
	assert_last_is(wide, BYTES("\x48\x01\xd0\xff\xe0"), 2, INSTRUCTION_OTHER, 0);
	assert_last_is(wide, BYTES("\x3e\xff\xe0"), 1, INSTRUCTION_OTHER, 0);
	assert_last_is(wide, BYTES("\xff\x24\xc5\0\x20\0\0"), 1, INSTRUCTION_OTHER, 0);
	assert_last_is(wide, BYTES("\x8b\x05\x10\0\0\0"), 1, INSTRUCTION_LOAD, 0x1016);
	assert_last_is(wide, BYTES("\x8d\x05\x10\0\0\0"), 1, INSTRUCTION_OTHER, 0);
	assert_last_is(wide, BYTES("\x90\xe9"), 2, INSTRUCTION_INVALID, 0);
	/* 0x40 is a REX prefix in one mode, and INC in the other. */
	assert_last_is(wide, BYTES("\x40\xc3"), 1, INSTRUCTION_RETURN, 0);
	assert_last_is(narrow, BYTES("\x40\xc3"), 2, INSTRUCTION_RETURN, 0);
}

static void x86_probes_go_only_where_the_kernel_is_right(void **state)
{
	(void)state;
	const struct call_arch *arch = &call_arch_x86_64;
	assert_true(decoder->can_probe(arch, BYTES("\xf3\x0f\x1e\xfa")));
	assert_true(decoder->can_probe(arch, BYTES("\x64\x8b\x00")));
	assert_false(decoder->can_probe(arch, BYTES("\xf0\xff\x07")));
	assert_false(decoder->can_probe(arch, BYTES("\x64\xf0\xff\x07")));
	assert_false(decoder->can_probe(arch, BYTES("\xc5\xf8\x77")));
	assert_false(decoder->can_probe(arch, BYTES("\xcc")));
	assert_false(decoder->can_probe(arch, BYTES("")));
	assert_true(decoder->is_emulated(arch, BYTES("\x55")));
	assert_true(decoder->is_emulated(arch, BYTES("\x41\x57")));
	assert_true(decoder->is_emulated(arch, BYTES("\xe9\0\0\0\0")));
	assert_true(decoder->is_emulated(arch, BYTES("\x74\x02")));
	assert_false(decoder->is_emulated(arch, BYTES("\xe2\x02")));
	assert_false(decoder->is_emulated(arch, BYTES("\xff\xe0")));
	assert_false(decoder->is_emulated(arch, BYTES("\xc3")));
	assert_int_equal(decoder->go_prologue_size(arch, BYTES("\x49\x3b\x66\x10\x76\x20")), 6);
	assert_int_equal(
		decoder->go_prologue_size(
			arch, BYTES("\x4c\x8d\x64\x24\xc8\x4d\x3b\x66\x10\x0f\x86\0\1\0\0")),
		15);
	assert_int_equal(decoder->go_prologue_size(arch, BYTES("\x55\xc3")), 0);
}
#endif

static const char FORMAT[] =
	"name: made_up\nID: 7\nformat:\n"
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
	"\tfield:short delta;\toffset:2;\tsize:2;\tsigned:1;\n"
	"\tfield:char comm[4];\toffset:4;\tsize:4;\tsigned:0;\n"
	"\tfield:__data_loc char[] name;\toffset:8;\tsize:4;\tsigned:0;\n"
	"\tfield:__rel_loc char[] near;\toffset:12;\tsize:4;\tsigned:0;\n"
	"\tfield:const char * path;\toffset:16;\tsize:8;\tsigned:0;\n"
	"\tfield:__u8 saddr[4];\toffset:24;\tsize:4;\tsigned:0;\n\n"
	"print fmt: \"%s\", only_in_the_kernel(REC->delta)\n";

static void fields_are_found_with_their_layout(void **state)
{
	(void)state;
	struct tracepoint_format format = {0};
	assert_fails(tracepoint_format_parse("name: cut\n", &format), "incomplete");
	assert_ok(tracepoint_format_parse(FORMAT, &format));
	assert_int_equal(format.fields.count, 7);
	assert_null(tracepoint_format_find(&format, "type"));
	assert_true(tracepoint_format_find(&format, "common_type")->is_common);
	const struct tracepoint_field *field = tracepoint_format_find(&format, "delta");
	assert_true(field->offset == 2 && field->size == 2 && field->is_signed &&
		    !field->is_common);
	field = tracepoint_format_find(&format, "path");
	assert_true(field->is_pointer && !field->is_string && field->layout == FIELD_SCALAR);
	field = tracepoint_format_find(&format, "saddr");
	assert_true(field->layout == FIELD_ARRAY && field->element_size == 1 && !field->is_string);

	struct cursor record = BYTES("\7\0\0\0cat\0\x1c\0\3\0\x0f\0\2\0pointer!addrab\0c\0");
	const char *const strings[][2] = {{"comm", "cat"}, {"name", "ab"}, {"near", "c"}};
	for (size_t i = 0; i < ARRAY_LENGTH(strings); i++) {
		field = tracepoint_format_find(&format, strings[i][0]);
		struct cursor bytes = tracepoint_field_bytes(field, record);
		assert_true(field->is_string);
		assert_int_equal(cursor_left(&bytes), strlen(strings[i][1]) + 1);
		assert_string_equal(cursor_string(&bytes), strings[i][1]);
	}
	assert_true(tracepoint_field_bytes(field, cursor_over(record.at, 32)).failed);
	tracepoint_format_deinit(&format);
}

int run_decoders_tests(void)
{
	const struct CMUnitTest tests[] = {
#ifdef __x86_64__
		cmocka_unit_test(x86_exits_are_told_from_other_code),
		cmocka_unit_test(x86_probes_go_only_where_the_kernel_is_right),
#endif
		cmocka_unit_test(fields_are_found_with_their_layout),
	};
	return cmocka_run_group_tests_name("decoders", tests, NULL, NULL);
}
