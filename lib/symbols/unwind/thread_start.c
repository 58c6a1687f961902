#include "lib/symbols/unwind/thread_start.h"

#include "lib/symbols/unwind/unwind_scan.h"

enum {
	START_CODE_SIZE = 96, /* such code calls out within this many bytes */
	LONGEST_MAIN_CALLER = 2048,
	MAX_DYNAMIC_SIZE = 4096,
	MAX_SYMBOL_BYTES = 16 << 20
};

/* The dynamic loader and a static PIE have no interpreter either, but they need no library. */
static bool is_library(const struct elf_file *file, struct segment_reader *reader)
{
	bool is_64_bit = file->header.e_ident[EI_CLASS] == ELFCLASS64;
	uint64_t dynamic = 0;
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type == PT_INTERP)
			return false;
		dynamic = segment.p_type == PT_DYNAMIC ? segment.p_vaddr : dynamic;
	}
	struct cursor tags = segment_reader_read(reader, dynamic, dynamic ? MAX_DYNAMIC_SIZE : 0);
	for (uint64_t tag; (tag = is_64_bit ? cursor_u64(&tags) : cursor_u32(&tags));
	     cursor_bytes(&tags, is_64_bit ? 8 : 4)) {
		if (tag == DT_NEEDED)
			return true;
	}
	return false;
}

void thread_starts_init(struct thread_starts *starts, const struct elf_file *file,
			struct segment_reader *code, const struct unwind_arch *arch)
{
	struct elf_section section;
	*starts = (struct thread_starts){
		.file = file,
		.code = code,
		.arch = arch,
		.is_program = file->header.e_type == ET_EXEC ||
			      elf_find_section(file->elf, ".interp", &section),
		.entry = is_library(file, code) ? 0 : file->header.e_entry};
}

bool thread_starts_near_entry(const struct thread_starts *starts, uint64_t address)
{
	uint64_t distance = address - starts->entry;
	return starts->entry && distance < START_CODE_SIZE &&
	       distance < unwind_scan_straight_size(starts->code, starts->arch, starts->entry,
						    START_CODE_SIZE);
}

bool thread_starts_at(struct thread_starts *starts, uint64_t function, uint64_t address)
{
	/* A new thread's first code follows the system call that made it. */
	static const struct {
		unsigned machine;
		const char *bytes;
		size_t size;
	} signs[] = {
		{EM_X86_64, "\x0f\x05\x48\x85\xc0", 5}, /* syscall; test %rax, %rax */
		{EM_X86_64, "\x0f\x05\x85\xc0", 4},     /* syscall; test %eax, %eax */
		{EM_386, "\xcd\x80", 2},                /* int $0x80 */
		{EM_386, "\x65\xff\x15\x10", 4},        /* call *%gs:0x10 */
		{EM_AARCH64, "\x01\x00\x00\xd4", 4},    /* svc #0 */
		/* _start, if another entry point leads to it: mov %rdx, %r9; pop %rsi */
		{EM_X86_64, "\x49\x89\xd1\x5e", 4},
	};
	/* The loader's entry code goes on in a second function, _dl_start_user. */
	if (function == starts->entry ||
	    (!starts->is_program && thread_starts_near_entry(starts, function)))
		return true;
	struct cursor code =
		segment_reader_read(starts->code, address - START_CODE_SIZE, START_CODE_SIZE + 4);
	for (size_t i = 0; i < ARRAY_LENGTH(signs); i++) {
		if (signs[i].machine == starts->file->header.e_machine &&
		    memmem(code.at, cursor_left(&code), signs[i].bytes, signs[i].size))
			return true;
	}
	return false;
}

/* By the code, as Go's unwind data may give these a caller, or may have been stripped. */
bool thread_starts_in_go(struct thread_starts *starts, uint64_t address)
{
	/* A goroutine returns to the second instruction of runtime.goexit: nop; call. */
	if (starts->arch->machine == EM_AARCH64) {
		const uint32_t nop = 0xaa0003e0, bl = 0x25;
		struct cursor code = segment_reader_read(starts->code, address - 3, 8);
		return address % 16 == 3 && cursor_u32(&code) == nop &&
		       cursor_u32(&code) >> 26 == bl;
	}
	struct cursor code = segment_reader_read(starts->code, address, 8);
	uint64_t bytes = cursor_u64(&code);
	/* In runtime.clone, the child ends "call *%r12" here, and goes on "mov $111, %edi". */
	return (bytes & 0xffff00000000ffff) == 0xcc9000000000e890 ||
	       (bytes & 0xffffffffffff) == 0x0000006fbfd4;
}

static void read_symbols(struct thread_starts *starts, const struct elf_section *section)
{
	static const char *const names[] = {"__libc_start_main", "__libc_start_call_main",
					    "start_thread"};
	Elf_Data *data = elf_section_data(section);
	GElf_Sym symbol;
	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		if (symbol.st_shndx == SHN_UNDEF || GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
			continue;
		const char *name =
			elf_strptr(starts->file->elf, section->header.sh_link, symbol.st_name);
		if (name && section->header.sh_type == SHT_DYNSYM && !strcmp(name, "_setjmp"))
			starts->setjmp = symbol.st_value;
		for (size_t n = 0; name && n < ARRAY_LENGTH(names); n++) {
			if (!strcmp(name, names[n]))
				starts->main_callers[n] = symbol.st_value;
		}
	}
}

/* In a stripped glibc, those two are the only functions that call _setjmp. */
static bool calls_setjmp(struct thread_starts *starts, uint64_t function, uint64_t address)
{
	if (!starts->setjmp || address - function > LONGEST_MAIN_CALLER)
		return false;
	struct cursor code = segment_reader_read(starts->code, function, address - function);
	for (uint64_t end = function + 5; cursor_left(&code) >= 5; end++) {
		bool is_call = cursor_u8(&code) == 0xe8;
		struct cursor operand = code;
		if (is_call && (uint32_t)(starts->setjmp - end) == cursor_u32(&operand))
			return true;
	}
	return false;
}

bool thread_starts_calls_main(struct thread_starts *starts, uint64_t function, uint64_t address)
{
	for (struct elf_section section = {0};
	     !starts->has_read_symbols && elf_next_section(starts->file->elf, &section);) {
		if ((section.header.sh_type == SHT_DYNSYM ||
		     section.header.sh_type == SHT_SYMTAB) &&
		    section.header.sh_size <= MAX_SYMBOL_BYTES)
			read_symbols(starts, &section);
	}
	starts->has_read_symbols = true;
	for (size_t i = 0; i < ARRAY_LENGTH(starts->main_callers); i++) {
		if (starts->main_callers[i] == function)
			return true;
	}
	/* On arm64 the C library keeps frame pointers, so its chains reach the very start. */
	return starts->file->header.e_machine != EM_AARCH64 &&
	       calls_setjmp(starts, function, address);
}
