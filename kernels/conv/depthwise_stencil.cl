// Direct depthwise convolution and deconvolution on a CPU: each output channel reads one input channel.
// A work-item computes a band of register tiles of outputs.
//
// Defines: those of direct.h.
#include "conv/direct.h"

INLINE void depthwise_tile(
    const Tile tile, const bool checked, const Geometry g, const __global element *src,
    const __global float *weights, const __global float *table, __global element *dst, const Epilogue e)
{
    floatv sums[TILE_H][TILE_W];
    FOR_EACH_OUTPUT(ty, tx) sums[ty][tx] = 0;
    const int channel = PLANAR ? tile.c / MULTIPLIER : tile.c;
    accumulate(sums, tile, checked, g, src, channel, 0, weights + tile.block * FILTER_FLOATS, e);

    const ChannelParams params = PLANAR ? broadcast_params(table, tile.c, e) : load_params(table, tile.c, e);
    UNROLLED for (int ty = 0; ty < TILE_H; ty++) to_memory_order(sums[ty]);
    FOR_EACH_OUTPUT(ty, tx) {
        const int lanes = output_lanes(g, tile, ty, tx, checked);
        put(dst + output_offset(g, tile, ty, tx), finish(sums[ty][tx], params, e), lanes);
        if (!QUANTIZED) PREFETCH_NEXT(dst + output_offset(g, tile, ty, tx), g);
    }
}

KERNEL void depthwise_stencil(
    const __global element *restrict src, const __global float *restrict weights,
    const __global float *restrict params, __global element *restrict dst, const Geometry g, const Walk walk,
    const Epilogue e)
{
    FOR_EACH_TILE(walk, g, depthwise_tile(tile, checked, g, src, weights, params, dst, e))
}
