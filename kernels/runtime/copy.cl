// The device's copy rate. Each work-item copies RUN neighbouring vectors.
#include "common/prelude.h"

KERNEL void copy(__global const uint4 *restrict from, __global uint4 *restrict to)
{
    const size_t first = get_global_id(0) * RUN;
    for (int i = 0; i < RUN; i++)
        to[first + i] = from[first + i];
}
