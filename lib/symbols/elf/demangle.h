/* C++ and Rust names as their programmers wrote them. */
#ifndef OPLITE_SYMBOLS_ELF_DEMANGLE_H
#define OPLITE_SYMBOLS_ELF_DEMANGLE_H

#include "lib/base/text.h"

/* Adds the readable form to an empty text. Gives false, leaving it empty, if there is none. */
bool demangle(const char *name, struct text *readable);
/* Adds a demangled name without `std::` and the standard library's default template arguments. */
void shorten_cpp_name(const char *name, struct text *shorter);
/* Adds "ns::parse", for "std::string ns::parse<int>[abi:cxx11](char const*) const", to an empty
 * text. */
void bare_cpp_name(const char *readable, struct text *name);

/* Of a function's name without the ".isra.0", ".cold" and so on of the compiler's clones. */
size_t source_name_length(const char *name);

#endif
