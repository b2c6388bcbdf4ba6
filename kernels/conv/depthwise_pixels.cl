// Depthwise convolution through an indirection buffer, in NHWC for a CPU. A work-item computes a band of register
// tiles in all channels. For each tile it lists pointers to the input pixels, with a pixel of zeros for the padding.
// So the borders cost no more than the interior, and one copy of the unrolled tile serves both.
//
// Defines: those of stencil.h and epilogue.h.
#include "common/epilogue.h"
#include "common/stencil.h"

KERNEL void depthwise_pixels(
    const __global element *restrict src, const __global float *restrict weights, const __global float *restrict params,
    const __global element *restrict padding, __global element *restrict dst, const Geometry g, const Walk walk,
    const Epilogue e)
{
    const Share share = share_of_item(get_global_id(0), walk, g);
    for (int middle = share.middle; middle < share.middle_end; middle++) {
        const Tile tile = tile_at(share, middle, 0, walk, g);
        const __global element *pixels[SPAN_H][SPAN_W];
        UNROLLED for (int r = 0; r < SPAN_H; r++) {
            const int y = tile.top + r * SPACING_H, columns = inside(y, g.in_h) ? g.in_w : 0;
            const __global element *row = src + (ptrdiff_t)(tile.n * g.in_h + y) * g.in_w * g.in_c;
            UNROLLED for (int q = 0; q < SPAN_W; q++) {
                const int x = tile.left + q * SPACING_W;
                pixels[r][q] = inside(x, columns) ? row + x * (ptrdiff_t)g.in_c : padding;
            }
        }
        // An output past the image lands on the last that is not, and is written before that.
        __global element *outputs[TILE_H][TILE_W];
        const int rows = CEIL_DIV(g.out_h - tile.y, SPACING_H), columns = CEIL_DIV(g.out_w - tile.x, SPACING_W);
        FOR_EACH_OUTPUT(ty, tx)
            outputs[ty][tx] = dst + output_offset(g, tile, min((int)ty, rows - 1), min((int)tx, columns - 1));

        const __global float *filter = weights;
        ROLLED for (int step = 0; step < g.out_c; step += VEC, filter += KERNEL_H * KERNEL_W * VEC) {
            const ptrdiff_t c = min(step, g.out_c - VEC);
            floatv sums[TILE_H][TILE_W];
            FOR_EACH_OUTPUT(ty, tx) sums[ty][tx] = 0;
            UNROLLED for (int r = 0; r < SPAN_H; r++) {
                UNROLLED for (int q = 0; q < SPAN_W; q++) {
                    const floatv value = centered(widen(LOAD(ELEMENT, pixels[r][q] + c)), e);
                    if (!QUANTIZED && is_new_to_next_tile(r, q))
                        PREFETCH(pixels[r][q] + c + TO_INPUT(W, next_tile(g.in_c)));
                    FOR_EACH_OUTPUT(ty, tx) {
                        const int ky = tap_y(ty, r), kx = tap_x(tx, q);
                        if (ky < 0 || kx < 0) continue;
                        sums[ty][tx] += value * LOAD(float, filter + (ky * KERNEL_W + kx) * VEC);
                    }
                }
            }
            const ChannelParams own = load_params(params, c, e);
            FOR_EACH_OUTPUT(up, back) {
                const int ty = TILE_H - 1 - up, tx = TILE_W - 1 - back;
                STORE(ELEMENT, outputs[ty][tx] + c, finish(sums[ty][tx], own, e));
                if (!QUANTIZED) PREFETCH_NEXT(outputs[ty][tx] + c, g);  // 8-bit tiles wait for arithmetic instead
            }
        }
    }
}
