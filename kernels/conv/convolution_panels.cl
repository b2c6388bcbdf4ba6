// Implicit GEMM for a CPU, for convolution and deconvolution; see igemm.h. A work-item computes a block of output
// pixels by a share of the N tiles. It packs the input under them into a padded patch, so that the micro-kernel knows
// no borders, layouts or element types. Taps that are neighbours in a dense patch may come as one deeper tap.
//
// Defines: those of patch.h, and
// SUBPIXEL  1 if N runs over columns
#include "conv/patch.h"

#define STAGES_OUTPUT (PLANAR && !SUBPIXEL)

// An output pixel, counted within its phase: one row of the GEMM.
typedef struct {
    int patch, out;        // offsets of its input in the patch, and of its output in the first phase
    int room_x;            // output columns from there on
    short room_y, room_z;  // rows and slices, up to a period's
} Pixel;

// Lists a block's pixels, repeating the last until whole tiles are filled, and returns their number.
INLINE int list_pixels(
    __local Pixel *pixels, const Block block, const Geometry g, const Strides out, const Igemm gemm, const Blocking b)
{
    int count = 0;
    ROLLED for (int image = 0; image < block.images; image++) {
        ROLLED for (int slice = 0; slice < block.slices; slice++) {
            const int z = (block.z + slice) * gemm.period_d;
            const int patch_slice = image * b.patch_d + slice * gemm.step_d + b.halo_front;
            const int staged_slice = (image * block.slices + slice) * gemm.period_d;
            ROLLED for (int row = 0; row < block.rows; row++) {
                const int y = (block.y + row) * gemm.period_h;
                const int patch_row = patch_slice * b.patch_h + row * gemm.step_h + b.halo_top;
                const int staged_row = (staged_slice * block.rows + row) * gemm.period_h;
                ROLLED for (int column = 0; column < block.columns; column++) {
                    const int x = (block.x + column) * gemm.period_w - gemm.lead;
                    const Pixel pixel = {
                        (patch_row * b.patch_w + column * gemm.step_w + b.halo_left) * b.pitch,
                        STAGES_OUTPUT ? (staged_row * block.columns + column) * gemm.period_w * NR
                                      : offset_of(out, block.n + image, 0, y, x) + z * out.z,
                        g.out_w - x, min(g.out_h - y, gemm.period_h), min(g.out_d - z, gemm.period_d)};
                    pixels[count++] = pixel;
                }
            }
        }
    }
    // Intel's CPU compiler miscounts this loop if it ends on `spare % MR`.
    ROLLED for (int spare = count; spare < CEIL_DIV(count, MR) * MR; spare++)
        pixels[spare] = pixels[count - 1];
    return count;
}

INLINE bool has_room(const __local Pixel *pixel, const Phase phase)
{
    return phase.z < pixel->room_z && phase.y < pixel->room_y && phase.x < pixel->room_x;
}

// NCHW: an N tile's outputs are staged as an NHWC image of the block, one in each 32 bits, then transposed.
#if QUANTIZED || HALF
#define TO_BITS(value) CONVERT(int, value)
#define FROM_BITS(bits) CONVERT(OUTPUT, bits)
#else
#define TO_BITS(value) AS(int, value)
#define FROM_BITS(bits) AS(float, bits)
#endif

// One vector of channels of `width` pixels.
INLINE void write_row(__global output *to, const __local int *from, const int width, const int planes, const int step)
{
    if (width < VEC) {
        ROLLED for (int x = 0; x < width; x++) {
            outputv values = FROM_BITS(LOAD_LOCAL(int, from + x * NR));
            UNROLLED for (int i = 0; i < VEC; i++)
                if (i < planes) to[i * step + x] = LANE(output, values, i);
        }
        return;
    }
    ROLLED for (int next = 0; next < width; next += VEC) {
        const int x = min(next, width - VEC);
        intv square[VEC];
        UNROLLED for (int i = 0; i < VEC; i++) square[i] = LOAD_LOCAL(int, from + (x + i) * NR);
        transpose(square);
        UNROLLED for (int i = 0; i < VEC; i++)
            if (i < planes) STORE(OUTPUT, to + i * (ptrdiff_t)step + x, FROM_BITS(square[i]));
    }
}

INLINE void write_planes(
    __global output *dst, const __local int *staged, const Block block, const Geometry g, const Strides out,
    const Igemm gemm, const int n_tile)
{
    const int front = block.z * gemm.period_d, top = block.y * gemm.period_h, left = block.x * gemm.period_w;
    const int staged_d = block.slices * gemm.period_d, depth = min(staged_d, g.out_d - front);
    const int staged_h = block.rows * gemm.period_h, height = min(staged_h, g.out_h - top);
    const int staged_w = block.columns * gemm.period_w, width = min(staged_w, g.out_w - left);
    const int planes = min(gemm.group_out, VEC);
    ROLLED for (int v = 0; v < NR_VECTORS; v++) {
        const int c = channel_of(n_tile, v, gemm.group_out);
        ROLLED for (int image = 0; image < block.images; image++) {
            ROLLED for (int z = 0; z < depth; z++) {
                const __local int *from = staged + (image * staged_d + z) * staged_h * staged_w * NR + v * VEC;
                __global output *to = dst + offset_of(out, block.n + image, c, top, left) + (front + z) * out.z;
                ROLLED for (int y = 0; y < height; y++)
                    write_row(to + y * out.y, from + y * staged_w * NR, width, planes, out.c);
            }
        }
    }
}

// `offsets` are the offsets in `dst` of each pixel's first lane, and `columns` their places in a row.
INLINE void write_subpixels(
    __global output *dst, const int offsets[MR], const int columns[MR],
    outputv values[MR][NR_VECTORS], const Phase phase, const Geometry g, const Strides out, const Igemm gemm)
{
    bool is_whole = true;
    FOR_EACH_M(m) {
        const Lanes lanes = lanes_from(columns[m], phase, g, out, gemm);
        is_whole &= (lanes.step == 1) & (lanes.end - lanes.first == NR);
    }
    if (is_whole) {
        FOR_EACH_SUM(m, v) STORE(OUTPUT, dst + offsets[m] + v * VEC, values[m][v]);
        return;
    }
    output runs[MR][NR];
    FOR_EACH_SUM(m, v) STORE_N(__private, OUTPUT, VEC, runs[m] + v * VEC, values[m][v]);
    ROLLED for (int m = 0; m < MR; m++) {
        const Lanes lanes = lanes_from(columns[m], phase, g, out, gemm);
        if (lanes.step > 1 || lanes.end - lanes.first < VEC) {
            ROLLED for (int i = lanes.first; i < lanes.end; i++) dst[offsets[m] + i * lanes.step] = runs[m][i];
            continue;
        }
        ROLLED for (int step = lanes.first; step < lanes.end; step += VEC) {
            const int i = min(step, lanes.end - VEC);
            STORE(OUTPUT, dst + (offsets[m] + i), LOAD_N(__private, OUTPUT, VEC, runs[m] + i));
        }
    }
}

// Some taps, or a part of one: the weights that all of a block's tiles go through before any goes on.
typedef struct {
    int tap, end_tap, k, end_k;
} Run;

INLINE Run next_run(Run run, const Phase phase, const Igemm gemm, const Blocking b)
{
    run.k = run.end_k < gemm.depth ? run.end_k : 0;
    run.end_k = min(run.k + b.run_steps, gemm.depth);
    if (run.k == 0) run.tap = run.end_tap, run.end_tap = min(run.tap + b.run_taps, phase.end_tap);
    return run;
}

KERNEL void convolution_panels(
    const __global element *restrict src, const __global acc *restrict weights,
    const __global float *restrict params, const __global Phase *restrict phases, const __global Tap *restrict taps,
    const __global element *restrict residual, __global output *restrict dst, __local operand *restrict patch,
    __local Pixel *restrict pixels, __local int *restrict staged, __local acc *restrict waiting, const Geometry g,
    const Strides in, const Strides out, const Igemm gemm, const Blocking b, const Epilogue e)
{
    const Block block = block_of_item(get_global_id(0), g, gemm, b);
    fill_patch(patch, src, block, g, in, gemm, b, e);
    const int pixel_count = list_pixels(pixels, block, g, out, gemm, b);

    ROLLED for (int n_tile = block.first_n_tile; n_tile < block.end_n_tile; n_tile++) {
        const int packed_tile = block.group * gemm.n_tiles + n_tile;
        const __global float *table = params + packed_tile * NR;
        ROLLED for (int p = 0; p < gemm.phases; p++) {
            const Phase phase = phases[p];
            if (!has_room(pixels, phase)) continue;
            const int staged_row = phase.z * block.rows * gemm.period_h + phase.y;
            const int origin = STAGES_OUTPUT
                ? (staged_row * block.columns * gemm.period_w + phase.x) * NR
                : block.group * gemm.out_group + phase.z * out.z + phase.y * out.y + phase.x * out.x;
            const __global acc *totals = weights + p * e.pitch + packed_tile * NR;
            const __global acc *panel =
                weights + QUADS * gemm.phases * e.pitch + (size_t)packed_tile * gemm.taps * gemm.depth * NR;
            Run run = {phase.first_tap, phase.first_tap, 0, gemm.depth};
            ROLLED for (bool is_first = true, is_last = false; !is_last; is_first = false) {
                run = next_run(run, phase, gemm, b);
                is_last = run.end_tap == phase.end_tap && run.end_k == gemm.depth;
                Lookahead ahead = lookahead(panel + ((run.end_tap - 1) * gemm.depth + run.end_k) * NR, pixel_count);
                ROLLED for (int first = 0; first < pixel_count; first += MR) {
                    int in_patch[MR], offsets[MR], columns[MR];
                    FOR_EACH_M(m) {
                        const __local Pixel *pixel = pixels + first + m;
                        if (p > 0 && !has_room(pixel, phase)) pixel = pixels;  // past the output, the first stands in
                        in_patch[m] = pixel->patch + run.k * PAIR;
                        offsets[m] = origin + pixel->out;
                        columns[m] = g.out_w - pixel->room_x + phase.x;
                    }
#if !PLANAR && !SUBPIXEL
                    if (is_last) prefetch_tile(dst, residual, offsets, n_tile);
#endif
                    accv sums[MR][NR_VECTORS];
                    if (is_first) init_sums(sums, table, totals, e);
                    else take_up(sums, waiting + first * NR);
                    ROLLED for (int tap = run.tap; tap < run.end_tap; tap++) {
                        const __local operand *rows[MR];
                        const int tap_row = taps[tap].z * b.patch_h + taps[tap].y;
                        FOR_EACH_M(m) rows[m] = patch + (tap_row * b.patch_w + taps[tap].x) * b.pitch + in_patch[m];
                        microkernel(sums, rows, panel + (tap * gemm.depth + run.k) * NR, run.end_k - run.k, &ahead);
                    }
                    if (!is_last) {
                        put_aside(waiting + first * NR, sums);
                        continue;
                    }
#if PLANAR || SUBPIXEL
                    outputv values[MR][NR_VECTORS];
                    tile_epilogue(values, sums, table, e);
                    if (SUBPIXEL) write_subpixels(dst + n_tile * out.c, offsets, columns, values, phase, g, out, gemm);
                    else FOR_EACH_SUM(m, v) STORE_LOCAL(int, staged + offsets[m] + v * VEC, TO_BITS(values[m][v]));
#else
                    write_tile(dst, residual, offsets, sums, table, n_tile, gemm.group_out, e);
#endif
                }
            }
        }
        if (STAGES_OUTPUT) write_planes(dst + block.group * gemm.out_group, staged, block, g, out, gemm, n_tile);
    }
}
