// Max pooling over small windows, each of which holds at least one element.
// A work-item computes tiles of outputs.
//
// Defines: those of stencil.h, and
// INDICES  1 to write the maxima's indices
// LOWEST   the stored element that no other is below
#include "pool/pooling.h"
#include "common/stencil.h"

// The first tap at or after position 0, for windows that start at `origin`.
INLINE uintv first_real_tap(const intv origin, const int dilation)
{
    return AS(uint, origin < 0 ? (dilation - 1 - origin) / dilation : (intv)0);
}

INLINE void max_tile(
    const Tile tile, const bool checked, const Geometry g, const __global element *src, __global element *dst,
    __global INDEX *indices, const Indexing steps, const Epilogue e)
{
    const intv lane_columns = PLANAR ? lane_numbers() * STRIDE_W : (intv)0;
    floatv best[TILE_H][TILE_W];
    uintv taps[TILE_H][TILE_W];
    FOR_EACH_OUTPUT(ty, tx) {
        // Padding reads as LOWEST and never wins, so a window of LOWEST keeps its first real tap.
        best[ty][tx] = widen((elementv)LOWEST);
        taps[ty][tx] = 0;
        if (checked)
            taps[ty][tx] = first_real_tap(tile.top + (int)ty * STRIDE_H, DILATION_H) * steps.tap_row +
                           first_real_tap(tile.left + (int)tx * STRIDE_W + lane_columns, DILATION_W) * steps.tap_column;
    }

    FOR_EACH_ROW(r) {
        Row row = open_row(src, g, tile, tile.c, r, checked, LOWEST);
        FOR_EACH(q, SPAN_W) {
            const floatv value = fetch(&row, g, q);
            FOR_EACH_OUTPUT(ty, tx) {
                const int ky = tap_y(ty, r), kx = tap_x(tx, q);
                if (ky < 0 || kx < 0) continue;
                const intv wins = ky == 0 && kx == 0 ? (intv)0 : BEATS(value, best[ty][tx]);
                best[ty][tx] = ky == 0 && kx == 0 ? value : wins ? value : best[ty][tx];
                taps[ty][tx] = wins ? (uintv)index_of_tap(steps, ky, kx) : taps[ty][tx];
                if (checked) REGISTER_BARRIER(best[ty][tx]);
                if (checked & INDICES) REGISTER_BARRIER(taps[ty][tx]);
            }
        }
    }

    const uintv lane_indices = AS(uint, lane_numbers()) * (PLANAR ? STRIDE_W * steps.column : steps.channel);
    FOR_EACH_OUTPUT(ty, tx) {
        if (!output_lanes(g, tile, ty, tx, checked)) continue;
        const ptrdiff_t at = output_offset(g, tile, ty, tx);
        EMIT(ELEMENT, dst + at, requantized(best[ty][tx], e));
        PREFETCH_NEXT(dst + at, g);
        if (INDICES) PREFETCH_NEXT(indices + at, g);
        const uint origin = index_of_origin(steps, tile.c, tile.top + ty * STRIDE_H, tile.left + tx * STRIDE_W);
        if (INDICES) EMIT(INDEX, indices + at, CONVERT(INDEX, origin + lane_indices + taps[ty][tx]));
    }
}

KERNEL IN_FIXED_GROUP void max_pooling_stencil(
    const __global element *restrict src, __global element *restrict dst, __global INDEX *restrict indices,
    const Geometry g, const Walk walk, const Indexing steps, const Epilogue e)
{
    FOR_EACH_TILE(walk, g, max_tile(tile, checked, g, src, dst, indices, steps, e))
    END_STREAM();
}
