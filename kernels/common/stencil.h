// Tiles of a sliding window's output, and the input vectors under them. A kernel that is written
// against this header serves both layouts, on CPUs and on GPUs.
//
// A tile is TILE_H x TILE_W vectors in registers. It reads each of the SPAN_H x SPAN_W input vectors
// under it once, and tap_y and tap_x tell at compile time which outputs each one reaches.
//
// PLANAR      0 for NHWC, where lanes are channels; 1 for NCHW, where lanes are columns
// TRANSPOSED  1 for deconvolution, where a tile covers whole periods of the stride, or on a GPU one row
// KERNEL_*, STRIDE_*, DILATION_*   the window, along H and W
// SPACING_*   pixels between a tile's outputs. Spaced by the dilation, they share inputs again
// SHIFT_*     the padding modulo the stride (TRANSPOSED only)
// MULTIPLIER  lanes that read the same input channel (NHWC only)
// TILE_C      output channels from one tile to the next (NHWC only)
// ROLLED_ROWS 1 if the loop over input rows stays a loop. On a GPU that bounds the registers
#pragma once
#include "common/element.h"
#include "vendor/fixed_group.h"

#define REACH(axis) (((KERNEL_##axis - 1) * DILATION_##axis + STRIDE_##axis - 1 - SHIFT_##axis) / STRIDE_##axis)
#if TRANSPOSED
#define SPAN(axis) ((TILE_##axis - 1 + SHIFT_##axis) / STRIDE_##axis + REACH(axis) + 1)
#define DISTANCE(axis, out, in) ((out) + SHIFT_##axis - ((in) - REACH(axis)) * STRIDE_##axis)
#define TO_INPUT(axis, position) ((position) / STRIDE_##axis)
#else
#define SPAN(axis) ((TILE_##axis - 1) * STRIDE_##axis + (KERNEL_##axis - 1) * DILATION_##axis + 1)
#define DISTANCE(axis, out, in) ((in) - (out) * STRIDE_##axis)
#define TO_INPUT(axis, position) ((position) * STRIDE_##axis)
#endif
#define LANE_STEP TO_INPUT(W, TILE_W)

enum {
    SPAN_H = SPAN(H),
    SPAN_W = SPAN(W),
    TILE_COLUMNS = PLANAR ? TILE_W * VEC : TILE_W,
    // The columns that a tile's loads touch.
    LOADED_COLUMNS = PLANAR ? ((SPAN_W - 1) / LANE_STEP + VEC) * LANE_STEP : (SPAN_W - 1) * SPACING_W + 1,
};

INLINE int tap_at(const int distance, const int dilation, const int taps)
{
    return distance >= 0 && distance % dilation == 0 && distance / dilation < taps ? distance / dilation : -1;
}

// The tap that joins a tile's output row to an input row under it, or -1.
INLINE int tap_y(const int out, const int in)
{
    return tap_at(DISTANCE(H, out, in), DILATION_H, KERNEL_H);
}

INLINE int tap_x(const int out, const int in)
{
    return tap_at(DISTANCE(W, out, in), DILATION_W, KERNEL_W);
}

// Mesa ignores UNROLLED. It unrolls a long loop only if the counter, as it is, indexes the whole of an array.
#ifdef __SPIRV64__
typedef ptrdiff_t Counter;
#else
typedef int Counter;
#endif
#define FOR_EACH(i, count) UNROLLED for (Counter i = 0; i < (count); i++)
#define FOR_EACH_OUTPUT(ty, tx) FOR_EACH(ty, TILE_H) FOR_EACH(tx, TILE_W)

// Mesa ignores ROLLED, so a GPU's count comes from an argument.
#if ROLLED_ROWS
#define ROWS_END (SERIAL ? SPAN_H : SPAN_H - KERNEL_H + g.kernel_h)
#define ROW_STEP (TRANSPOSED ? 1 : TILE_H == 1 ? DILATION_H : 1)
#define FOR_EACH_ROW(r) ROLLED for (int r = 0; r < ROWS_END; r += ROW_STEP)
#else
#define FOR_EACH_ROW(r) UNROLLED for (int r = 0; r < SPAN_H; r++)
#endif

// ---- Which tiles a work-item computes

// Tiles are ordered as memory is: channels, columns and rows in NHWC; columns, rows and channels in
// NCHW. A GPU's work-item takes one tile; a CPU's takes `band` steps of the middle axis, whole.
typedef struct {
    FastDiv inner, middle, outer;
    int band, middle_tiles;
    int origin_y, origin_x;  // the first input position under the first tile
} Walk;

typedef struct {
    int n, outer, middle, middle_end, inner, inner_end;
} Share;

INLINE Share share_of_item(uint position, const Walk walk, const Geometry g)
{
    Share share;
    share.inner = SERIAL ? 0 : divmod(&position, walk.inner);
    share.inner_end = SERIAL ? walk.inner.size : share.inner + 1;
    share.middle = divmod(&position, walk.middle) * (SERIAL ? walk.band : 1);
    share.middle_end = SERIAL ? min(share.middle + walk.band, walk.middle_tiles) : share.middle + 1;
    share.outer = divmod(&position, walk.outer);
    share.n = position;
    if (share.n >= g.batch) share.middle_end = share.middle;
    return share;
}

typedef struct {
    int n, c, y, x;  // the first output
    int top, left;   // the first input
    int block;       // c, counted in tiles
#if !SERIAL
    int phase;       // rows from a period's start, for a transposed tile of one row
    uint origin;     // the first input's offset, in channel 0
#endif
} Tile;

INLINE int first_of_tile(const int index, const int outputs, const int spacing)
{
    return index / spacing * spacing * outputs + index % spacing;
}

// A last vector of channels, and on a CPU of columns, moves back until it fits, and repeats a few outputs.
INLINE Tile tile_at(const Share share, const int middle, const int inner, const Walk walk, const Geometry g)
{
    Tile tile;
    tile.n = share.n;
#if PLANAR
    tile.block = tile.c = share.outer;
    tile.y = first_of_tile(middle, TILE_H, SPACING_H);
    tile.x = (SERIAL ? min(inner * VEC, CEIL_DIV(g.out_w, TILE_W) - VEC) : inner * VEC) * TILE_W;
#else
    tile.block = inner;
    tile.c = min(inner * TILE_C, g.out_c - TILE_C);
    tile.y = first_of_tile(share.outer, TILE_H, SPACING_H);
    tile.x = first_of_tile(middle, TILE_W, SPACING_W);
#endif
    tile.top = TO_INPUT(H, tile.y) + walk.origin_y;
    tile.left = TO_INPUT(W, tile.x) + walk.origin_x;
#if !SERIAL
    tile.phase = 0;
#if TRANSPOSED && TILE_H < STRIDE_H
    tile.phase = (uint)(tile.y + SHIFT_H) % STRIDE_H - SHIFT_H;
    tile.top = TO_INPUT(H, tile.y - tile.phase) + walk.origin_y;
#endif
    const uint plane = (uint)tile.n * (PLANAR ? g.in_c : 1);
    tile.origin = ((plane * g.in_h + tile.top) * g.in_w + tile.left) * (PLANAR ? 1 : g.in_c);
#endif
    return tile;
}

INLINE bool is_interior(const Tile tile, const Geometry g)
{
    return (tile.top >= 0) & (tile.top + (SPAN_H - 1) * SPACING_H < g.in_h) &
           (tile.left >= 0) & (tile.left + LOADED_COLUMNS <= g.in_w) &
           (tile.y + (TILE_H - 1) * SPACING_H < g.out_h) & (tile.x + (TILE_COLUMNS - 1) * SPACING_W < g.out_w);
}

// Runs a statement, which sees `tile` and `checked`, for this work-item's tiles. A CPU gets a second copy
// of it, without checks, for the interior. A GPU's checks cost less than divergence.
#if SERIAL
#define FOR_EACH_TILE(walk, g, statement)                                  \
    const Share share = share_of_item(get_global_id(0), walk, g);          \
    for (int middle = share.middle; middle < share.middle_end; middle++) { \
        for (int inner = share.inner; inner < share.inner_end; inner++) {  \
            const Tile tile = tile_at(share, middle, inner, walk, g);      \
            if (is_interior(tile, g)) {                                    \
                const bool checked = false;                                \
                statement;                                                 \
            } else {                                                       \
                const bool checked = true;                                 \
                statement;                                                 \
            }                                                              \
        }                                                                  \
    }
#else
// Work-items past the last tile store nothing. Behind a branch, Mesa would copy the arguments into registers.
#define FOR_EACH_TILE(walk, g, statement)                           \
    const Share share = share_of_item(get_global_id(0), walk, g);   \
    Tile tile = tile_at(share, share.middle, share.inner, walk, g); \
    if (share.n >= g.batch) tile.top = g.in_h, tile.y = g.out_h;    \
    enum { checked = true };                                        \
    statement;
#endif

// ---- Reading and writing, which depend on the layout
//
// open_row, then fetch, give the input vectors; positions outside the input read as `fill`.
// output_offset and output_lanes place the output vectors, once to_memory_order has arranged them.

#if PLANAR
#include "common/stencil/planar.h"
#else
#include "common/stencil/interleaved.h"
#endif
#if !SERIAL
#include "common/stencil/gpu.h"
#endif

// Asks for the line that the next tile will write in place of `output`.
#if SERIAL && !PLANAR && !STREAM
#define PREFETCH_NEXT(output, g) PREFETCH_TO_WRITE((output) + next_tile((g).out_c))
#else
#define PREFETCH_NEXT(output, g) (void)0
#endif
