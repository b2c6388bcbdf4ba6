// Max, average and L2 pooling of volumes over small windows; see volume.h. A work-item computes tiles of outputs.
// Each input row is pooled across once, for all the windows that cover it.
//
// Defines: those of volume.h, and
// POWER    1 for the average, 2 for L2, and 0 for the maximum, whose windows must each hold an element
// INDICES  1 to write the maxima's indices
// LOWEST   the stored element that no other is below
#include "pool/pooling.h"
#include "common/volume.h"

// A sum, or a maximum and what its tap adds to an index.
typedef struct {
    floatv value;
    uintv tap;
} Pooled;

// `later` comes after `earlier` in row-major order.
INLINE Pooled joined(const Pooled earlier, const Pooled later)
{
#if POWER
    const Pooled both = {earlier.value + later.value, 0};
#else
    const intv wins = BEATS(later.value, earlier.value);
    const Pooled both = {wins ? later.value : earlier.value, wins ? later.tap : earlier.tap};
#endif
    return both;
}

INLINE floatv term_of(const floatv value, const Epilogue e)
{
    return POWER == 1 ? centered(value, e) : POWER == 2 ? value * value : value;
}

INLINE void pool_slice(
    Pooled pooled[TILE_H][TILE_W], const Tile tile, const bool checked, const Geometry g, const __global element *src,
    const uint first_tap, const Indexing steps, const Epilogue e)
{
    FOR_EACH_ROW(r) {
        Row row = open_row(src, g, tile, tile.c, r, checked, POWER ? e.in_zero : LOWEST);
        Pooled across[TILE_W];
        UNROLLED for (int q = 0; q < SPAN_W; q++) {
            const floatv term = term_of(fetch(&row, g, q), e);
            UNROLLED for (int tx = 0; tx < TILE_W; tx++) {
                const int kx = tap_x(tx, q);
                const Pooled own = {term, index_of_tap(steps, 0, kx)};
                if (kx >= 0) across[tx] = kx == 0 ? own : joined(across[tx], own);
            }
        }
        FOR_EACH_OUTPUT(ty, tx) {
            const int ky = tap_y(ty, r);
            if (ky < 0) continue;
            const Pooled own = {across[tx].value, across[tx].tap + first_tap + index_of_tap(steps, ky, 0)};
            pooled[ty][tx] = joined(pooled[ty][tx], own);
            if (checked) REGISTER_BARRIER(pooled[ty][tx].value);
            if (checked & INDICES) REGISTER_BARRIER(pooled[ty][tx].tap);
        }
    }
}

// What the first tap on the input adds to an index, along an axis where windows start at `origin`.
INLINE uintv first_real(const intv origin, const int dilation, const uint step)
{
    return AS(uint, origin < 0 ? (dilation - 1 - origin) / dilation : (intv)0) * step;
}

INLINE void pool_tile(
    const Tile tile, const bool checked, const Geometry g, const Depth depth, const __global element *src,
    const __global int *factors, __global element *dst, __global INDEX *indices, const Indexing steps,
    const Epilogue e)
{
    const Slice slice = slice_of_tile(tile, depth);
    const int front = source_slice(slice, 0, depth);
    const intv lane_columns = PLANAR ? lane_numbers() * STRIDE_W : (intv)0;
    Pooled pooled[TILE_H][TILE_W];
    FOR_EACH_OUTPUT(ty, tx) {
        // Padding reads as LOWEST and never wins, so a window of LOWEST keeps its first real tap.
        pooled[ty][tx].value = POWER ? (floatv)0 : widen((elementv)LOWEST);
        pooled[ty][tx].tap = first_real(front, DILATION_D, steps.tap_slice);
        const int top = tile.top + ty * STRIDE_H, left = tile.left + tx * STRIDE_W;
        if (checked)
            pooled[ty][tx].tap += first_real(top, DILATION_H, steps.tap_row) +
                                  first_real(left + lane_columns, DILATION_W, steps.tap_column);
    }

    ROLLED for (int kz = 0; kz < KERNEL_D; kz++) {
        const int z = source_slice(slice, kz, depth);
        if (!inside(z, depth.inputs)) continue;
        pool_slice(pooled, moved_to(tile, slice, z, g, depth), checked, g, src, kz * steps.tap_slice, steps, e);
    }

    FOR_EACH_OUTPUT(ty, tx) {
        if (!output_lanes(g, tile, ty, tx, checked)) continue;
        const ptrdiff_t at = output_offset(g, tile, ty, tx);
#if POWER
        const int row = slice.z * g.out_h + tile.y + ty;
        const __global float *factor = factors_of_row(factors, row) + output_column(tile, tx);
        const floatv mean = pooled[ty][tx].value * (PLANAR ? LOAD(float, factor) : (floatv)*factor);
        STORE(ELEMENT, dst + at, to_element(POWER == 2 ? sqrt(mean) : mean, e));
#else
        STORE(ELEMENT, dst + at, requantized(pooled[ty][tx].value, e));
        const int c = PLANAR ? slice.stack : tile.c;
        const uint origin = index_of_origin(steps, c, tile.top + ty * STRIDE_H, tile.left + tx * STRIDE_W);
        const uintv lanes = AS(uint, lane_numbers()) * (PLANAR ? STRIDE_W * steps.column : steps.channel);
        const uintv index = front * steps.slice + origin + lanes + pooled[ty][tx].tap;
        if (INDICES) STORE(INDEX, indices + at, CONVERT(INDEX, index));
#endif
    }
}

// A maximum has no `factors`, and a mean no `indices`.
KERNEL void pooling_volume(
    const __global element *restrict src, const __global int *restrict factors, __global element *restrict dst,
    __global INDEX *restrict indices, const Geometry g, const Walk walk, const Depth depth, const Indexing steps,
    const Epilogue e)
{
    FOR_EACH_TILE(walk, g, pool_tile(tile, checked, g, depth, src, factors, dst, indices, steps, e))
}
