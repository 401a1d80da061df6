#include "frameworks/torch_arguments.h"

#include <string.h>

#include "base/error.h"
#include "base/map.h"

enum {
    LONGEST_NUMBER = 20,
    LONGEST_TENSOR = 32 + KS_MOST_SIZES * (LONGEST_NUMBER + 2)
};

/* As PyTorch's compiler prints them. Saved models hold these numbers, so they never change. */
// clang-format off
static const char *const dtypes[] = {
    "u8", "i8", "i16", "i32", "i64", "f16", "f32", "f64", "c32", "c64", "c128", "b8",
    "qint8", "quint8", "qint32", "bf16",
    [23] = "f8e5m2", "f8e4m3fn", "f8e5m2fnuz", "f8e4m3fnuz", "u16", "u32", "u64",
    [44] = "f8e8m0fnu", "f4e2m1fnx2"};
// clang-format on

/* With changing shapes this runs for each launch, where snprintf would cost more than the rest. */
static char *write_number(char *next, uint64_t number) {
    if (number >= 10)
        next = write_number(next, number / 10);
    *next = (char)('0' + number % 10);
    return next + 1;
}

static char *write_tensor(char *next, const ks_torch_argument *tensor) {
    const char *dtype = tensor->dtype < KS_COUNT(dtypes) ? dtypes[tensor->dtype] : NULL;
    next = stpcpy(stpcpy(next, dtype ? dtype : "?"), "[");
    for (size_t at = 0; at < tensor->count && at < KS_MOST_SIZES; at++)
        next = write_number(stpcpy(next, at ? ", " : ""), (uint64_t)tensor->values[at]);
    return stpcpy(next, tensor->count > KS_MOST_SIZES ? ", ...]" : "]");
}

void ks_torch_write_shapes(const ks_torch_arguments *arguments, char text[KS_SHAPES_SIZE]) {
    char all[KS_SHAPES_SIZE + LONGEST_TENSOR], *end = all;
    bool is_cut = arguments->lacks_tensors;
    for (size_t at = 0; at < arguments->count; at++) {
        if (!arguments->items[at].is_tensor)
            continue;
        char *longer = write_tensor(stpcpy(end, end > all ? ", " : ""), &arguments->items[at]);
        if (longer + sizeof ", ..." > all + KS_SHAPES_SIZE) {
            is_cut = true;
            break;
        }
        end = longer;
    }
    end = stpcpy(end, is_cut ? ", ..." : "");
    memcpy(text, all, (size_t)(end - all) + 1);
}

uint64_t ks_torch_digest(const ks_torch_arguments *arguments) {
    int64_t words[1 + KS_MOST_ARGUMENTS * (2 + KS_MOST_SIZES)], *next = words;
    *next++ = arguments->lacks_tensors;
    for (const ks_torch_argument *own = arguments->items; own < arguments->items + arguments->count;
         own++) {
        *next++ = own->is_tensor ? own->dtype : KS_NONE;
        *next++ = own->count;
        for (size_t at = 0; at < own->count && at < KS_MOST_SIZES; at++)
            *next++ = own->values[at];
    }
    return ks_hash(words, (size_t)(next - words) * sizeof *words);
}
