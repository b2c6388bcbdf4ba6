// What the GPU kernels of phases.h share: finding a cell, reading under it and writing its output.
// Vectors are four channels wide.
//
// PLANAR     1 for NCHW
// SUBPIXEL   1 if lanes are columns
// WHOLE_IN   1 if four input channels are one aligned load; WHOLE_OUT likewise for the output
#pragma once
#include "conv/phases.h"

// The work is ordered so that what reads the same input runs together.
typedef struct {
    FastDiv panels, phases, blocks;  // then groups
    FastDiv columns, rows;           // the cells of one image
} Blocking;

typedef struct {
    int n, y, x;
} Cell;

// Cells past the last get a row that is outside every image.
INLINE Cell cell_at(uint position, const Blocking b, const Geometry g)
{
    Cell cell;
    cell.x = divmod(&position, b.columns);
    cell.y = divmod(&position, b.rows);
    cell.n = position;
    if (cell.n >= g.batch) cell.n = 0, cell.y = -(1 << 16);
    return cell;
}

// The offset of the pixel that a tap reads for a cell, or -1 if that is padding.
INLINE int pixel_under(const Cell cell, const Tap tap, const Geometry g, const Strides in, const Product product)
{
    const int y = cell.y * product.step_h + tap.y, x = cell.x * product.step_w + tap.x;
    return inside(y, g.in_h) && inside(x, g.in_w) ? offset_of(in, cell.n, 0, y, x) : -1;
}

// Channels c to c + 3 of a pixel, `step` apart. Padding, and channels past the last, read as `zero`.
INLINE elementv read_lanes(
    const __global element *src, const int pixel, const int c, const int step, const int channels, const bool whole,
    const element zero)
{
    elementv stored = zero;
    if (whole) {
        if ((pixel >= 0) & (c < channels)) stored = LOAD(ELEMENT, src + pixel + c);
    } else {
        UNROLLED for (int lane = 0; lane < VEC; lane++)
            if ((pixel >= 0) & (c + lane < channels)) LANE(element, stored, lane) = src[pixel + (c + lane) * step];
    }
    return stored;
}

INLINE elementv read_channels(
    const __global element *src, const int pixel, const int c, const Strides in, const Product product,
    const Epilogue e)
{
    return read_lanes(src, pixel, c, in.c, product.group_in, WHOLE_IN, QUANTIZED ? e.in_zero : 0);
}

INLINE numberv to_numbers(const elementv stored, const Epilogue e)
{
#if QUANTIZED
    return CONVERT(int, stored) - e.in_zero;
#else
    return widen(stored);
#endif
}

// The offset of a cell's output in a phase, or -1 if the output ends before it.
INLINE int pixel_of(const Cell cell, const Phase phase, const Geometry g, const Strides out, const Product product)
{
    const int y = cell.y * product.cell_h + phase.y, x = cell.x * product.cell_w + phase.x;
    return inside(y, g.out_h) && inside(x, g.out_w) ? offset_of(out, cell.n, 0, y, x) : -1;
}

// Finishes channels c to c + 3 of a pixel. `residual` is laid out as `dst`, or null.
INLINE void write_channels(
    __global element *dst, const __global element *residual, const int pixel, const int c, numberv sum,
    const Terms terms, const Strides out, const Product product, const Epilogue e)
{
    if ((pixel < 0) | (c >= product.group_out)) return;
#if !QUANTIZED
    if (residual)
        sum += e.residual_gain * widen(read_lanes(residual, pixel, c, out.c, product.group_out, WHOLE_OUT, 0));
#endif
    const elementv value = finish_sum(sum, terms, e);
    if (WHOLE_OUT) STORE(ELEMENT, dst + pixel + c, value);
    else store_lanes(dst + pixel + c * out.c, out.c, value, product.group_out - c);
}

// Stores four lanes of a panel of sub-pixels, from `lane` on.
INLINE void write_subpixels(
    __global element *dst, const Cell cell, const Phase phase, const int panel, const int lane, elementv value,
    const Geometry g, const Strides out, const Product product)
{
    const int y = cell.y * product.cell_h + phase.y, x = cell.x * product.cell_w + phase.x - product.lead;
    if (!inside(y, g.out_h)) return;
    const Lanes lanes = lanes_from(x, phase, g, out, product);
    const int pixel = offset_of(out, cell.n, panel, y, x);
    if (WHOLE_OUT) {
        if ((lane >= lanes.first) & (lane < lanes.end)) STORE(ELEMENT, dst + (pixel + lane), value);
        return;
    }
    UNROLLED for (int i = 0; i < VEC; i++)
        if ((lane + i >= lanes.first) & (lane + i < lanes.end))
            dst[pixel + (lane + i) * lanes.step] = LANE(element, value, i);
}
