/* The types of the running kernel and its modules, from /sys/kernel/btf. */
#ifndef OPLITE_SYMBOLS_CALLS_BTF_TYPES_H
#define OPLITE_SYMBOLS_CALLS_BTF_TYPES_H

#include "lib/symbols/calls/function_info.h"

struct btf_reader {
	/* A module's BTF extends the kernel's, which is `base`. NULL if there is none. */
	struct btf *(*open)(const char *module, struct btf *base);
	void (*close)(struct btf *btf);
	/* Leaves the signature unknown unless exactly one function has the name. */
	void (*signature)(const struct btf *btf, const char *function, const struct call_arch *arch,
			  struct signature *signature);
};

/* A program that names it is linked to libbpf. In a build without that, `open` is NULL. */
extern const struct btf_reader kernel_btf_reader;

#endif
