// Average pooling over small windows. A work-item computes tiles of outputs, with the defines of stencil.h.
#include "pool/pooling.h"
#include "common/stencil.h"

INLINE void average_tile(
    const Tile tile, const bool checked, const Geometry g, const __global element *src,
    const __global int *factors, __global element *dst, const Epilogue e)
{
    // Adding -0 changes nothing, so the compiler drops each sum's first addition.
    floatv sums[TILE_H][TILE_W];
    FOR_EACH_OUTPUT(ty, tx) sums[ty][tx] = -0.0f;

    FOR_EACH_ROW(r) {
        Row row = open_row(src, g, tile, tile.c, r, checked, e.in_zero);
        floatv across[TILE_W];  // shared by all the windows that cover this row
        FOR_EACH(tx, TILE_W) across[tx] = -0.0f;
        FOR_EACH(q, SPAN_W) {
            const floatv value = fetch(&row, g, q);
            FOR_EACH(tx, TILE_W) if (tap_x(tx, q) >= 0) across[tx] += value;
        }
        FOR_EACH_OUTPUT(ty, tx) {
            if (tap_y(ty, r) < 0) continue;
            sums[ty][tx] += across[tx];
            if (checked) REGISTER_BARRIER(sums[ty][tx]);
        }
    }

    FOR_EACH_OUTPUT(ty, tx) {
        if (!output_lanes(g, tile, ty, tx, checked)) continue;
        const __global float *factor = factors_of_row(factors, tile.y + ty) + output_column(tile, tx);
        const floatv sum = QUANTIZED ? sums[ty][tx] - (float)(KERNEL_H * KERNEL_W * e.in_zero) : sums[ty][tx];
        const floatv mean = sum * (PLANAR ? LOAD(float, factor) : (floatv)*factor);
        STORE(ELEMENT, dst + output_offset(g, tile, ty, tx), to_element(mean, e));
        PREFETCH_NEXT(dst + output_offset(g, tile, ty, tx), g);
    }
}

KERNEL IN_FIXED_GROUP void average_pooling_stencil(
    const __global element *restrict src, const __global int *restrict factors, __global element *restrict dst,
    const Geometry g, const Walk walk, const Epilogue e)
{
    FOR_EACH_TILE(walk, g, average_tile(tile, checked, g, src, factors, dst, e))
}
