// GEMM for a CPU, on dense rows: a 1x1 convolution in NHWC, a fully connected layer or a batch of matrices.
// A work-item computes a block of rows by a slice of the N tiles. It goes through the block in chunks that stay
// in its cache, reads F32 rows where they are, and converts any others first.
//
// Defines: those of microkernel.h.
#define IN_PLACE !(QUANTIZED | HALF)
#if IN_PLACE
#define INPUT_SPACE __global
#else
#define INPUT_SPACE __local
#endif
#include "conv/microkernel.h"

typedef struct {
    FastDiv blocks, slices;  // then the batch
    int rows, block_rows, chunk_rows, slice_n_tiles;
    int run;  // steps along K
} Blocking;

// Takes `count` rows through some N tiles. The last tile moves back until it fits, or else repeats the last row.
INLINE void multiply_chunk(
    const INPUT_SPACE operand *chunk, const int count, const __global acc *weights, const __global float *params,
    const __global element *residual, __global output *dst, const int first_n_tile, const int end_n_tile,
    __local acc *waiting, const int run, const Igemm gemm, const Epilogue e)
{
    int in_row[MR], out_row[MR];
    FOR_EACH_M(m) {
        in_row[m] = min(m, count - 1) * gemm.group_in;
        out_row[m] = min(m, count - 1) * gemm.group_out;
    }
    ROLLED for (int n_tile = first_n_tile; n_tile < end_n_tile; n_tile++) {
        const __global float *table = params + n_tile * NR;
        ROLLED for (int k = 0; k < gemm.depth; k += run) {
            const int steps = min(run, gemm.depth - k);
            const bool is_last = k + steps == gemm.depth;
            const __global acc *own = weights + QUADS * e.pitch + ((size_t)n_tile * gemm.depth + k) * NR;
            Lookahead ahead = lookahead(own + steps * NR, count);
            ROLLED for (int row = 0; row < count; row += MR) {
                const int first = max(min(row, count - MR), 0), out = first * gemm.group_out;
                const INPUT_SPACE operand *rows[MR];
                FOR_EACH_M(m) rows[m] = chunk + first * gemm.group_in + in_row[m] + k * PAIR;
                accv sums[MR][NR_VECTORS];
                if (k) take_up(sums, waiting + row * NR);
                else init_sums(sums, table, weights + n_tile * NR, e);
                const __global element *addends = residual ? residual + out : 0;
                if (is_last) prefetch_tile(dst + out, addends, out_row, n_tile);
                microkernel(sums, rows, own, steps, &ahead);
                if (is_last) write_tile(dst + out, addends, out_row, sums, table, n_tile, gemm.group_out, e);
                else put_aside(waiting + row * NR, sums);
            }
        }
    }
}

KERNEL void convolution_pointwise(
    const __global element *restrict src, const __global acc *restrict weights,
    const __global float *restrict params, const __global element *restrict residual, __global output *restrict dst,
    __local operand *restrict converted, __local acc *restrict waiting, const Igemm gemm, const Blocking b,
    const Epilogue e)
{
    uint position = get_global_id(0);
    const int first_row = divmod(&position, b.blocks) * b.block_rows, end_row = min(first_row + b.block_rows, b.rows);
    const int first_n_tile = divmod(&position, b.slices) * b.slice_n_tiles, matrix = position;
    const int end_n_tile = min(first_n_tile + b.slice_n_tiles, gemm.n_tiles);
    weights += (size_t)matrix * gemm.n_tiles * gemm.depth * NR;

    ROLLED for (int row = first_row; row < end_row; row += b.chunk_rows) {
        const int count = min(b.chunk_rows, end_row - row);
        const int in = matrix * gemm.in_group + row * gemm.group_in;
        const int out = matrix * gemm.out_group + row * gemm.group_out;
#if IN_PLACE
        const INPUT_SPACE operand *chunk = src + in;
#else
        const INPUT_SPACE operand *chunk = converted;
        copy_run(converted, src + in, count * gemm.group_in, e);
#endif
        const __global element *addends = residual ? residual + out : 0;
        multiply_chunk(
            chunk, count, weights, params, addends, dst + out, first_n_tile, end_n_tile, waiting, b.run, gemm, e);
    }
}
