// The element type in memory. Kernels compute on floats, which hold every such element exactly.
//
// ELEMENT    float, ushort (the bits of a half), uchar, char or short
// HALF       1 for F16
// QUANTIZED  1 for the integer types
#pragma once
#include "common/intrinsics.h"

typedef ELEMENT element;
typedef VECTOR(ELEMENT) elementv;

INLINE floatv widen(const elementv stored)
{
#if HALF
    return float_from_half(stored);
#elif QUANTIZED
    return CONVERT(float, CONVERT(int, stored));
#else
    return stored;
#endif
}

#if !QUANTIZED
INLINE elementv narrow(const floatv value)
{
#if HALF
    return half_from_float(value);
#else
    return value;
#endif
}
#endif

// Stores the first `count` lanes, `step` elements apart.
INLINE void store_lanes(__global element *dst, const int step, elementv value, const int count)
{
    UNROLLED for (int lane = 0; lane < VEC; lane++)
        if (lane < count) dst[lane * step] = LANE(element, value, lane);
}
