// Direct convolution on a register tile of stencil.h, for groups with too few channels for a GEMM.
// Quantized products are summed as floats, which is exact for up to 256 of them.
//
// Defines: those of stencil.h and epilogue.h.
#pragma once
#include "common/epilogue.h"
#include "common/stencil.h"

// Weights are packed as floats: one for each tap in NCHW, one vector for each tap in NHWC.
enum { TAP_FLOATS = PLANAR ? 1 : VEC, FILTER_FLOATS = KERNEL_H * KERNEL_W * TAP_FLOATS };

// Adds one filter's products to a tile. Lanes before `first_lane` add nothing.
INLINE void accumulate(
    floatv sums[TILE_H][TILE_W], const Tile tile, const bool checked, const Geometry g,
    const __global element *src, const int channel, const int first_lane, const __global float *filter,
    const Epilogue e)
{
    FOR_EACH_ROW(r) {
        Row row = open_row(src, g, tile, channel, r, checked, e.in_zero);
        UNROLLED for (int q = 0; q < SPAN_W; q++) {
            floatv value = centered(fetch(&row, g, q), e);
            value = lane_numbers() < first_lane ? (floatv)0 : value;
            FOR_EACH_OUTPUT(ty, tx) {
                const int ky = tap_y(ty, r), kx = tap_x(tx, q);
                if (ky < 0 || kx < 0) continue;
                const __global float *tap = filter + (ky * KERNEL_W + kx) * TAP_FLOATS;
                sums[ty][tx] += value * (PLANAR ? (floatv)*tap : LOAD(float, tap));
                if (checked) REGISTER_BARRIER(sums[ty][tx]);
            }
        }
    }
}

INLINE void put(__global element *dst, const elementv value, const int lanes)
{
    if (lanes == VEC) STORE(ELEMENT, dst, value);
    else store_lanes(dst, 1, value, lanes);
}
