// What the CPU kernels of phases.h share: a tile of TILE_CELLS x TILE_VECTORS registers, which multiplies
// rows of input by a panel of weights, and its way to NHWC pixels.
//
// A vector that would pass its group's last channel moves back until it fits, and repeats a few.
//
// ROWS  the address space of the rows
#pragma once
#include "conv/phases.h"

// A quantized row holds 16-bit distances from real zero, and each of its numbers is a pair of them.
#if QUANTIZED
#define UNIT short
#else
#define UNIT float
#endif
typedef UNIT unit;
enum { PAIR = QUANTIZED ? 2 : 1, PANEL = TILE_VECTORS * VEC };

#define FOR_EACH_CELL(m) UNROLLED for (int m = 0; m < TILE_CELLS; m++)
#define FOR_EACH_VECTOR(v) UNROLLED for (int v = 0; v < TILE_VECTORS; v++)
#define FOR_EACH_SUM(m, v) FOR_EACH_CELL(m) FOR_EACH_VECTOR(v)

#define LOAD_LOCAL(type, p) LOAD_N(__local, type, VEC, p)
#define STORE_LOCAL(type, p, v) STORE_N(__local, type, VEC, p, v)

INLINE VECTOR(UNIT) to_units(const elementv stored, const Epilogue e)
{
#if QUANTIZED
    return CONVERT(short, stored) - (short)e.in_zero;
#else
    return widen(stored);
#endif
}

INLINE unit to_unit(const element stored, const Epilogue e)
{
    VECTOR(UNIT) units = to_units(stored, e);
    return LANE(unit, units, 0);
}

INLINE void copy_run(__local unit *to, const __global element *from, const int count, const Epilogue e)
{
    if (count < VEC) {
        ROLLED for (int i = 0; i < count; i++) to[i] = to_unit(from[i], e);
        return;
    }
    ROLLED for (ptrdiff_t i = 0; i < count - VEC; i += VEC)
        STORE_LOCAL(UNIT, to + i, to_units(LOAD(ELEMENT, from + i), e));
    STORE_LOCAL(UNIT, to + count - VEC, to_units(LOAD(ELEMENT, from + count - VEC), e));
}

INLINE number number_at(const ROWS unit *row, const ptrdiff_t k)
{
#if !QUANTIZED
    return row[k];
#elif NATIVE_CPU
    return LOAD_N(ROWS, int, 1, row + 2 * k);
#else
    return (ushort)row[2 * k] | row[2 * k + 1] << 16;
#endif
}

INLINE void multiply(
    numberv sums[TILE_CELLS][TILE_VECTORS], const ROWS unit *rows[TILE_CELLS], const __global number *weights,
    const int depth)
{
#if !QUANTIZED  // a loop that settles cannot be unrolled by a count
    UNROLLED_BY_4
#endif
    for (ptrdiff_t k = 0; k < depth; k++, weights += PANEL) {
        numberv line[TILE_VECTORS];
        FOR_EACH_VECTOR(v) line[v] = LOAD(NUMBER, weights + v * VEC);
        FOR_EACH_CELL(m) {
            const numberv input = number_at(rows[m], k);
            FOR_EACH_VECTOR(v) {
#if QUANTIZED
                sums[m][v] += dot_pairs(input, line[v]);
                SETTLE(sums[m][v]);
#else
                sums[m][v] += input * line[v];
#endif
            }
        }
    }
}

// ---- From sums to pixels

// These kernels are costly to build and a model's layers differ in their tails, so one build serves them all.
// Each stage covers a whole tile, which leaves its test next to no cost.
enum { STAGE_SLOPES = 1, STAGE_LOW = 2, STAGE_HIGH = 4, STAGE_HARD_SWISH = 8, STAGE_AFFINE = 16, STAGE_LONG_SUMS = 32 };

// A float sum starts from its bias.
INLINE void start(numberv sums[TILE_CELLS][TILE_VECTORS], const __global float *table)
{
    FOR_EACH_SUM(m, v) sums[m][v] = QUANTIZED ? (numberv)0 : CONVERT(NUMBER, LOAD(float, table + v * VEC));
}

INLINE void activate(
    elementv values[TILE_CELLS][TILE_VECTORS], numberv sums[TILE_CELLS][TILE_VECTORS], const __global float *table,
    const Epilogue e)
{
#if QUANTIZED
    if (e.stages & STAGE_LONG_SUMS) {
        FOR_EACH_SUM(m, v) values[m][v] = finish_integer(sums[m][v], terms_from(table, v * VEC, e), e);
    } else {
        FOR_EACH_SUM(m, v) values[m][v] = finish(CONVERT(float, sums[m][v]), terms_from(table, v * VEC, e), e);
    }
#else
    const __global float *slopes = table + e.pitch;
    if (e.stages & STAGE_SLOPES) FOR_EACH_SUM(m, v) sums[m][v] = sloped(sums[m][v], LOAD(float, slopes + v * VEC));
    if (e.stages & STAGE_LOW) FOR_EACH_SUM(m, v) sums[m][v] = sums[m][v] < e.low ? (floatv)e.low : sums[m][v];
    if (e.stages & STAGE_HIGH) FOR_EACH_SUM(m, v) sums[m][v] = sums[m][v] > e.high ? (floatv)e.high : sums[m][v];
#ifdef CURVE
    FOR_EACH_SUM(m, v) {
        const floatv x = sums[m][v];
        sums[m][v] = CURVE;
    }
#endif
    if (e.stages & STAGE_HARD_SWISH) FOR_EACH_SUM(m, v) sums[m][v] = hard_swish(sums[m][v]);
    if (e.stages & STAGE_AFFINE) FOR_EACH_SUM(m, v) sums[m][v] = sums[m][v] * e.gain + e.shift;
    FOR_EACH_SUM(m, v) values[m][v] = narrow(sums[m][v]);
#endif
}

// The first of a group's `channels` that vector v of a panel holds.
INLINE int channel_of(const int panel, const int v, const int channels)
{
    return max(min(panel * PANEL + v * VEC, channels - VEC), 0);
}

// `pixels` are offsets in `dst`, and in `residual` unless that is null.
INLINE void write_tile(
    __global element *dst, const __global element *residual, const int pixels[TILE_CELLS],
    numberv sums[TILE_CELLS][TILE_VECTORS], const __global float *table, const int panel, const int channels,
    const Epilogue e)
{
#if !QUANTIZED
    if (residual) {
        FOR_EACH_SUM(m, v)
            sums[m][v] += e.residual_gain * widen(LOAD(ELEMENT, residual + pixels[m] + channel_of(panel, v, channels)));
    }
#endif
    elementv values[TILE_CELLS][TILE_VECTORS];
    activate(values, sums, table, e);
    if ((TILE_VECTORS > 1) | (channels >= VEC)) {  // a tile of several vectors gets no fewer channels
        FOR_EACH_SUM(m, v) STORE(ELEMENT, dst + pixels[m] + channel_of(panel, v, channels), values[m][v]);
        return;
    }
    element lanes[TILE_CELLS][VEC];
    FOR_EACH_CELL(m) STORE_N(__private, ELEMENT, VEC, lanes[m], values[m][0]);
    int c = 0;
#if VEC > 4
    ROLLED for (; c + 4 <= channels; c += 4)
        FOR_EACH_CELL(m)
            STORE_N(__global, ELEMENT, 4, dst + pixels[m] + c, LOAD_N(__private, ELEMENT, 4, lanes[m] + c));
#endif
    ROLLED for (; c < channels; c++) FOR_EACH_CELL(m) dst[pixels[m] + c] = lanes[m][c];
}
