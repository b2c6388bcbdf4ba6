// Depthwise convolution and deconvolution: each output channel reads one input channel.
// A work-item computes tiles of outputs, with the defines of stencil.h.
#include "conv/stencil_filter.h"

INLINE void depthwise_tile(
    const Tile tile, const bool checked, const Geometry g, const __global element *src,
    const __global float *weights, const __global float *table, __global element *dst, const Epilogue e)
{
    floatv sums[TILE_H][TILE_W];
    FOR_EACH_OUTPUT(ty, tx) sums[ty][tx] = 0;
    const int channel = PLANAR ? tile.c / MULTIPLIER : tile.c;
    accumulate(sums, tile, checked, g, src, channel, 0, weights + tile.block * FILTER_FLOATS, e);

    const Terms terms = PLANAR ? terms_of(table, tile.c, e) : terms_from(table, tile.c, e);
    UNROLLED for (int ty = 0; ty < TILE_H; ty++) to_memory_order(sums[ty]);
    FOR_EACH_OUTPUT(ty, tx) {
        const int lanes = output_lanes(g, tile, ty, tx, checked);
        put(dst + output_offset(g, tile, ty, tx), finish(sums[ty][tx], terms, e), lanes);
    }
}

KERNEL void depthwise_stencil(
    const __global element *restrict src, const __global float *restrict weights,
    const __global float *restrict terms, __global element *restrict dst, const Geometry g, const Walk walk,
    const Epilogue e)
{
    FOR_EACH_TILE(walk, g, depthwise_tile(tile, checked, g, src, weights, terms, dst, e))
}
