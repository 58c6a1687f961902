#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/sendfile.h>
#include <zlib.h>

#include "config.h"
#include "lib/symbols/elf/arch.h"
#include "lib/symbols/elf/demangle.h"
#include "lib/symbols/find/binary.h"
#include "lib/symbols/kernel/kallsyms_cache.h"
#include "tests/unit/unit.h"

static void add(struct symtab *table, const char *name, uint64_t address, uint64_t size,
		uint64_t limit)
{
	assert_ok(symtab_add(
		table, &(struct symtab_input){{NULL, address}, name, size, limit, BINDING_GLOBAL}));
}

/* The name, or "+START" for code that has none, or "?". */
static struct path name_at(const struct symtab *table, const char *section, uint64_t address)
{
	struct symtab_match match;
	if (!symtab_find(table, (struct code_address){section, address}, &match))
		return path_format("?");
	return match.name ? path_format("%s", match.name) : path_format("+%" PRIx64, match.address);
}

static struct unwind_neighbours three_unwind_entries(void *context, uint64_t address)
{
	(void)context;
	static const uint64_t starts[] = {0x120, 0x300, 0x480, UINT64_MAX};
	struct unwind_neighbours around = {.next_start = starts[0]};
	for (const uint64_t *start = starts; *start <= address; start++)
		around = (struct unwind_neighbours){{*start, *start + 0x20}, start[1]};
	return around;
}

static void a_symbol_never_stretches_over_a_gap(void **state)
{
	(void)state;
	struct symtab table DEINIT(symtab_deinit) = {0};
	add(&table, "exported", 0x100, 0x10, 0);
	add(&table, "sizeless_export", 0x200, 0, 0);
	add(&table, "sized_by_unwind_data", 0x300, 0, 0);
	add(&table, "assembly", 0x400, 0, 0x1000);
	add(&table, "outer", 0x600, 0x100, 0);
	add(&table, "inner", 0x610, 0x10, 0);
	add(&table, "label", 0x640, 0, 0x1000);
	table.extents.find = three_unwind_entries;
	assert_ok(symtab_finish(&table));
	static const struct {
		uint64_t address;
		const char *name;
	} cases[] = {{0xff, "?"},     {0x10f, "exported"}, {0x110, "+110"},
		     {0x13f, "+120"}, {0x140, "+140"},     {0x208, "+200"},
		     {0x320, "+320"}, {0x47f, "assembly"}, {0x31f, "sized_by_unwind_data"},
		     {0x480, "+480"}, {0x615, "inner"},    {0x650, "outer"},
		     {0x700, "+700"}};
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
		assert_string_equal(name_at(&table, NULL, cases[i].address).text, cases[i].name);
}

static struct binary *open_program(const char *path)
{
	struct binary *binary;
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;
	assert_int_equal(fstat(fd, &status), 0);
	struct binary_request request = {BINARY_PROGRAM, path, .stamp = file_stamp(&status)};
	assert_ok(binary_open(&(struct finder){0}, &request, fd, &binary));
	assert_true(binary->found);
	return binary;
}

static void stripped_functions_keep_their_extents_when_the_file_is_overwritten(void **state)
{
	Dl_info library;
	assert_true(dladdr(zlibVersion(), &library));
	struct path path = write_scratch_file(state, "copy.so", "");
	int from CLEANUP(close) = open(library.dli_fname, O_RDONLY | O_CLOEXEC);
	int to CLEANUP(close) = open(path.text, O_WRONLY | O_CLOEXEC);
	ssize_t size = sendfile(to, from, NULL, INT32_MAX);
	struct binary *original CLEANUP(binary_close) = open_program(library.dli_fname);
	struct binary *copy CLEANUP(binary_close) = open_program(path.text);
	assert_int_equal(ftruncate(to, 0), 0);
	size_t unnamed = 0;
	for (struct code_address at = {0}; at.address < (uint64_t)size; at.address += 16) {
		struct symtab_match expected, found;
		if (!symtab_find(&original->symbols, at, &expected) || expected.name ||
		    expected.is_gap)
			continue;
		unnamed++;
		assert_true(symtab_find(&copy->symbols, at, &found) && !found.is_gap);
		assert_int_equal(found.address, expected.address);
		assert_int_equal(found.size, expected.size);
	}
	if (original->names == BINARY_EXPORTS)
		assert_true(unnamed > 0);
}

static void the_chosen_alias_does_not_depend_on_order(void **state)
{
	(void)state;
	const char *names[] = {"__libc_free", "cfree", "free", "__free"};
	for (size_t first = 0; first < ARRAY_LENGTH(names); first++) {
		struct symtab table DEINIT(symtab_deinit) = {0};
		for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
			add(&table, names[(first + i) % ARRAY_LENGTH(names)], 0x100, 0x10, 0);
		assert_ok(symtab_finish(&table));
		struct symtab_match match;
		struct text aliases DEINIT(text_deinit) = {0};
		assert_true(symtab_find(&table, (struct code_address){NULL, 0x104}, &match));
		symtab_add_aliases(&table, &match, &aliases);
		assert_string_equal(match.name, "free");
		assert_string_equal(aliases.data, "cfree __free __libc_free");
	}
}

static void kallsyms_gives_offsets_and_module_sections(void **state)
{
	struct path path = write_scratch_file(state, "kallsyms",
					      "0000000000000000 A fixed_percpu_data\n"
					      "ffffffff9a000000 T startup_64\n"
					      "ffffffff9a000000 T _stext\n"
					      "ffffffffc0100000 t hot\t[demo]\n"
					      "ffffffffc0100200 t cold\t[demo]\n"
					      "ffffffffc0100040 t stranger\t[other]\n"
					      "ffffffff9a000100 T __sched_text_start\n"
					      "ffffffff9a000100 t __schedule\n"
					      "ffffffff9a000200 T _etext\n"
					      "ffffffff9b000000 t init_only\n");
	struct kallsyms kallsyms DEINIT(kallsyms_deinit) = {0};
	assert_ok(kallsyms_read(path.text, &kallsyms));
	assert_int_equal(kallsyms.text_start, 0xffffffff9a000000);
	assert_string_equal(name_at(&kallsyms.core, NULL, 0xff).text, "startup_64");
	assert_string_equal(name_at(&kallsyms.core, NULL, 0x1ff).text, "__schedule");
	assert_string_equal(name_at(&kallsyms.core, NULL, 0x1000000).text, "+200");

	struct code_section sections[] = {
		{".text", 0xffffffffc0100000, 0xffffffffc0100200, false},
		{".text.unlikely", 0xffffffffc0100200, 0xffffffffc0100300, false}};
	struct loaded_module module = {.name = "demo", .sections = {sections, 2, 2}};
	struct symtab table DEINIT(symtab_deinit) = {0};
	assert_ok(kallsyms_module_symbols(&kallsyms, &module, &table));
	assert_string_equal(name_at(&table, ".text", 0x50).text, "hot");
	assert_string_equal(name_at(&table, ".text.unlikely", 0x50).text, "cold");
	assert_string_equal(name_at(&table, ".init.text", 0x50).text, "?");
}

/* Whose name a kernel at 0xffffffffTT000000 gets, where the list itself says `name`. */
static struct path cached_name(void **state, const char *top, const char *name, const char *boot)
{
	struct path list = write_scratch_file(
		state, "kallsyms",
		path_format("%s000000 T _stext\r\n%s000100 t %s \r\n%s000200 T _etext\r\n", top,
			    top, name, top)
			.text);
	struct kallsyms kallsyms DEINIT(kallsyms_deinit) = {0};
	assert_ok(kallsyms_open_core(list.text, path_format("%s/cache", (char *)*state).text, boot,
				     &(module_list){0}, &kallsyms));
	assert_int_equal(kallsyms.text_start, strtoull(top, NULL, 16) << 24);
	assert_int_equal(kallsyms.text_end, kallsyms.text_start ? kallsyms.text_start + 0x200 : 0);
	assert_ok(kallsyms_fetch_all(list.text, &kallsyms));
	return name_at(&kallsyms.core, NULL, 0x1ff);
}

static void cached_kallsyms_gives_excerpts_until_it_is_cut(void **state)
{
	struct path cache = path_format("%s/cache", (char *)*state);
	struct path list = write_scratch_file(state, "kallsyms",
					      "ffffffff81000000 T _stext\n"
					      "ffffffff81000100 t __alias\n"
					      "ffffffff81000100 T middle\n"
					      "ffffffff81000180 t last\n"
					      "ffffffff81000200 T _etext\n");
	struct kallsyms kallsyms DEINIT(kallsyms_deinit) = {0};
	for (int i = 0; i < 2; i++) {
		kallsyms_deinit(&kallsyms);
		assert_ok(kallsyms_open_core(list.text, cache.text, "a", &(module_list){0},
					     &kallsyms));
	}
	static const struct {
		uint64_t offset;
		const char *name;
		size_t entries;
	} cases[] = {
		{0x17f, "middle", 2}, {0, "_stext", 1}, {0x100, "middle", 2}, {0x180, "last", 1}};
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		assert_ok(kallsyms_fetch_at(list.text, &kallsyms, cases[i].offset));
		assert_string_equal(name_at(&kallsyms.core, NULL, cases[i].offset).text,
				    cases[i].name);
		assert_int_equal(kallsyms.core.entries.count, cases[i].entries);
	}
	assert_int_equal(truncate(cache.text, 0), 0);
	assert_ok(kallsyms_fetch_at(list.text, &kallsyms, 0x110));
	assert_string_equal(name_at(&kallsyms.core, NULL, 0x110).text, "middle");
	assert_int_equal(kallsyms.core.entries.count, 4);
}

static void cached_kallsyms_serves_one_boot_and_reveals_nothing(void **state)
{
	struct path cache = path_format("%s/cache", (char *)*state);
	assert_string_equal(cached_name(state, "ffffffff9a", "first", "a").text, "first");
	assert_string_equal(cached_name(state, "ffffffff9a", "unread", "a").text, "first");
	assert_string_equal(cached_name(state, "0000000000", "hidden", "a").text, "?");
	assert_string_equal(cached_name(state, "ffffffff81", "rebooted", "b").text, "rebooted");
	assert_int_equal(truncate(cache.text, 220), 0);
	assert_string_equal(cached_name(state, "ffffffff81", "cut", "b").text, "cut");
	FILE *file = fopen(cache.text, "r+e");
	assert_true(file && !fseek(file, -2, SEEK_END) && fputc('X', file) == 'X' && !fclose(file));
	assert_string_equal(cached_name(state, "ffffffff81", "damaged", "b").text, "damaged");
	assert_int_equal(chmod(cache.text, 0666), 0);
	assert_string_equal(cached_name(state, "ffffffff81", "shared", "b").text, "shared");
}

/* The address of the module's one function, or 0 if the cache did not serve. */
static uint64_t cached_module_address(const char *list, const char *cache,
				      struct loaded_module module)
{
	struct kallsyms kallsyms DEINIT(kallsyms_deinit) = {0};
	assert_ok(kallsyms_open_core(list, cache, "a", &(module_list){&module, 1, 1}, &kallsyms));
	if (!kallsyms.module_symbols.count)
		return 0;
	assert_int_equal(kallsyms.module_symbols.count, 1);
	assert_string_equal(kallsyms.module_symbols.items[0].name, "hot");
	assert_true(kallsyms_has_module(&kallsyms, &module));
	return kallsyms.module_symbols.items[0].address;
}

static void cached_kallsyms_serves_the_same_build_of_a_module(void **state)
{
	struct path cache = path_format("%s/cache", (char *)*state);
	struct path list = write_scratch_file(state, "kallsyms",
					      "ffffffff81000000 T _stext\n"
					      "ffffffff81000200 T _etext\n");
	struct loaded_module built = {"demo", 0xc0000000, .build_id = {"aa"}};
	struct module_symbol symbols[] = {{"bpf", "program", 0xd0000000, BINDING_LOCAL},
					  {"demo", "hot", 0xc0000040, BINDING_LOCAL}};
	struct kallsyms read = {0xffffffff81000000, 0xffffffff81000200,
				.module_symbols = {symbols, 2, 2}};
	const struct {
		struct loaded_module module;
		uint64_t address;
	} cases[] = {
		{built, 0xc0000040},
		{{"demo", 0xc0100000, .build_id = {"aa"}}, 0xc0100040},
		{{"demo", 0xc0000000, .build_id = {"bb"}}, 0},
		{{"other", 0xc0000000, .build_id = {"aa"}}, 0},
		{{"demo", 0xc0000000, .state = MODULE_LOADING, .build_id = {"aa"}}, 0},
	};
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		kallsyms_save(cache.text, "a", &(module_list){&built, 1, 1}, &read);
		assert_int_equal(cached_module_address(list.text, cache.text, cases[i].module),
				 cases[i].address);
	}
}

static void zeroed_kallsyms_is_never_searched(void **state)
{
	struct path path = write_scratch_file(state, "kallsyms",
					      "0000000000000000 T _stext\n"
					      "0000000000000000 T schedule\n"
					      "0000000000000000 T _etext\n");
	struct kallsyms kallsyms DEINIT(kallsyms_deinit) = {0};
	assert_ok(kallsyms_read(path.text, &kallsyms));
	assert_int_equal(kallsyms.text_start, 0);
	assert_int_equal(kallsyms.core.entries.count, 0);
}

static void arm64_stubs_are_decoded(void **state)
{
	(void)state;
	/* bti c; adrp x16, +0x20 pages; ldr x17, [x16, #24] */
	const uint32_t stub[] = {0xd503245f, 0x90000110, 0xf9400e11}, jump[] = {0x17fffffc};
	struct code code = {.bytes = cursor_over(stub, sizeof(stub)), .address = 0x6d0};
	assert_int_equal(symbol_arch_arm64.stub_slot(code), 0x20018);
	code.bytes = cursor_over(jump, sizeof(jump));
	assert_int_equal(symbol_arch_arm64.stub_slot(code), 0);
	assert_int_equal(symbol_arch_arm64.jump_target(code), 0x6c0);
}

static void names_are_demangled(void **state)
{
	(void)state;
#ifndef HAVE_LIBIBERTY
	skip();
#endif
	static const char *const cases[][2] = {
		{"_ZN4demo4spinEi@plt", "demo::spin(int)@plt"},
		{"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
		{"_RNvCs1234_4demo4spin", "demo::spin"},
		{"main", ""},
		{"_Znot", ""},
	};
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		struct text readable DEINIT(text_deinit) = {0};
		assert_int_equal(demangle(cases[i][0], &readable), *cases[i][1] != '\0');
		assert_string_equal(text_string(&readable), cases[i][1]);
	}
	/* Each parameter is twice the one before, so this would expand to terabytes. */
	struct text bomb DEINIT(text_deinit) = {0}, readable DEINIT(text_deinit) = {0};
	text_add(&bomb, "_Z1f1A1BIS_S_E");
	for (int level = 1; level < 35; level++)
		text_add(&bomb, "S0_IS%1$c_S%1$c_E", level < 10 ? '0' + level : 'A' + level - 10);
	assert_false(demangle(bomb.data, &readable));
}

static void standard_library_types_are_shortened(void **state)
{
	(void)state;
#define STRING "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"
	struct text shorter DEINIT(text_deinit) = {0};
	shorten_cpp_name("my_std::fill(std::map<" STRING ", int, std::less<" STRING
			 " >, std::allocator<std::pair<" STRING
			 " const, int> > >&, std::less<int>)",
			 &shorter);
	assert_string_equal(shorter.data, "my_std::fill(map<__cxx11::string, int>&, less<int>)");
}

int run_symbols_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_symbol_never_stretches_over_a_gap),
		cmocka_unit_test(the_chosen_alias_does_not_depend_on_order),
		SCRATCH_TEST(stripped_functions_keep_their_extents_when_the_file_is_overwritten),
		SCRATCH_TEST(kallsyms_gives_offsets_and_module_sections),
		SCRATCH_TEST(cached_kallsyms_serves_one_boot_and_reveals_nothing),
		SCRATCH_TEST(cached_kallsyms_gives_excerpts_until_it_is_cut),
		SCRATCH_TEST(cached_kallsyms_serves_the_same_build_of_a_module),
		SCRATCH_TEST(zeroed_kallsyms_is_never_searched),
		cmocka_unit_test(arm64_stubs_are_decoded),
		cmocka_unit_test(names_are_demangled),
		cmocka_unit_test(standard_library_types_are_shortened),
	};
	return cmocka_run_group_tests_name("symbols", tests, NULL, NULL);
}
