// Implicit GEMM with double-buffered tiles in local memory, for desktop GPUs; see igemm.h. A work-item computes MR
// output pixels of one phase by NR channels. While its group multiplies one step along K, the next is on its way
// from global memory.
//
// Defines: those of igemm_gpu.h, and
// MC, NC  a work-group's output pixels and channels
// KC      the input channels in a step along K
#include "conv/igemm_gpu.h"

enum {
    MR_VECTORS = MR / VEC,
    M_ITEMS = MC / MR,
    N_ITEMS = NC / NR,
    GROUP = M_ITEMS * N_ITEMS,
    KC_VECTORS = KC / VEC,
    INPUT_LOADS = MC * KC_VECTORS / GROUP,
    WEIGHT_VECTORS = KC * NC / VEC,
    WEIGHT_LOADS = CEIL_DIV(WEIGHT_VECTORS, GROUP),
    INPUT_PITCH = MC / VEC + 1,  // the spare vector spreads a column over the banks
};

// In NCHW, the items that write at the same moment should hold neighbouring pixels.
INLINE int pixel_of_column(const int column)
{
    return PLANAR ? column % VEC * (MC / VEC) + column / VEC : column;
}

// Which column of the local input tile an item's i-th load fills, and which four channels of it.
INLINE int loaded_column(const int i)
{
    const int load = get_local_id(0) + i * GROUP;
    return PLANAR ? load % MC : load / KC_VECTORS;
}

INLINE int loaded_channel(const int i)
{
    const int load = get_local_id(0) + i * GROUP;
    return (PLANAR ? load / MC : load % KC_VECTORS) * VEC;
}

KERNEL __attribute__((reqd_work_group_size(GROUP, 1, 1))) void convolution_tiles(
    const __global element *restrict src, const __global acc *restrict weights,
    const __global float *restrict params, const __global Phase *restrict phases, const __global Tap *restrict taps,
    const __global element *restrict residual, __global element *restrict dst, const Geometry g, const Strides in,
    const Strides out, const Igemm gemm, const Blocking b, const Epilogue e)
{
    __local accv local_inputs[2][KC][INPUT_PITCH], local_weights[2][WEIGHT_VECTORS];

    uint position = get_group_id(0);
    const int n_tile = divmod(&position, b.n_tiles);
    const Phase phase = phases[divmod(&position, b.phases)];
    const int first_pixel = divmod(&position, b.blocks) * MC;
    const int group = position, packed_tile = group * gemm.n_tiles + n_tile;
    const int item = get_local_id(0);
    const int m_item = PLANAR ? item % M_ITEMS : item / N_ITEMS;
    const int n_item = PLANAR ? item / M_ITEMS : item % N_ITEMS;
    src += group * gemm.in_group;
    weights += (size_t)(packed_tile * gemm.taps + phase.first_tap) * gemm.depth * NC + item * VEC;

    accv sums[MR][NR_VECTORS];
    UNROLLED for (int m = 0; m < MR; m++) UNROLLED for (int v = 0; v < NR_VECTORS; v++) sums[m][v] = 0;

    const int k_steps = (phase.end_tap - phase.first_tap) * (gemm.depth / KC);
    int offsets[INPUT_LOADS], tap = phase.first_tap, c = 0;
    // Round s loads step s and multiplies step s - 1.
    for (int s = 0; s <= k_steps; s++) {
        elementv next_inputs[INPUT_LOADS];
        accv next_weights[WEIGHT_LOADS];
        if (s < k_steps) {
            if (c == 0) {
                UNROLLED for (int i = 0; i < INPUT_LOADS; i++) {
                    const Pixel pixel = pixel_at(first_pixel + pixel_of_column(loaded_column(i)), b, g);
                    offsets[i] = src_offset(pixel, taps[tap], g, in, gemm);
                }
            }
            UNROLLED for (int i = 0; i < INPUT_LOADS; i++)
                next_inputs[i] = read_channels(src, offsets[i], c + loaded_channel(i), in, gemm, e);
            UNROLLED for (int i = 0; i < WEIGHT_LOADS; i++)
                if (WEIGHT_VECTORS % GROUP == 0 || item + i * GROUP < WEIGHT_VECTORS)
                    next_weights[i] = LOAD(ACC, weights + i * GROUP * VEC);
            weights += KC * NC;
            c += KC;
            if (c == gemm.depth) c = 0, tap++;
        }

        const int filling = s & 1, ready = filling ^ 1;
        if (s > 0) {
            UNROLLED for (int k = 0; k < KC; k++) {
                accv inputs[MR_VECTORS], row[NR_VECTORS];
                UNROLLED for (int m = 0; m < MR_VECTORS; m++)
                    inputs[m] = local_inputs[ready][k][m * M_ITEMS + m_item];
                UNROLLED for (int v = 0; v < NR_VECTORS; v++)
                    row[v] = local_weights[ready][k * (NC / VEC) + v * N_ITEMS + n_item];
                UNROLLED for (int m = 0; m < MR; m++)
                    UNROLLED for (int v = 0; v < NR_VECTORS; v++)
                        sums[m][v] += LANE(acc, inputs[m / VEC], m % VEC) * row[v];
            }
        }

        if (s < k_steps) {
            UNROLLED for (int i = 0; i < INPUT_LOADS; i++) {
                accv channels = to_acc(next_inputs[i], e);
                UNROLLED for (int lane = 0; lane < VEC; lane++) {
                    __local acc *local_row = (__local acc *)local_inputs[filling][loaded_channel(i) + lane];
                    local_row[loaded_column(i)] = LANE(acc, channels, lane);
                }
            }
            UNROLLED for (int i = 0; i < WEIGHT_LOADS; i++)
                if (WEIGHT_VECTORS % GROUP == 0 || item + i * GROUP < WEIGHT_VECTORS)
                    local_weights[filling][item + i * GROUP] = next_weights[i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    dst += group * gemm.out_group;
    if (residual) residual += group * gemm.out_group;
    UNROLLED for (int m = 0; m < MR; m++) {
        const int column = (m / VEC * M_ITEMS + m_item) * VEC + m % VEC;
        const Pixel pixel = pixel_at(first_pixel + pixel_of_column(column), b, g);
        const int offset = dst_offset(pixel, phase, g, out, gemm);
        UNROLLED for (int v = 0; v < NR_VECTORS; v++) {
            const int channel = (v * N_ITEMS + n_item) * VEC;
            const ChannelParams own = load_params(params, packed_tile * NC + channel, e);
            if (SUBPIXEL)
                write_subpixels(dst, pixel, phase, n_tile, channel, finish_sum(sums[m][v], own, e), g, out, gemm);
            else
                write_channels(dst, residual, offset, n_tile * NC + channel, sums[m][v], own, out, gemm, e);
        }
    }
}
