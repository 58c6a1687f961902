/* Recognises the code in which a process or a thread starts. Private to lib/symbols. */
#ifndef OPLITE_SYMBOLS_UNWIND_THREAD_START_H
#define OPLITE_SYMBOLS_UNWIND_THREAD_START_H

#include "lib/symbols/elf/segment_reader.h"
#include "lib/symbols/elf/unwind_rule.h"

struct thread_starts {
	const struct elf_file *file;
	struct segment_reader *code;
	const struct unwind_arch *arch;
	bool is_program;
	uint64_t entry; /* 0 for a library, whose e_entry is never run */
	/* From the symbols, which are read when they are first needed. */
	bool has_read_symbols;
	uint64_t setjmp, main_callers[3];
};

/* It borrows both. */
void thread_starts_init(struct thread_starts *starts, const struct elf_file *file,
			struct segment_reader *code, const struct unwind_arch *arch);
/* Whether the code at the entry point runs straight on to this address. */
bool thread_starts_near_entry(const struct thread_starts *starts, uint64_t address);
/* For a function that declares no caller: whether it is an entry point, or the child of a clone. */
bool thread_starts_at(struct thread_starts *starts, uint64_t function, uint64_t address);
/* For Go 1.17 and older: whether this call, or planted return, starts a goroutine or a thread. */
bool thread_starts_in_go(struct thread_starts *starts, uint64_t address);
/* Whether the function is the C library's caller of main, or of a new thread's own function. */
bool thread_starts_calls_main(struct thread_starts *starts, uint64_t function, uint64_t address);

#endif
