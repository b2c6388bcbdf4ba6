// The device's limits. Defines: REAL, the type of one register; CHAINS; STEPS; RUN, in 16-byte units.

// Each work-item advances CHAINS independent sums STEPS times. On PoCL, fma() would be a call.
__attribute__((flatten)) kernel void multiply_add(global float *out, float factor, float term)
{
    REAL sums[CHAINS];
#pragma unroll
    for (int chain = 0; chain < CHAINS; chain++)
        sums[chain] = (REAL)(get_global_id(0) + chain);
    for (int step = 0; step < STEPS; step++) {
#pragma unroll
        for (int chain = 0; chain < CHAINS; chain++)
            sums[chain] = sums[chain] * factor + term;
    }
    REAL total = 0;
#pragma unroll
    for (int chain = 0; chain < CHAINS; chain++)
        total += sums[chain];
    ((global REAL *)out)[get_global_id(0)] = total;
}

// Each work-item copies RUN neighbouring vectors.
__attribute__((flatten)) kernel void copy(global const uint4 *restrict from, global uint4 *restrict to)
{
    const size_t first = get_global_id(0) * RUN;
    for (int i = 0; i < RUN; i++)
        to[first + i] = from[first + i];
}
