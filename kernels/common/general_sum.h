// What the general kernels of convolutions and matrix products share: an accumulator for sums of any length,
// and the epilogue of a quantized activation that is more than a clamp.
#pragma once
#include "common/epilogue.h"

#if QUANTIZED
typedef long sum_type;
typedef int bias_type;
#define PRODUCT(x, w) ((long)((x) - e.in_zero) * ((w) - e.weight_zero))

// A binary search of the activation table, whose `count` rows are (first argument, stored result) in rising order.
// A clamp has no rows.
INLINE element activate_by_table(const float steps, const __global float *table, int count, const Epilogue e)
{
    if (count == 0) return to_element(steps, e);
    while (count > 1) {
        const int lower = count / 2;
        const bool above = steps >= table[2 * lower];
        table += above ? 2 * lower : 0;
        count = above ? count - lower : lower;
    }
    return (element)table[1];
}
#else
typedef float sum_type;
typedef element bias_type;
#define PRODUCT(x, w) (widen(x) * widen(w))
#endif
