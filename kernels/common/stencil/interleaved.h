// The NHWC half of stencil.h: a vector is VEC channels of one pixel.
#pragma once

// Where the channels do not fill whole vectors, a GPU's are not aligned either.
#if !SERIAL && CHUNK < VEC
#undef LOAD_N
#undef STORE_N
#ifdef __SPIRV64__  // Mesa's vloadn is n loads.
#define UNALIGNED(type, n) struct __attribute__((packed, aligned(sizeof(type)))) { JOIN(type, n) lanes; }
#define LOAD_N(space, type, n, p) (((const space UNALIGNED(type, n) *)(p))->lanes)
#else
#define LOAD_N(space, type, n, p) PASTE(vload, n)(0, (const space type *)(p))
#endif
#define STORE_N(space, type, n, p, v) PASTE(vstore, n)(v, 0, (space type *)(p))
#endif

// A vector starts part of the way through an input channel's lanes only if neither count divides the other.
INLINE int phase_of(const int channel)
{
    return (VEC % MULTIPLIER) * (MULTIPLIER % VEC) == 0 ? 0 : channel % MULTIPLIER;
}

// The input of each lane.
INLINE elementv load_channels(const __global element *pixel, const int phase)
{
#if MULTIPLIER == 1
    return LOAD(ELEMENT, pixel);
#else
    elementv stored;
    UNROLLED for (int lane = 0; lane < VEC; lane++) LANE(element, stored, lane) = pixel[(phase + lane) / MULTIPLIER];
    return stored;
#endif
}

#if SERIAL
// A tile goes through its pixels' channels in many streams, too many for a CPU to foresee. So it prefetches for the
// next tile of its row, whose outputs lie so many elements on.
INLINE ptrdiff_t next_tile(const ptrdiff_t channels)
{
    return TILE_W * SPACING_W * channels;
}

// Whether neither this tile nor the row of tiles above has read the next tile's input at that place.
INLINE bool is_new_to_next_tile(const int r, const int q)
{
    return r >= SPAN_H - TO_INPUT(H, TILE_H) && q >= SPAN_W - TO_INPUT(W, TILE_W);
}

typedef struct {
    const __global element *first;
    int left, phase;
    bool checked, is_inside;
    element fill;
} Row;

// `channel` counts output channels if there is a MULTIPLIER.
INLINE Row open_row(
    const __global element *src, const Geometry g, const Tile tile, const int channel, const int r,
    const bool checked, const element fill)
{
    const int y = tile.top + r * SPACING_H;
    const int pixel = (tile.n * g.in_h + y) * g.in_w + tile.left;
    const __global element *first = src + pixel * g.in_c + channel / MULTIPLIER;
    const Row row = {first, tile.left, phase_of(channel), checked, inside(y, g.in_h), fill};
    return row;
}

INLINE floatv fetch(Row *row, const Geometry g, const int q)
{
    const __global element *pixel = row->first + q * SPACING_W * (ptrdiff_t)g.in_c;
    elementv stored = row->fill;
    if (!row->checked || (row->is_inside && inside(row->left + q * SPACING_W, g.in_w)))
        stored = load_channels(pixel, row->phase);
    return widen(stored);
}

INLINE void to_memory_order(floatv row[TILE_W]) {}
#endif

INLINE int output_column(const Tile tile, const int tx)
{
    return tile.x + tx * SPACING_W;
}

INLINE ptrdiff_t output_offset(const Geometry g, const Tile tile, const int ty, const int tx)
{
    const int first = ((tile.n * g.out_h + tile.y) * g.out_w + tile.x) * g.out_c + tile.c;
    return first + (ty * SPACING_H * (ptrdiff_t)g.out_w + tx * SPACING_W) * g.out_c;
}

// How many lanes of an output vector fall inside the output.
INLINE int output_lanes(const Geometry g, const Tile tile, const int ty, const int tx, const bool checked)
{
    return !checked || (tile.y + ty * SPACING_H < g.out_h && output_column(tile, tx) < g.out_w) ? VEC : 0;
}
