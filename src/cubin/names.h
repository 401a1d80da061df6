/* Turns symbols into the names that people read. Results are the caller's to free, and are NULL
 * only without memory. */
#ifndef KS_CUBIN_NAMES_H
#define KS_CUBIN_NAMES_H

#include <stdbool.h>
#include <stddef.h>

#define KS_LAMBDA "lambda"

/* "_ZN2at3addIfEEvPT_" gives "void at::add<float>(float*)". Any other symbol is copied as is. */
char *ks_name_demangle(const char *symbol);

/* "void at::add<float>(float*)" gives "add": what ncu prints. */
char *ks_name_bare(const char *demangled);

/* The same, except that an operator keeps its class, as in "Scale::operator()", or is KS_LAMBDA. */
char *ks_name_in_tree(const char *demangled);

/* libstdc++ refuses symbols of over 1,024 characters, which CUTLASS's often are, so a full name may
 * still be mangled. */
bool ks_name_is_mangled(const char *name);

/* Finds "add" in a part of a symbol that starts with "N2at3add". It points into the symbol, and is
 * NULL if no name starts there. */
const char *ks_name_in_mangled(const char *at, size_t *size);

bool ks_is_in_identifier(char character);

#endif
