// The position of each line's largest or smallest element, with the defines of reduce.h and:
//
// INDEX   the positions' type in memory: int or long
// PACKED  1 if an 8-bit element and its position fit in one integer, which saves a second pass
//
// It looks for the largest integer key. `flip` has all bits set to find the smallest element instead, and
// `reverse` to prefer the first position to the last.
#include "reduce/reduce.h"

#define POSITION_BITS 23

INLINE intv key_of(const elementv stored, const int flip)
{
#if QUANTIZED
    return CONVERT(int, stored) ^ flip;
#else
    // Both zeros get one key, and so do all NaNs.
    const intv bits = AS(int, widen(stored)), magnitude = bits & INT_MAX;
    return magnitude > as_int(INFINITY) ? INT_MAX : (bits ^ flip) < 0 ? -magnitude : magnitude;
#endif
}

INLINE intv positions(const int at)
{
    return WALK == ROWS ? at + lane_numbers() : (intv)at;
}

KERNEL void arg_extremum(
    const __global element *restrict src, __global INDEX *restrict dst, const Lines lines, const int flip,
    const int reverse)
{
    FOR_EACH_TASK(lines, int) {
        const Line line = line_of(lines, task);
#if PACKED
        const int low = (1 << POSITION_BITS) - 1, mask = (flip & ~low) | (reverse & low);
        EXTREME(lines, line, int, best, LARGER, INT_MIN,
                (key_of(load_at(src, lines, line, at), 0) << POSITION_BITS | positions(at)) ^ mask)
        VECTOR(INDEX) found = CONVERT(INDEX, (best ^ mask) & low);
#else
        EXTREME(lines, line, int, key, LARGER, INT_MIN, key_of(load_at(src, lines, line, at), flip))
        EXTREME(lines, line, int, best, LARGER, INT_MIN,
                key_of(load_at(src, lines, line, at), flip) == key ? positions(at) ^ reverse : INT_MIN)
        VECTOR(INDEX) found = CONVERT(INDEX, best ^ reverse);
#endif
        if (line.leads) STORE_PER_LINE(INDEX, dst + line.result, found);
    }
}
