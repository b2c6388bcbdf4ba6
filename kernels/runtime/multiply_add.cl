// The device's multiply-add peak. Each work-item advances CHAINS independent sums of LANES floats, STEPS times.
#include "common/prelude.h"

#if LANES == 1
typedef float Register;
#else
typedef JOIN(float, LANES) Register;
#endif

// On PoCL, fma() would be a call.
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
