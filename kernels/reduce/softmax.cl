// Softmax of lines in three passes: the peak, the sum of exponentials, the results. With the defines of reduce.h and:
//
// LOG  1 for the logarithm (floats only)
//
// `sign` is beta's. Elements are multiplied by it first, so that the peak is always the largest.
#include "reduce/reduce.h"

#if QUANTIZED
INLINE uintv look_up(const __global uint *table, intv places)
{
    uintv values;
    UNROLLED for (int lane = 0; lane < VEC; lane++) LANE(uint, values, lane) = table[LANE(int, places, lane)];
    return values;
}

// Rounds `power / sum * gain / 2^(shift + 2)`, given `inverse = gain * 2^31 / sum`.
INLINE elementv share_of(const uintv power, const uintv inverse, const int shift, const int zero, const int highest)
{
    const intv share = CONVERT(int, CONVERT(long, power) * CONVERT(long, inverse) >> 32);
    const intv stored = (((share >> shift) + 1) >> 1) + zero;
    return CONVERT(ELEMENT, stored > highest ? highest : stored);
}

KERNEL void softmax_quantized(
    const __global element *restrict src, const __global uint *restrict exponentials, __global element *restrict dst,
    const Lines lines, const int sign, const uint gain, const int shift, const int zero, const int highest)
{
#define X (CONVERT(int, load_at(src, lines, line, at)) * sign)
    FOR_EACH_TASK(lines, long) {
        const Line line = line_of(lines, task);
        EXTREME(lines, line, int, peak, LARGER, INT_MIN, X)
        SUM(lines, line, long, sum, look_up(exponentials, peak - X))
        if (TEAMS) sum = sum == 0 ? 1 : sum;  // A spare team has summed nothing.
        const VECTOR(long) quotient = ((long)gain << 31) / PER_LINE(long, sum);
        const uintv inverse = CONVERT(uint, quotient);
        ALONG(lines, line,
              store_at(dst, lines, line, at, share_of(look_up(exponentials, peak - X), inverse, shift, zero, highest)))
    }
}
#else
// e^z for z <= 0 or NaN, as 2^n * e^r with |r| <= ln(2) / 2. A driver's exp pays for cases that cannot occur here.
INLINE floatv decay(const floatv z)
{
    // The sum rounds to an integer, and holds the exponent field of 2^n in its low bits.
    const float rounder = 0x1.8p23f + 127;
    const floatv rounded = z * M_LOG2E_F + rounder, n = rounded - rounder;
    const floatv r = z - n * 0x1.62e4p-1f - n * 0x1.7f7d1cp-20f;
    const floatv rest = 1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720)));
    const floatv series = 1 + r * (1 + r * (0.5f + r * rest));
    return z < -87 ? 0 : series * AS(float, AS(int, rounded) << 23);
}

// A CPU keeps a row's exponentials in the output, where that loses no precision.
#define KEEPS (SERIAL && WALK == ROWS && !HALF && !LOG)

INLINE floatv kept(__global element *dst, const floatv power)
{
#if KEEPS
    STORE(float, dst, power);
#endif
    return power;
}

KERNEL void softmax(
    const __global element *restrict src, __global element *restrict dst, const Lines lines, const float sign,
    const float steepness)
{
    // A fused `x * sign - peak` keeps `-peak` across the barriers, where Intel's CPU compiler takes it to be uniform.
#pragma OPENCL FP_CONTRACT OFF
#define X (widen(load_at(src, lines, line, at)) * sign)
#define Z ((X - peak) * steepness)
    FOR_EACH_TASK(lines, float) {
        const Line line = line_of(lines, task);
        // NaN need not win here, since it spoils the sum.
        EXTREME(lines, line, float, peak, LARGER, -INFINITY, X)
        SUM(lines, line, float, sum, kept(dst + offset_at(lines, line, at), decay(Z)))
#if LOG
        const floatv log_sum = log(PER_LINE(float, sum));
        ALONG(lines, line, store_at(dst, lines, line, at, narrow(Z - log_sum)))
#else
        const floatv inverse = 1 / PER_LINE(float, sum);
#if KEEPS
        // The tail is read before the loop scales what it overlaps.
        const floatv tail = load_at(dst, lines, line, line.end - VEC);
        BEFORE_TAIL(lines, line) store_at(dst, lines, line, at, load_at(dst, lines, line, at) * inverse);
        AT_TAIL(line, store_at(dst, lines, line, at, tail * inverse))
#else
        ALONG(lines, line, store_at(dst, lines, line, at, narrow(decay(Z) * inverse)))
#endif
#endif
    }
}
#endif
