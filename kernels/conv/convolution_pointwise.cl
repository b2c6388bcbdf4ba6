// A product of dense rows for a CPU: a 1x1 convolution in NHWC, a fully connected layer or a batch of matrices.
// A work-item takes a block of rows and a slice of the panels. It goes through the block in chunks that stay
// in its cache, reads F32 rows where they are, and converts any others first.
#define IN_PLACE !(QUANTIZED | HALF)
#if IN_PLACE
#define ROWS __global
#else
#define ROWS __local
#endif
#include "conv/panels.h"

typedef struct {
    FastDiv blocks, slices;  // then the batch
    int rows, block_rows, chunk_rows, slice_panels;
} Blocking;

// Takes `count` rows through some panels. The last tile moves back until it fits, or else repeats the last row.
INLINE void multiply_chunk(
    const ROWS unit *chunk, const int count, const __global number *weights, const __global float *terms,
    const __global element *residual, __global element *dst, const int first_panel, const int end_panel,
    const Product product, const Epilogue e)
{
    int in_row[TILE_CELLS], out_row[TILE_CELLS];
    FOR_EACH_CELL(m) {
        in_row[m] = min(m, count - 1) * product.group_in;
        out_row[m] = min(m, count - 1) * product.group_out;
    }
    ROLLED for (int panel = first_panel; panel < end_panel; panel++) {
        const __global float *table = terms + panel * PANEL;
        ROLLED for (int step = 0; step < count; step += TILE_CELLS) {
            const int first = max(min(step, count - TILE_CELLS), 0), out = first * product.group_out;
            const ROWS unit *rows[TILE_CELLS];
            FOR_EACH_CELL(m) rows[m] = chunk + first * product.group_in + in_row[m];
            numberv sums[TILE_CELLS][TILE_VECTORS];
            start(sums, table);
            multiply(sums, rows, weights + (size_t)panel * product.depth * PANEL, product.depth);
            write_tile(dst + out, residual ? residual + out : 0, out_row, sums, table, panel, product.group_out, e);
        }
    }
}

KERNEL void convolution_pointwise(
    const __global element *restrict src, const __global number *restrict weights,
    const __global float *restrict terms, const __global element *restrict residual, __global element *restrict dst,
    __local unit *restrict converted, const Product product, const Blocking b, const Epilogue e)
{
    uint position = get_global_id(0);
    const int first_row = divmod(&position, b.blocks) * b.block_rows, end_row = min(first_row + b.block_rows, b.rows);
    const int first_panel = divmod(&position, b.slices) * b.slice_panels, matrix = position;
    const int end_panel = min(first_panel + b.slice_panels, product.panels);
    weights += (size_t)matrix * product.panels * product.depth * PANEL;

    ROLLED for (int row = first_row; row < end_row; row += b.chunk_rows) {
        const int count = min(b.chunk_rows, end_row - row);
        const int in = matrix * product.in_group + row * product.group_in;
        const int out = matrix * product.out_group + row * product.group_out;
#if IN_PLACE
        const ROWS unit *chunk = src + in;
#else
        const ROWS unit *chunk = converted;
        copy_run(converted, src + in, count * product.group_in, e);
#endif
        const __global element *addends = residual ? residual + out : 0;
        multiply_chunk(chunk, count, weights, terms, addends, dst + out, first_panel, end_panel, product, e);
    }
}
