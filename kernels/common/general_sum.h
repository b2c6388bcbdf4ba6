// What the general kernels of convolutions and matrix products share: one sum of any length, and its last step.
#pragma once
#include "common/epilogue.h"

#if QUANTIZED
typedef long sum_type;
typedef int bias_type;
#define PRODUCT(x, w) ((long)((x) - e.in_zero) * ((w) - e.weight_zero))

// An activation that is more than a clamp comes as stairs: the value at which each starts and its level,
// both as floats, in rising order.
INLINE element from_steps(const float steps, const __global float *stairs, int count, const Epilogue e)
{
    if (count == 0) return to_element(steps, e);
    while (count > 1) {
        const int lower = count / 2;
        const bool above = steps >= stairs[2 * lower];
        stairs += above ? 2 * lower : 0;
        count = above ? count - lower : lower;
    }
    return (element)stairs[1];
}
#else
typedef float sum_type;
typedef element bias_type;
#define PRODUCT(x, w) (widen(x) * widen(w))
#endif
