// The GEMM micro-kernel of the CPU's convolutions, and its epilogue. It keeps MR x NR sums in registers, and reads
// MR rows of input through pointers, as XNNPACK's igemm does, and one N tile of packed weights.
//
// The last vector of a group's channels overlaps the one before it, and so computes some channels twice.
//
// Defines: those of igemm.h, and
// MR, NR       the register tile: output pixels by output channels. NR is a multiple of VEC
// STREAMS      for a tile of one row, which only waits for its weights: from how many places it reads them in turn
// INPUT_SPACE  the address space of the input rows, which the including file defines
// QUADS        defined to sum 8-bit products by quads.h, which has a define of its own
#pragma once
#include "conv/igemm.h"

// The micro-kernel's inputs. A step along K takes 32 bits of them: a float, a pair of 16-bit distances from real zero,
// or a quad of bytes. Those keep a zero point, so their weights start with what it multiplies:
// the sum of each phase and channel.
#ifdef QUADS
#include "vendor/quads.h"
#define OPERAND QUAD_BYTE
#else
#define QUADS 0
#if QUANTIZED
#define OPERAND short
#else
#define OPERAND float
#endif
#endif
typedef OPERAND operand;
enum { PAIR = 4 / sizeof(operand), NR_VECTORS = NR / VEC };

#define FOR_EACH_M(m) UNROLLED for (int m = 0; m < MR; m++)
#define FOR_EACH_VECTOR(v) UNROLLED for (int v = 0; v < NR_VECTORS; v++)
#define FOR_EACH_SUM(m, v) FOR_EACH_M(m) FOR_EACH_VECTOR(v)

#define LOAD_LOCAL(type, p) LOAD_N(__local, type, VEC, p)
#define STORE_LOCAL(type, p, v) STORE_N(__local, type, VEC, p, v)

#define SIGN_FLIP (((element)-1 < 0) != ((operand)-1 < 0) ? 128 : 0)

INLINE VECTOR(OPERAND) to_operands(const elementv stored, const Epilogue e)
{
#if QUADS
    return AS(OPERAND, stored) ^ (operand)SIGN_FLIP;
#elif QUANTIZED
    return CONVERT(short, stored) - (short)e.in_zero;
#else
    return widen(stored);
#endif
}

INLINE operand to_operand(const element stored, const Epilogue e)
{
    VECTOR(OPERAND) operands = to_operands(stored, e);
    return LANE(operand, operands, 0);
}

// The operand that stands for real zero.
INLINE operand zero_operand(const Epilogue e)
{
    return QUADS ? to_operand(e.in_zero, e) : 0;
}

INLINE void copy_run(__local operand *to, const __global element *from, const int count, const Epilogue e)
{
    if (count < VEC) {
        ROLLED for (int i = 0; i < count; i++) to[i] = to_operand(from[i], e);
        return;
    }
    ptrdiff_t i = 0;
#if QUADS && NATIVE_CPU  // Words at any address.
    ROLLED for (; i <= count - 4 * VEC; i += 4 * VEC)
        STORE_LOCAL(uint, to + i, LOAD(uint, from + i) ^ SIGN_FLIP * 0x01010101u);
#endif
    ROLLED for (; i < count - VEC; i += VEC)
        STORE_LOCAL(OPERAND, to + i, to_operands(LOAD(ELEMENT, from + i), e));
    STORE_LOCAL(OPERAND, to + count - VEC, to_operands(LOAD(ELEMENT, from + count - VEC), e));
}

INLINE acc load_input(const INPUT_SPACE operand *row, const ptrdiff_t k)
{
#if !QUANTIZED
    return row[k];
#elif NATIVE_CPU
    return LOAD_N(INPUT_SPACE, int, 1, row + PAIR * k);
#elif QUADS
    return as_int(vload4(k, row));
#else
    return (ushort)row[2 * k] | row[2 * k + 1] << 16;
#endif
}

// The tiles of a block take turns with a run of weights, which stays in the first cache. The first would wait for
// memory at each line, so each fetches its share of the next run into the second cache as it goes.
typedef struct {
    size_t next, pace;  // an address, and the bytes to move on by at each step along K
} Lookahead;

INLINE Lookahead lookahead(const __global acc *next_run, const int rows)
{
    const Lookahead ahead = {(size_t)next_run, CEIL_DIV(4 * NR, (uint)CEIL_DIV(rows, MR))};
    return ahead;
}

INLINE void multiply_step(
    accv sums[MR][NR_VECTORS], const INPUT_SPACE operand *rows[MR], const __global acc *weights, const ptrdiff_t k)
{
    accv weight[NR_VECTORS];
    FOR_EACH_VECTOR(v) weight[v] = LOAD(ACC, weights + k * NR + v * VEC);
    FOR_EACH_M(m) {
        const accv input = load_input(rows[m], k);
        FOR_EACH_VECTOR(v) {
#if QUADS
            sums[m][v] = dot_quads(sums[m][v], input, weight[v]);
#elif QUANTIZED
            sums[m][v] += dot_pairs(input, weight[v]);
            REGISTER_BARRIER(sums[m][v]);
#else
            sums[m][v] += input * weight[v];
#endif
        }
    }
}

INLINE void microkernel(
    accv sums[MR][NR_VECTORS], const INPUT_SPACE operand *rows[MR], const __global acc *weights, const int depth,
    Lookahead *ahead)
{
#if MR == 1
    enum { LEAD_BYTES = 1024 };
    const ptrdiff_t length = depth / STREAMS;
    ROLLED for (ptrdiff_t first = 0; first < length; first++) {
        ROLLED for (ptrdiff_t k = first; k < STREAMS * length; k += length) {
            UNROLLED for (int line = 0; line < 4 * NR; line += 64)
                PREFETCH_FAR((size_t)(weights + k * NR) + LEAD_BYTES + line);
            multiply_step(sums, rows, weights, k);
        }
    }
    ROLLED for (ptrdiff_t k = STREAMS * length; k < depth; k++) multiply_step(sums, rows, weights, k);
#else
#if !QUANTIZED  // a loop with inline assembly cannot be unrolled by a count
    UNROLLED_BY_4
#endif
    for (ptrdiff_t k = 0; k < depth; k++, ahead->next += ahead->pace) {
        PREFETCH_FAR(ahead->next);
        multiply_step(sums, rows, weights, k);
    }
#endif
}

// Between two runs, a tile's sums wait in local memory.
INLINE void put_aside(__local acc *waiting, accv sums[MR][NR_VECTORS])
{
    FOR_EACH_SUM(m, v) STORE_LOCAL(ACC, waiting + m * NR + v * VEC, sums[m][v]);
}

INLINE void take_up(accv sums[MR][NR_VECTORS], const __local acc *waiting)
{
    FOR_EACH_SUM(m, v) sums[m][v] = LOAD_LOCAL(ACC, waiting + m * NR + v * VEC);
}

// ---- The epilogue

// These kernels are costly to build and a model's layers differ in their epilogues, so one build serves them all.
// Each flag is tested once for a whole tile. LONG_SUMS says that a quantized sum may exceed 2^24.
enum { STAGE_PRELU = 1, STAGE_LOW = 2, STAGE_HIGH = 4, STAGE_HARD_SWISH = 8, STAGE_AFFINE = 16, STAGE_LONG_SUMS = 32 };

// A float sum starts from its bias, and one of quads from what the zero point will add.
INLINE void init_sums(
    accv sums[MR][NR_VECTORS], const __global float *table, const __global acc *totals, const Epilogue e)
{
    FOR_EACH_SUM(m, v) {
        sums[m][v] = QUADS ? LOAD(ACC, totals + v * VEC) * -(acc)zero_operand(e)
                   : QUANTIZED ? (accv)0 : CONVERT(ACC, LOAD(float, table + v * VEC));
    }
}

INLINE void tile_epilogue(
    outputv values[MR][NR_VECTORS], accv sums[MR][NR_VECTORS], const __global float *table, const Epilogue e)
{
#if S32_OUTPUT
    FOR_EACH_SUM(m, v) values[m][v] = finish_integer(sums[m][v], load_params(table, v * VEC, e), e);
#elif QUANTIZED
    if (e.stages & STAGE_LONG_SUMS) {
        FOR_EACH_SUM(m, v) values[m][v] = finish_integer(sums[m][v], load_params(table, v * VEC, e), e);
    } else {
        FOR_EACH_SUM(m, v) values[m][v] = finish(CONVERT(float, sums[m][v]), load_params(table, v * VEC, e), e);
    }
#else
    const __global float *slopes = table + e.pitch;
    if (e.stages & STAGE_PRELU) FOR_EACH_SUM(m, v) sums[m][v] = apply_prelu(sums[m][v], LOAD(float, slopes + v * VEC));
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

// The first of a group's `channels` that vector v of an N tile holds.
INLINE int channel_of(const int n_tile, const int v, const int channels)
{
    return max(min(n_tile * NR + v * VEC, channels - VEC), 0);
}

// A tile's pixels lie apart, so a CPU does not foresee the lines that `write_tile` will touch.
#define FOR_EACH_LINE(m, c, type) FOR_EACH_M(m) UNROLLED for (int c = 0; c < NR; c += 64 / sizeof(type))
INLINE void prefetch_tile(
    const __global output *dst, const __global element *residual, const int offsets[MR], const int n_tile)
{
    FOR_EACH_LINE(m, c, output) PREFETCH_TO_WRITE(dst + offsets[m] + n_tile * NR + c);
    if (!QUANTIZED && residual) FOR_EACH_LINE(m, c, element) PREFETCH_FAR(residual + offsets[m] + n_tile * NR + c);
}

// `offsets` are the pixels' in `dst`, and in `residual` unless that is null.
INLINE void write_tile(
    __global output *dst, const __global element *residual, const int offsets[MR],
    accv sums[MR][NR_VECTORS], const __global float *table, const int n_tile, const int channels,
    const Epilogue e)
{
#if !QUANTIZED
    if (residual) {
        FOR_EACH_SUM(m, v) sums[m][v] +=
            e.residual_gain * widen(LOAD(ELEMENT, residual + offsets[m] + channel_of(n_tile, v, channels)));
    }
#endif
    outputv values[MR][NR_VECTORS];
    tile_epilogue(values, sums, table, e);
    if ((NR_VECTORS > 1) | (channels >= VEC)) {  // plans have NR > VEC only if channels >= VEC
        FOR_EACH_SUM(m, v) STORE(OUTPUT, dst + offsets[m] + channel_of(n_tile, v, channels), values[m][v]);
        return;
    }
    output lanes[MR][VEC];
    FOR_EACH_M(m) STORE_N(__private, OUTPUT, VEC, lanes[m], values[m][0]);
    int c = 0;
#if VEC > 4
    ROLLED for (; c + 4 <= channels; c += 4)
        FOR_EACH_M(m)
            STORE_N(__global, OUTPUT, 4, dst + offsets[m] + c, LOAD_N(__private, OUTPUT, 4, lanes[m] + c));
#endif
    ROLLED for (; c < channels; c++) FOR_EACH_M(m) dst[offsets[m] + c] = lanes[m][c];
}
