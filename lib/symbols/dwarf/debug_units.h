/* A binary's DWARF, opened, and its compilation units by address. Private to lib/symbols. */
#ifndef OPLITE_SYMBOLS_DWARF_DEBUG_UNITS_H
#define OPLITE_SYMBOLS_DWARF_DEBUG_UNITS_H

#include <elfutils/libdwfl.h>

#include "lib/base/bus_guard.h"
#include "lib/symbols/dwarf/debug_sections.h"
#include "lib/symbols/find/binary.h"

struct unit_range {
	uint64_t start, end;
	Dwarf_Off unit; /* the offset of its first DIE */
};

struct debug_units {
	bool needs_locations; /* of variables; set before it is opened */
	struct bus_guard guard;
	struct debug_sections sections;
	Dwarf *dwarf;          /* NULL if there is none that can be read */
	struct error *failure; /* the first reason why some or all of it could not be read */
	Dwfl *relocated;       /* for a module; owns `dwarf` */
	VECTOR(uint64_t) section_starts; /* where libdwfl put a module's sections, by index */
	VECTOR(struct unit_range) ranges;
	VECTOR(struct unit_range) discarded;
	bool has_all_units;
	bool is_confined; /* as in struct elf_file */
	/* What dwz moved to another file. */
	struct elf_file *shared_file; /* NULL if the binary owns it */
	struct debug_sections shared_sections;
	Dwarf *shared;
};

/* The file with the DWARF, unless it has changed since its identity was checked. */
const struct elf_file *debug_units_file(const struct binary *binary);
/* Start from a zeroed one. */
struct error *debug_units_open(const struct binary *binary, struct debug_units *units);
/* Keeps libdw's last error as the failure, unless there is one already. */
void debug_units_note_failure(struct debug_units *units);
/* Whether a file was written to while it was read, so that no answer can be trusted. */
bool debug_units_are_stale(const struct debug_units *units, const struct elf_file *file);
/* Frees what libdw has read so far. Not for a module. */
void debug_units_restart(struct debug_units *units);
void debug_units_close(struct debug_units *units);
/* Gives the address as the DWARF has it, and the unit that holds it, or 0. */
struct error *debug_units_find(struct debug_units *units, struct code_address at, Dwarf_Off *unit,
			       uint64_t *address);

#endif
