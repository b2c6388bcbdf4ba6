// What the GPU kernels of igemm.h share: finding an output pixel, reading its inputs and writing its channels.
//
// Defines: those of igemm.h with a VEC of 4, and
// MR, NR     a work-item's output pixels and channels
// PLANAR     1 for NCHW
// SUBPIXEL   1 if N runs over columns
// WHOLE_IN   1 if four input channels are one aligned load; WHOLE_OUT likewise for the output
#pragma once
#include "conv/igemm.h"

enum { NR_VECTORS = NR / VEC };

// The work is ordered so that what reads the same input runs together.
typedef struct {
    FastDiv n_tiles, phases, blocks;  // then groups
    FastDiv columns, rows;            // one phase's pixels in an image
} Blocking;

// An output pixel, counted within its phase: one row of the GEMM.
typedef struct {
    int n, y, x;
} Pixel;

// Pixels past the last get a row that is outside every image.
INLINE Pixel pixel_at(uint position, const Blocking b, const Geometry g)
{
    Pixel pixel;
    pixel.x = divmod(&position, b.columns);
    pixel.y = divmod(&position, b.rows);
    pixel.n = position;
    if (pixel.n >= g.batch) pixel.n = 0, pixel.y = -(1 << 16);
    return pixel;
}

// The offset of the input that a tap reads for an output pixel, or -1 if that is padding.
INLINE int src_offset(const Pixel pixel, const Tap tap, const Geometry g, const Strides in, const Igemm gemm)
{
    const int y = pixel.y * gemm.step_h + tap.y, x = pixel.x * gemm.step_w + tap.x;
    return inside(y, g.in_h) && inside(x, g.in_w) ? offset_of(in, pixel.n, 0, y, x) : -1;
}

// Channels c to c + 3 of the pixel at `offset`, `step` apart. Padding, and channels past the last, read as `zero`.
INLINE elementv read_lanes(
    const __global element *src, const int offset, const int c, const int step, const int channels, const bool whole,
    const element zero)
{
    elementv stored = zero;
    if (whole) {
        if ((offset >= 0) & (c < channels)) stored = LOAD(ELEMENT, src + offset + c);
    } else {
        UNROLLED for (int lane = 0; lane < VEC; lane++)
            if ((offset >= 0) & (c + lane < channels)) LANE(element, stored, lane) = src[offset + (c + lane) * step];
    }
    return stored;
}

INLINE elementv read_channels(
    const __global element *src, const int offset, const int c, const Strides in, const Igemm gemm,
    const Epilogue e)
{
    return read_lanes(src, offset, c, in.c, gemm.group_in, WHOLE_IN, QUANTIZED ? e.in_zero : 0);
}

INLINE accv to_acc(const elementv stored, const Epilogue e)
{
#if QUANTIZED
    return CONVERT(int, stored) - e.in_zero;
#else
    return widen(stored);
#endif
}

// The offset of a phase's output pixel, or -1 if the output ends before it.
INLINE int dst_offset(const Pixel pixel, const Phase phase, const Geometry g, const Strides out, const Igemm gemm)
{
    const int y = pixel.y * gemm.period_h + phase.y, x = pixel.x * gemm.period_w + phase.x;
    return inside(y, g.out_h) && inside(x, g.out_w) ? offset_of(out, pixel.n, 0, y, x) : -1;
}

// Finishes channels c to c + 3 of the pixel at `offset`. `residual` is laid out as `dst`, or null.
INLINE void write_channels(
    __global element *dst, const __global element *residual, const int offset, const int c, accv sum,
    const ChannelParams params, const Strides out, const Igemm gemm, const Epilogue e)
{
    if ((offset < 0) | (c >= gemm.group_out)) return;
#if !QUANTIZED
    if (residual)
        sum += e.residual_gain * widen(read_lanes(residual, offset, c, out.c, gemm.group_out, WHOLE_OUT, 0));
#endif
    const elementv value = finish_sum(sum, params, e);
    if (WHOLE_OUT) STORE(ELEMENT, dst + offset + c, value);
    else store_lanes(dst + offset + c * out.c, out.c, value, gemm.group_out - c);
}

// Stores four lanes of an N tile of sub-pixels, from `lane` on.
INLINE void write_subpixels(
    __global element *dst, const Pixel pixel, const Phase phase, const int n_tile, const int lane, elementv value,
    const Geometry g, const Strides out, const Igemm gemm)
{
    const int y = pixel.y * gemm.period_h + phase.y, x = pixel.x * gemm.period_w + phase.x - gemm.lead;
    if (!inside(y, g.out_h)) return;
    const Lanes lanes = lanes_from(x, phase, g, out, gemm);
    const int offset = offset_of(out, pixel.n, n_tile, y, x);
    if (WHOLE_OUT) {
        if ((lane >= lanes.first) & (lane < lanes.end)) STORE(ELEMENT, dst + (offset + lane), value);
        return;
    }
    UNROLLED for (int i = 0; i < VEC; i++)
        if ((lane + i >= lanes.first) & (lane + i < lanes.end))
            dst[offset + (lane + i) * lanes.step] = LANE(element, value, i);
}
