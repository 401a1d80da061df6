/* The arguments of a PyTorch operator, and what they say about its work. */
#ifndef KS_FRAMEWORKS_TORCH_ARGUMENTS_H
#define KS_FRAMEWORKS_TORCH_ARGUMENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    KS_MOST_ARGUMENTS = 16,
    KS_MOST_SIZES = 7,
    KS_SHAPES_SIZE = 256
};

/* A tensor's sizes, a list's integers, or one integer or truth value. Any other has no values. */
typedef struct ks_torch_argument {
    bool is_tensor;
    uint16_t dtype; /* a c10::ScalarType */
    uint32_t count; /* only the first KS_MOST_SIZES are kept */
    int64_t values[KS_MOST_SIZES];
} ks_torch_argument;

/* Each tensor of a list is an argument of its own. */
typedef struct ks_torch_arguments {
    size_t count;
    bool lacks_tensors; /* that didn't fit */
    ks_torch_argument items[KS_MOST_ARGUMENTS];
} ks_torch_arguments;

/* The tensors, such as "bf16[64, 128], bf16[128, 32]". It ends in "..." if some are left out. */
void ks_torch_write_shapes(const ks_torch_arguments *arguments, char text[KS_SHAPES_SIZE]);

/* It is the same for equal arguments. */
uint64_t ks_torch_digest(const ks_torch_arguments *arguments);

/* The arithmetic of a matrix product, a convolution or attention, such as "aten::mm". 0 for any
 * other operator, and where the arguments don't settle it. */
int64_t ks_torch_count_flops(const ks_torch_arguments *arguments, const char *operation);

#endif
