// Implicit GEMM in registers alone, for mobile GPUs, whose local memory is no faster than global; see igemm.h.
// A work-item computes MR output pixels of one phase by NR channels.
//
// Defines: those of igemm_gpu.h.
#include "conv/igemm_gpu.h"

KERNEL void convolution_registers(
    const __global element *restrict src, const __global acc *restrict weights,
    const __global float *restrict params, const __global Phase *restrict phases, const __global Tap *restrict taps,
    const __global element *restrict residual, __global element *restrict dst, const Geometry g, const Strides in,
    const Strides out, const Igemm gemm, const Blocking b, const Epilogue e)
{
    // Neighbouring work-items take neighbouring memory: channels in NHWC, pixels in NCHW.
    uint position = get_global_id(0);
    const int planar_block = PLANAR ? divmod(&position, b.blocks) : 0;
    const int n_tile = divmod(&position, b.n_tiles);
    const int block = PLANAR ? planar_block : divmod(&position, b.blocks);
    const Phase phase = phases[divmod(&position, b.phases)];
    const int group = position;
    if (group * gemm.group_out >= g.out_c) return;

    Pixel pixels[MR];
    accv sums[MR][NR_VECTORS];
    UNROLLED for (int m = 0; m < MR; m++) {
        pixels[m] = pixel_at(PLANAR ? block + m * b.blocks.size : block * MR + m, b, g);
        UNROLLED for (int v = 0; v < NR_VECTORS; v++) sums[m][v] = 0;
    }
    const int packed_tile = group * gemm.n_tiles + n_tile;
    src += group * gemm.in_group;
    weights += (size_t)(packed_tile * gemm.taps + phase.first_tap) * gemm.depth * NR;

    for (int tap = phase.first_tap; tap < phase.end_tap; tap++) {
        int offsets[MR];
        UNROLLED for (int m = 0; m < MR; m++) offsets[m] = src_offset(pixels[m], taps[tap], g, in, gemm);
        for (int c = 0; c < gemm.depth; c += VEC) {
            accv inputs[MR];
            UNROLLED for (int m = 0; m < MR; m++)
                inputs[m] = to_acc(read_channels(src, offsets[m], c, in, gemm, e), e);
            UNROLLED for (int k = 0; k < VEC; k++, weights += NR) {
                UNROLLED for (int v = 0; v < NR_VECTORS; v++) {
                    const accv row = LOAD(ACC, weights + v * VEC);
                    UNROLLED for (int m = 0; m < MR; m++) sums[m][v] += LANE(acc, inputs[m], k) * row;
                }
            }
        }
    }

    dst += group * gemm.out_group;
    if (residual) residual += group * gemm.out_group;
    UNROLLED for (int m = 0; m < MR; m++) {
        const int offset = dst_offset(pixels[m], phase, g, out, gemm);
        UNROLLED for (int v = 0; v < NR_VECTORS; v++) {
            const ChannelParams own = load_params(params, packed_tile * NR + v * VEC, e);
            if (SUBPIXEL)
                write_subpixels(dst, pixels[m], phase, n_tile, v * VEC, finish_sum(sums[m][v], own, e), g, out, gemm);
            else
                write_channels(dst, residual, offset, n_tile * NR + v * VEC, sums[m][v], own, out, gemm, e);
        }
    }
}
