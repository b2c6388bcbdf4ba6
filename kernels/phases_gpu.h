// What the GPU kernels of phases.h share: finding a cell, reading under it and writing its output.
// Vectors are four channels wide.
//
// PLANAR     1 for NCHW
// WHOLE_IN   1 if four input channels are one aligned load; WHOLE_OUT likewise for the output
#pragma once
#include "phases.h"

// The work is ordered so that what reads the same input runs together.
typedef struct {
    Extent panels, phases, blocks;  // then groups
    Extent columns, rows;           // the cells of one image
} Grid;

typedef struct {
    int n, y, x;
} Cell;

// Cells past the last get a row that is outside every image.
INLINE Cell cell_at(uint position, const Grid grid, const Geometry g)
{
    Cell cell;
    cell.x = take(&position, grid.columns);
    cell.y = take(&position, grid.rows);
    cell.n = position;
    if (cell.n >= g.batch) cell.n = 0, cell.y = -(1 << 16);
    return cell;
}

// The offset of the pixel that a tap reads for a cell, or -1 if that is padding.
INLINE int pixel_under(const Cell cell, const Tap tap, const Geometry g, const Strides in)
{
    const int y = cell.y + tap.y, x = cell.x + tap.x;
    return inside(y, g.in_h) && inside(x, g.in_w) ? offset_of(in, cell.n, 0, y, x) : -1;
}

// Channels c to c + 3 of a pixel. Padding, and channels past the group's, read as real zero.
INLINE elementv read_channels(
    const __global element *src, const int pixel, const int c, const Strides in, const Product product,
    const Epilogue e)
{
    elementv stored = (element)(QUANTIZED ? e.in_zero : 0);
#if WHOLE_IN
    if ((pixel >= 0) & (c < product.group_in)) stored = LOAD(ELEMENT, src + pixel + c);
#else
    UNROLLED for (int lane = 0; lane < VEC; lane++)
        if ((pixel >= 0) & (c + lane < product.group_in)) LANE(element, stored, lane) = src[pixel + (c + lane) * in.c];
#endif
    return stored;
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
INLINE int pixel_of(const Cell cell, const Phase phase, const Geometry g, const Strides out)
{
    const int y = cell.y * g.stride_h + phase.y, x = cell.x * g.stride_w + phase.x;
    return inside(y, g.out_h) && inside(x, g.out_w) ? offset_of(out, cell.n, 0, y, x) : -1;
}

INLINE void write_channels(
    __global element *dst, const int pixel, const int c, const elementv value, const Strides out,
    const Product product)
{
    if ((pixel < 0) | (c >= product.group_out)) return;
    if (WHOLE_OUT) STORE(ELEMENT, dst + pixel + c, value);
    else store_lanes(dst + pixel + c * out.c, out.c, value, product.group_out - c);
}
