// Convolution and deconvolution for mobile GPUs, where local memory is no faster than global; see phases.h.
// A work-item computes TILE_CELLS cells of one phase by TILE_VECTORS vectors of four channels.
#include "conv/phases_gpu.h"

enum { PANEL = TILE_VECTORS * VEC };

KERNEL void convolution_registers(
    const __global element *restrict src, const __global number *restrict weights,
    const __global float *restrict terms, const __global Phase *restrict phases, const __global Tap *restrict taps,
    const __global element *restrict residual, __global element *restrict dst, const Geometry g, const Strides in,
    const Strides out, const Product product, const Blocking b, const Epilogue e)
{
    // Neighbouring work-items take neighbouring memory: channels in NHWC, cells in NCHW.
    uint position = get_global_id(0);
    const int first_cell = PLANAR ? divmod(&position, b.blocks) : 0;
    const int panel = divmod(&position, b.panels);
    const int block = PLANAR ? first_cell : divmod(&position, b.blocks);
    const Phase phase = phases[divmod(&position, b.phases)];
    const int group = position;
    if (group * product.group_out >= g.out_c) return;

    Cell cells[TILE_CELLS];
    numberv sums[TILE_CELLS][TILE_VECTORS];
    UNROLLED for (int m = 0; m < TILE_CELLS; m++) {
        cells[m] = cell_at(PLANAR ? block + m * b.blocks.size : block * TILE_CELLS + m, b, g);
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++) sums[m][v] = 0;
    }
    const int number_of_panel = group * product.panels + panel;
    src += group * product.in_group;
    weights += (size_t)(number_of_panel * product.taps + phase.first_tap) * product.depth * PANEL;

    for (int tap = phase.first_tap; tap < phase.end_tap; tap++) {
        int pixels[TILE_CELLS];
        UNROLLED for (int m = 0; m < TILE_CELLS; m++) pixels[m] = pixel_under(cells[m], taps[tap], g, in, product);
        for (int c = 0; c < product.depth; c += VEC) {
            numberv inputs[TILE_CELLS];
            UNROLLED for (int m = 0; m < TILE_CELLS; m++)
                inputs[m] = to_numbers(read_channels(src, pixels[m], c, in, product, e), e);
            UNROLLED for (int k = 0; k < VEC; k++, weights += PANEL) {
                UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
                    const numberv row = LOAD(NUMBER, weights + v * VEC);
                    UNROLLED for (int m = 0; m < TILE_CELLS; m++) sums[m][v] += LANE(number, inputs[m], k) * row;
                }
            }
        }
    }

    dst += group * product.out_group;
    if (residual) residual += group * product.out_group;
    UNROLLED for (int m = 0; m < TILE_CELLS; m++) {
        const int pixel = pixel_of(cells[m], phase, g, out, product);
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
            const Terms own = terms_from(terms, number_of_panel * PANEL + v * VEC, e);
            if (SUBPIXEL)
                write_subpixels(dst, cells[m], phase, panel, v * VEC, finish_sum(sums[m][v], own, e), g, out, product);
            else
                write_channels(dst, residual, pixel, panel * PANEL + v * VEC, sums[m][v], own, out, product, e);
        }
    }
}
