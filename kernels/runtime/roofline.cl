// The device's limits. Defines: LANES, the floats in one register; CHAINS; STEPS; RUN, in 16-byte units.
#include "common/prelude.h"

#if LANES == 1
typedef float Register;
#else
typedef JOIN(float, LANES) Register;
#endif

// Each work-item advances CHAINS independent sums STEPS times. On PoCL, fma() would be a call.
KERNEL void multiply_add(__global Register *out, const float factor, const float term)
{
    Register sums[CHAINS];
    UNROLLED for (int chain = 0; chain < CHAINS; chain++)
        sums[chain] = (Register)(get_global_id(0) + chain);
    for (int step = 0; step < STEPS; step++) {
        UNROLLED for (int chain = 0; chain < CHAINS; chain++)
            sums[chain] = sums[chain] * factor + term;
    }
    Register total = 0;
    UNROLLED for (int chain = 0; chain < CHAINS; chain++)
        total += sums[chain];
    out[get_global_id(0)] = total;
}

// Each work-item copies RUN neighbouring vectors.
KERNEL void copy(__global const uint4 *restrict from, __global uint4 *restrict to)
{
    const size_t first = get_global_id(0) * RUN;
    for (int i = 0; i < RUN; i++)
        to[first + i] = from[first + i];
}
