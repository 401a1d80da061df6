/* Some libraries run every operation through a few kernel templates, whose names say nothing. */
#ifndef KS_FRAMEWORKS_FUNCTORS_H
#define KS_FRAMEWORKS_FUNCTORS_H

#include "base/text.h"

/* Where the full name of such a kernel says what it does, as "FillFunctor" does in
 * "vectorized_elementwise_kernel<4, FillFunctor<float>, ...>". NULL for any other kernel. */
const char *ks_find_functor(const char *full_name, size_t *length);

/* Appends such as "<FillFunctor>", or nothing for any other kernel. */
void ks_text_add_functor(ks_text *text, const char *full_name);

#endif
