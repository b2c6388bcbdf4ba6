// Winograd's F(2x2, 3x3) for a CPU, for a dense 3x3 convolution in NHWC: a tile of 2x2 outputs takes 16 products
// of transformed inputs and weights in place of 36. Larger tiles save more, but let an input's rounding error,
// or its NaN, reach outputs whose window does not hold it.
//
// Each of the 16 points is a GEMM whose M runs over those 2x2 tiles. A work-item computes `mc` of them, for a range
// of the NR-wide blocks of output channels (the N tiles). Groups have one work-item, so local memory is its own.
// In a volume the window's taps along the depth lie one after another along K, as if they were more channels.
//
// In 8 bits it is exact: the host doubles G, so that its transformed weights are integers, and the sums come out
// four times too large. Both transforms fit 16 bits.
//
// Defines: those of microkernel.h.
#define INPUT_SPACE __local
#include "conv/microkernel.h"

enum { SIDE = 4, POINTS = SIDE * SIDE };

typedef VECTOR(OPERAND) operandv;

// Part of an output transform may overflow, though the whole does not.
#if QUANTIZED
#define WRAPPING uint
#else
#define WRAPPING float
#endif

typedef struct {
    FastDiv blocks;         // of `mc` tiles
    FastDiv columns, rows;  // tiles across and down one image
    FastDiv slices;         // of the output
    int m, mc;              // tiles in all, and in a block
    int share_n_tiles;      // N tiles for each work-item
    int pitch;  // operands from one point's rows to the next's
    int run;    // steps along K
} Blocking;

// Its `n` counts the slices of all batch items.
INLINE Place corner_of(uint tile, const Blocking b)
{
    Place corner = {0, 0, 0, 0};
    corner.x = 2 * divmod(&tile, b.columns);
    corner.y = 2 * divmod(&tile, b.rows);
    corner.n = tile;
    return corner;
}

// B^T times one row or column of a 4x4 patch.
INLINE void transform_line(operandv *d, const int step)
{
    const operandv d0 = d[0], d1 = d[step], d2 = d[2 * step], d3 = d[3 * step];
    d[0] = d0 - d2, d[step] = d1 + d2, d[2 * step] = d2 - d1, d[3 * step] = d1 - d3;
}

// The input transform B^T d B of one tile, for all channels. `zeros` is a pixel of padding, as is all of slice -1.
INLINE void transform_input(
    __local operand *row, const __global element *src, const __global element *zeros, const Place corner,
    const int slice, const Geometry g, const Blocking b, const Epilogue e)
{
    const __global element *pixels[POINTS];
    UNROLLED for (int i = 0; i < POINTS; i++) {
        const int y = corner.y - g.pad_top + i / SIDE, x = corner.x - g.pad_left + i % SIDE;
        const bool is_inside = slice >= 0 && inside(y, g.in_h) && inside(x, g.in_w);
        pixels[i] = is_inside ? src + ((slice * g.in_h + y) * g.in_w + x) * g.in_c : zeros;
    }
    ROLLED for (int step = 0; step < g.in_c; step += VEC) {
        const ptrdiff_t c = min(step, g.in_c - VEC);
        operandv d[POINTS];
        UNROLLED for (int i = 0; i < POINTS; i++) d[i] = to_operands(LOAD(ELEMENT, pixels[i] + c), e);
        UNROLLED for (int x = 0; x < SIDE; x++) transform_line(d + x, SIDE);
        UNROLLED for (int y = 0; y < SIDE; y++) transform_line(d + y * SIDE, 1);
        UNROLLED for (int i = 0; i < POINTS; i++) STORE_LOCAL(OPERAND, row + i * (ptrdiff_t)b.pitch + c, d[i]);
    }
}

// `params` is the table of ChannelParams. `products` is laid out as [tile / MR][point][MR][NR].
KERNEL void convolution_winograd(
    const __global element *restrict src, const __global acc *restrict weights, const __global float *restrict params,
    const __global element *restrict residual, const __global element *restrict zeros, __global output *restrict dst,
    __local operand *restrict transformed, __local acc *restrict products, const Geometry g, const int n_tiles,
    const Blocking b, const Epilogue e)
{
    uint position = get_global_id(0);
    const int first_tile = divmod(&position, b.blocks) * b.mc, count = min(b.mc, b.m - first_tile);
    const int first_n_tile = position * b.share_n_tiles;
    const int width = g.kernel_d * g.in_c, depth = width / PAIR;
    ROLLED for (int tile = 0; tile < count; tile++) {
        const Place corner = corner_of(first_tile + tile, b);
        uint n = corner.n;
        const int front = divmod(&n, b.slices) * g.stride_d - g.pad_front;
        ROLLED for (int kz = 0; kz < g.kernel_d; kz++) {
            const int z = front + kz * g.dilation_d, slice = inside(z, g.in_d) ? (int)n * g.in_d + z : -1;
            transform_input(transformed + tile * width + kz * g.in_c, src, zeros, corner, slice, g, b, e);
        }
    }

    ROLLED for (int n_tile = first_n_tile; n_tile < min(first_n_tile + b.share_n_tiles, n_tiles); n_tile++) {
        accv sums[MR][NR_VECTORS];
        ROLLED for (int point = 0; point < POINTS; point++) {
            ROLLED for (int k = 0; k < depth; k += b.run) {
                const int steps = min(b.run, depth - k);
                const __global acc *own = weights + ((size_t)(n_tile * POINTS + point) * depth + k) * NR;
                Lookahead ahead = lookahead(own + steps * NR, count);
                ROLLED for (int first = 0; first < count; first += MR) {
                    const __local operand *rows[MR];
                    FOR_EACH_M(m)
                        rows[m] = transformed + point * b.pitch + min(first + m, count - 1) * width + k * PAIR;
                    __local acc *product = products + (first * POINTS + point * MR) * NR;
                    if (k) take_up(sums, product);
                    else FOR_EACH_SUM(m, v) sums[m][v] = 0;
                    microkernel(sums, rows, own, steps, &ahead);
                    put_aside(product, sums);
                }
            }
        }

        const __global float *table = params + n_tile * NR;
        ROLLED for (int first = 0; first < count; first += MR) {
            int corners[MR], down[MR], across[MR];
            ROLLED for (int m = 0; m < MR; m++) {
                const Place corner = corner_of(first_tile + min(first + m, count - 1), b);
                corners[m] = ((corner.n * g.out_h + corner.y) * g.out_w + corner.x) * g.out_c;
                down[m] = corner.y + 1 < g.out_h ? g.out_w * g.out_c : 0;
                across[m] = corner.x + 1 < g.out_w ? g.out_c : 0;
            }
            // The output transform A^T M A, with A^T = [1 1 1 0; 0 1 -1 -1].
            // An output past the image lands on its neighbour, which comes later and overwrites it.
            ROLLED for (int pixel = 3; pixel >= 0; pixel--) {
                const int y = pixel / 2, x = pixel % 2;
                int offsets[MR];
                FOR_EACH_M(m) offsets[m] = corners[m] + y * down[m] + x * across[m];
                prefetch_tile(dst, residual, offsets, n_tile);
                init_sums(sums, table, 0, e);
                ROLLED for (int i = 0; i < 3; i++) {
                    UNROLLED for (int j = 0; j < 3; j++) {
                        const WRAPPING sign = (y * i > 0) == (x * j > 0) ? 1 : -1;
                        const int point = (y + i) * SIDE + x + j;
                        const __local acc *product = products + (first * POINTS + point * MR) * NR;
                        FOR_EACH_SUM(m, v) {
                            const accv term = LOAD_LOCAL(ACC, product + m * NR + v * VEC);
                            sums[m][v] = AS(ACC, AS(WRAPPING, sums[m][v]) + sign * AS(WRAPPING, term));
                        }
                    }
                }
                if (QUANTIZED) FOR_EACH_SUM(m, v) sums[m][v] /= 4;
                write_tile(dst, residual, offsets, sums, table, n_tile, g.out_c, e);
            }
        }
    }
}
