// Convolution and deconvolution for desktop GPUs; see phases.h. A work-group computes BLOCK cells of one
// phase by PANEL channels, and each of its items 4 * TILE_CELLS by 4 * TILE_VECTORS of those.
// Slabs of SLAB input channels pass through two buffers in local memory: while the group multiplies
// one, the next is on its way from global memory.
#include "conv/phases_gpu.h"

enum {
    CELL_ITEMS = BLOCK / (VEC * TILE_CELLS),
    CHANNEL_ITEMS = PANEL / (VEC * TILE_VECTORS),
    GROUP = CELL_ITEMS * CHANNEL_ITEMS,
    SLAB_VECTORS = SLAB / VEC,
    INPUT_LOADS = BLOCK * SLAB_VECTORS / GROUP,
    WEIGHT_VECTORS = SLAB * PANEL / VEC,
    WEIGHT_LOADS = CEIL_DIV(WEIGHT_VECTORS, GROUP),
    INPUT_PITCH = BLOCK / VEC + 1,  // the spare vector spreads a column over the banks
};

// In NCHW, the items that write at the same moment should hold neighbouring cells.
INLINE int cell_of_column(const int column)
{
    return PLANAR ? column % VEC * (BLOCK / VEC) + column / VEC : column;
}

// Which column of the slab an item's i-th load fills, and which four channels of it.
INLINE int loaded_column(const int i)
{
    const int load = get_local_id(0) + i * GROUP;
    return PLANAR ? load % BLOCK : load / SLAB_VECTORS;
}

INLINE int loaded_channel(const int i)
{
    const int load = get_local_id(0) + i * GROUP;
    return (PLANAR ? load / BLOCK : load % SLAB_VECTORS) * VEC;
}

KERNEL __attribute__((reqd_work_group_size(GROUP, 1, 1))) void convolution_tiles(
    const __global element *restrict src, const __global number *restrict weights,
    const __global float *restrict terms, const __global Phase *restrict phases, const __global Tap *restrict taps,
    const __global element *restrict residual, __global element *restrict dst, const Geometry g, const Strides in,
    const Strides out, const Product product, const Blocking b, const Epilogue e)
{
    __local numberv input_slabs[2][SLAB][INPUT_PITCH], weight_slabs[2][WEIGHT_VECTORS];

    uint position = get_group_id(0);
    const int panel = divmod(&position, b.panels);
    const Phase phase = phases[divmod(&position, b.phases)];
    const int first_cell = divmod(&position, b.blocks) * BLOCK;
    const int group = position, number_of_panel = group * product.panels + panel;
    const int item = get_local_id(0);
    const int cell_item = PLANAR ? item % CELL_ITEMS : item / CHANNEL_ITEMS;
    const int channel_item = PLANAR ? item / CELL_ITEMS : item % CHANNEL_ITEMS;
    src += group * product.in_group;
    weights += (size_t)(number_of_panel * product.taps + phase.first_tap) * product.depth * PANEL + item * VEC;

    numberv sums[TILE_CELLS * VEC][TILE_VECTORS];
    UNROLLED for (int m = 0; m < TILE_CELLS * VEC; m++) UNROLLED for (int v = 0; v < TILE_VECTORS; v++) sums[m][v] = 0;

    const int slabs = (phase.end_tap - phase.first_tap) * (product.depth / SLAB);
    int pixels[INPUT_LOADS], tap = phase.first_tap, c = 0;
    // Round s loads slab s and multiplies slab s - 1.
    for (int s = 0; s <= slabs; s++) {
        elementv next_inputs[INPUT_LOADS];
        numberv next_weights[WEIGHT_LOADS];
        if (s < slabs) {
            if (c == 0) {
                UNROLLED for (int i = 0; i < INPUT_LOADS; i++) {
                    const Cell cell = cell_at(first_cell + cell_of_column(loaded_column(i)), b, g);
                    pixels[i] = pixel_under(cell, taps[tap], g, in, product);
                }
            }
            UNROLLED for (int i = 0; i < INPUT_LOADS; i++)
                next_inputs[i] = read_channels(src, pixels[i], c + loaded_channel(i), in, product, e);
            UNROLLED for (int i = 0; i < WEIGHT_LOADS; i++)
                if (WEIGHT_VECTORS % GROUP == 0 || item + i * GROUP < WEIGHT_VECTORS)
                    next_weights[i] = LOAD(NUMBER, weights + i * GROUP * VEC);
            weights += SLAB * PANEL;
            c += SLAB;
            if (c == product.depth) c = 0, tap++;
        }

        const int filling = s & 1, ready = filling ^ 1;
        if (s > 0) {
            UNROLLED for (int k = 0; k < SLAB; k++) {
                numberv inputs[TILE_CELLS], row[TILE_VECTORS];
                UNROLLED for (int m = 0; m < TILE_CELLS; m++)
                    inputs[m] = input_slabs[ready][k][m * CELL_ITEMS + cell_item];
                UNROLLED for (int v = 0; v < TILE_VECTORS; v++)
                    row[v] = weight_slabs[ready][k * (PANEL / VEC) + v * CHANNEL_ITEMS + channel_item];
                UNROLLED for (int m = 0; m < TILE_CELLS * VEC; m++)
                    UNROLLED for (int v = 0; v < TILE_VECTORS; v++)
                        sums[m][v] += LANE(number, inputs[m / VEC], m % VEC) * row[v];
            }
        }

        if (s < slabs) {
            UNROLLED for (int i = 0; i < INPUT_LOADS; i++) {
                numberv channels = to_numbers(next_inputs[i], e);
                UNROLLED for (int lane = 0; lane < VEC; lane++) {
                    __local number *slab_row = (__local number *)input_slabs[filling][loaded_channel(i) + lane];
                    slab_row[loaded_column(i)] = LANE(number, channels, lane);
                }
            }
            UNROLLED for (int i = 0; i < WEIGHT_LOADS; i++)
                if (WEIGHT_VECTORS % GROUP == 0 || item + i * GROUP < WEIGHT_VECTORS)
                    weight_slabs[filling][item + i * GROUP] = next_weights[i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    dst += group * product.out_group;
    if (residual) residual += group * product.out_group;
    UNROLLED for (int m = 0; m < TILE_CELLS * VEC; m++) {
        const int column = (m / VEC * CELL_ITEMS + cell_item) * VEC + m % VEC;
        const Cell cell = cell_at(first_cell + cell_of_column(column), b, g);
        const int pixel = pixel_of(cell, phase, g, out, product);
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
            const int channel = (v * CHANNEL_ITEMS + channel_item) * VEC;
            const Terms own = terms_from(terms, number_of_panel * PANEL + channel, e);
            if (SUBPIXEL)
                write_subpixels(dst, cell, phase, panel, channel, finish_sum(sums[m][v], own, e), g, out, product);
            else
                write_channels(dst, residual, pixel, panel * PANEL + channel, sums[m][v], own, out, product, e);
        }
    }
}
