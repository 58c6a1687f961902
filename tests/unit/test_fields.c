#include <linux/perf_event.h>

#include "daemon/records/interrupt_context.h"
#include "lib/symbols/kernel/kallsyms.h"
#include "lib/tracefs/field_printer.h"
#include "tests/unit/unit.h"

/* Prints the field `f`, which is declared so and holds these bytes. */
static void expect_printed(const char *declaration, const void *bytes, size_t size,
			   const char *print_fmt, const char *expected)
{
	struct text file DEINIT(text_deinit) = {0}, printed DEINIT(text_deinit) = {0};
	text_add(&file,
		 "name: test\nID: 9\nformat:\n"
		 "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
		 "\tfield:%s;\toffset:8;\tsize:%zu;\tsigned:%d;\n\nprint fmt: %s\n",
		 declaration, size, starts_with(declaration, "int"), print_fmt);
	struct tracepoint_format format DEINIT(tracepoint_format_deinit) = {0};
	struct field_printer printer DEINIT(field_printer_deinit) = {0};
	assert_ok(tracepoint_format_parse(file.data, &format));
	assert_ok(field_printer_init(&printer, file.data, tracepoint_format_find(&format, "f")));
	assert_ok(field_printer_print(&printer, cursor_over(bytes, size), "0x1234 : \"listed\"\n",
				      &printed));
	assert_string_equal(text_string(&printed), expected);
}

static void numbers_are_shown_as_their_format_prints_them(void **state)
{
	(void)state;
	static const struct {
		const char *print_fmt;
		int32_t value;
		const char *expected;
	} cases[] = {
		{"\"a=%d 9%% f=%d\", REC->a, REC->f", -3, "-3"},
		{"\"%.*s f=0x%04x\", REC->n, __get_str(s), REC->f", 255, "0x00ff"},
		{"\"mode 0%o\", REC->f", 0644, "0644"},
		{"\"%d,%d %d\", ((REC->f) >> 20), ((REC->f) & 255), REC->ff", 8 << 20 | 16, "8,16"},
		{"\"%u [%s]\", REC->f, __print_symbolic(REC->f, { 1, \"A,(\" }, { 2, \"B\" })", 2,
		 "B"},
		{"\"%s\", __print_flags(REC->f, \"|\", { 1, \"A\" }, { (1 << 2), \"C\" })", 5,
		 "A|C"},
		{"\"%s\", __print_flags(REC->f, \"|\", { 1, \"A\" })", 0, "0"},
		{"\"%s%s\", REC->f & 1 ? \"S\" : \"R\", REC->f & 2 ? \"+\" : \"\"", 2, "R+"},
		/* These fall back on decimal. */
		{"\"%x\", REC->f + REC->other", 16, "16"},
		{"\"%s\", kernel_function(REC->f)", 16, "16"},
		{"\"%x\", 1 / (REC->f - 16)", 16, "16"},
		{"\"%c\", REC->f", 65, "65"},
		{"\"%999999x\", REC->f", 16, "16"},
		{"\"%x %x\", ((REC->f", 16, "16"},
		{"\"%x", 16, "16"},
	};
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
		expect_printed("int f", &cases[i].value, 4, cases[i].print_fmt, cases[i].expected);
}

static void strings_addresses_and_arrays_are_shown(void **state)
{
	(void)state;
	expect_printed("char f[4]", "ab\0c", 4, "\"%s\", REC->f", "ab");
	expect_printed("char f[4]", "abcdef", 4, "\"%s\", REC->f", "abcd");
	expect_printed("const char * f", &(uint64_t){0x1234}, 8, "\"%s\", REC->f", "listed");
	expect_printed("const char * f", &(uint64_t){0x123}, 8, "\"%s\", REC->f", "0x123");
	expect_printed("__u8 f[4]", "\300\0\2\1", 4, "\"%pI4\", REC->f", "192.0.2.1");
	expect_printed("__u8 f[3]", "\300\0\2", 3, "\"%pM\", REC->f", "c0:00:02");
	expect_printed("__u8 f[8]", "\2\0\0\120\300\0\2\1", 8, "\"%pISpc\", REC->f",
		       "192.0.2.1:80");
}

/* `calls` has a digit for each function below, innermost first. */
static const char *context_of(const struct context_markers *markers, const char *calls)
{
	uint64_t chain[16] = {(uint64_t)PERF_CONTEXT_KERNEL};
	size_t count = 1;
	/* A caller's return address is at its very end, as after a call that never returns. */
	for (; *calls; calls++, count++)
		chain[count] = 0x1000 + 0x100 * (uint64_t)(*calls - '0' + (count > 1));
	return interrupt_context_name(
		context_of_chain(markers, cursor_over(chain, count * sizeof(*chain))));
}

static void the_innermost_entry_gives_the_context(void **state)
{
	struct path list =
		write_scratch_file(state, "kallsyms",
				   "1000 T _stext\n1100 T work\n1200 t net_rx_action\n"
				   "1300 t handle_softirqs.constprop.0\n"
				   "1400 T asm_sysvec_apic_timer_interrupt\n"
				   "1500 T irqentry_exit\n1600 t rcu_core\n1700 T exc_nmi\n"
				   "1800 t tasklet_hi_action\n1900 t tasklet_action_common\n"
				   "1a00 T _etext\n");
	struct kallsyms kallsyms DEINIT(kallsyms_deinit) = {0};
	struct context_markers markers DEINIT(context_markers_deinit) = {0};
	assert_ok(kallsyms_read(list.text, &kallsyms));
	assert_ok(context_markers_init(&markers, &kallsyms));
	static const char *const cases[][2] = {{"11", "task"},         {"12341", "softirq NET_RX"},
					       {"341", "softirq"},     {"1423", "hardirq"},
					       {"1541", "task"},       {"161", "task"},
					       {"163", "softirq RCU"}, {"174", "nmi"},
					       {"1983", "softirq HI"}};
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
		assert_string_equal(context_of(&markers, cases[i][0]), cases[i][1]);
}

int run_fields_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_shown_as_their_format_prints_them),
		cmocka_unit_test(strings_addresses_and_arrays_are_shown),
		SCRATCH_TEST(the_innermost_entry_gives_the_context),
	};
	return cmocka_run_group_tests_name("fields", tests, NULL, NULL);
}
