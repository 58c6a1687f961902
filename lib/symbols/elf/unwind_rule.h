/* How to get from one instruction to its caller, small enough to keep for each address. */
#ifndef OPLITE_SYMBOLS_ELF_UNWIND_RULE_H
#define OPLITE_SYMBOLS_ELF_UNWIND_RULE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The general registers. Each unwind_arch gives the others their numbers. */
enum unwind_register {
	UNWIND_IP,
	UNWIND_SP,
	UNWIND_FP,
	UNWIND_LINK, /* on Arm */
	UNWIND_REGISTERS = 33,
	UNWIND_CFA = UNWIND_REGISTERS,
	UNWIND_EXPRESSION,
	UNWIND_NOTHING,
};

/*
 * base + offset; if `loads`, the word at that address, plus the addend. With UNWIND_EXPRESSION,
 * the offset and the addend are the start and the size of an expression in the rule.
 */
struct unwind_value {
	uint8_t base;
	bool loads;
	int16_t addend;
	int32_t offset;
};

enum unwind_kind {
	RULE_MISSING,
	RULE_UNUSABLE,
	RULE_ROOT, /* a thread starts here */
	RULE_CALL,
	RULE_SIGNAL
};

/* What a Go frame is to the chain of frame pointers, and to the goroutine's stack. */
enum go_frame {
	GO_NONE,
	GO_BY_DWARF, /* of Go 1.17 or older, whose CFI is silent about frame pointers */
	GO_UNLINKED, /* the frame pointer is its caller's */
	GO_LINKED,
	GO_STAND_IN, /* planted where a goroutine called C */
	/* From here on, the chain alone would mislead. */
	GO_INJECTED, /* by a signal handler, so its return address is the interrupted instruction */
	GO_SIGNAL_RETURN,
	GO_LINKED_TWICE, /* its inner frame record has no return address */
	/* From here on, the SP may be on another stack than the caller's frame. */
	GO_SWITCH,
	GO_UNLINKED_SWITCH,
	GO_CALLBACK,
	GO_ABANDONED /* its goroutine may have been moved, or be running on another thread */
};

/* How a call instruction in Go code leads to some function. */
enum go_route {
	GO_ROUTE_NONE,     /* it is no call in Go code */
	GO_ROUTE_INDIRECT, /* or through a tail call */
	GO_ROUTE_DIRECT,
	GO_ROUTE_ONE_SITE,  /* it goes to a function that has one call of that one */
	GO_ROUTE_SOME_SITE, /* or several */
	GO_ROUTE_ELSEWHERE  /* or none */
};

/* It has no padding, so that it can be a table's key. */
struct unwind_rule {
	enum unwind_kind kind;
	bool is_inferred; /* from the machine code, for want of unwind data */
	bool is_doubtful; /* inferred from a path that may not be a way out */
	uint8_t go;       /* an enum go_frame */
	bool restores_sp; /* the caller's SP is `saved_sp`, and not the CFA */
	uint64_t changed; /* a bit for each register from UNWIND_FP on that has a value below */
	/* The caller's registers. Its SP is the CFA, on which the others may be based. */
	struct unwind_value registers[UNWIND_REGISTERS], saved_sp;
	unsigned char expressions[64];
};

static inline void unwind_rule_set(struct unwind_rule *rule, int index, struct unwind_value value)
{
	rule->registers[index] = value;
	rule->changed |= UINT64_C(1) << index;
}

struct unwind_arch {
	unsigned machine, word_size;
	int register_count;
	bool pushes_return_address;
	/* By unwind_register: DWARF's numbers, and the bits of perf_event's register mask. */
	uint8_t dwarf_numbers[UNWIND_REGISTERS], perf_numbers[UNWIND_REGISTERS];
	uint64_t address_mask; /* without Arm's pointer authentication code */
	/* For code with no unwind data: just after a call, and with a frame pointer set up. */
	struct unwind_rule at_entry, in_frame;
	/* Code that returns from a signal handler and lacks usable unwind data, and its rule. */
	const char *signal_code;
	size_t signal_code_size;
	struct unwind_rule at_signal_code;
};

extern const struct unwind_arch unwind_arch_x86_64, unwind_arch_i386, unwind_arch_arm64;

/* By the kernel's name for its machine, and the task's width. NULL if we cannot unwind it. */
const struct unwind_arch *unwind_arch_find(const char *machine_name, bool is_32_bit);
uint64_t unwind_arch_register_mask(const struct unwind_arch *arch);
/* The unwind_register that has this DWARF number, or UNWIND_NOTHING. */
int unwind_arch_register(const struct unwind_arch *arch, uint64_t dwarf_number);

#endif
