// Converts elements from one type to another. Each work-item takes a piece: one vector, or on a CPU many.
//
// FROM, TO     the types in memory; FROM_HALF is 1 if the first holds the bits of a half
// METHOD       one of those below
// LEAST, MOST  the bounds of SATURATE; the largest output of TRUNCATE
// SCALED       1 if either side is quantized
// PER_CHANNEL  1 if each run of elements has its own multiplier; no vector may straddle two runs
//
// A vector may span two registers. On those a built-in crashes PoCL's compiler for Zen 4, so none is called.
#include "common/intrinsics.h"

#pragma OPENCL FP_CONTRACT OFF

#define TO_FLOAT 1
#define TO_HALF 2
#define QUANTIZE 3
#define TRUNCATE 4
#define SATURATE 5
#define WRAP 6

typedef VECTOR(FROM) fromv;
typedef VECTOR(TO) tov;

typedef struct {
    float in_zero, multiplier;
    float low, high;  // the output's range, in steps from out_zero
    int out_zero;
} Conversion;

INLINE floatv real_of(const fromv stored, const Conversion c)
{
#if FROM_HALF
    const floatv x = float_from_half(stored);
#else
    const floatv x = CONVERT(float, stored);
#endif
    return SCALED ? (x - c.in_zero) * c.multiplier : x;
}

INLINE floatv in_range(const floatv x, const Conversion c)
{
    return clamped(x == x ? x : (floatv)0, c.low, c.high);
}

INLINE tov converted(const fromv stored, const Conversion c)
{
#if METHOD == TO_FLOAT
    return real_of(stored, c);
#elif METHOD == TO_HALF
    return half_from_float(real_of(stored, c));
#elif METHOD == QUANTIZE
    return CONVERT(TO, rounded_plus(in_range(real_of(stored, c), c), c.out_zero));
#elif METHOD == TRUNCATE
    // No float equals the largest wide integers, so their low bits are set afterwards.
    const floatv x = real_of(stored, c);
    return CONVERT(TO, in_range(x, c)) | (CONVERT(TO, x > c.high ? (intv)1 : (intv)0) * (TO)MOST);
#elif METHOD == SATURATE
    const fromv least = (FROM)LEAST, most = (FROM)MOST;
    return CONVERT(TO, stored < least ? least : stored > most ? most : stored);
#else
    return CONVERT(TO, stored);
#endif
}

KERNEL void cast(
    const __global FROM *restrict src, __global TO *restrict dst, const __global float *restrict multipliers,
    const Conversion conversion, const uint count, const uint pieces, const uint width, const FastDiv run,
    const FastDiv channels)
{
    const uint piece = get_global_id(0), first = piece * width;
    if (piece >= pieces) return;
    const uint end = !SERIAL ? first + VEC : piece == pieces - 1 ? count : first + width;
    Conversion c = conversion;
    for (uint start = first; start < end; start += VEC) {
        // A ragged last vector steps back over its neighbour.
        const uint at = min(start, end - VEC);
        if (PER_CHANNEL) {
            uint position = at;
            divmod(&position, run);
            c.multiplier = multipliers[divmod(&position, channels)];
        }
        EMIT(TO, dst + at, converted(LOAD(FROM, src + at), c));
    }
    END_STREAM();
}
