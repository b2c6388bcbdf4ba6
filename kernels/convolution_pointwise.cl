// A product of dense rows for a CPU: a 1x1 convolution in NHWC, a fully connected layer or a batch of matrices.
// A work-item takes a block of rows and a slice of the panels. It reads F32 rows where they are, and
// converts any others first.
#define IN_PLACE !(QUANTIZED | HALF)
#if IN_PLACE
#define ROWS __global
#else
#define ROWS __local
#endif
#include "panels.h"

typedef struct {
    Extent blocks, slices;  // then the batch
    int rows, block_rows, slice_panels;
} Blocking;

KERNEL void convolution_pointwise(
    const __global element *restrict src, const __global number *restrict weights,
    const __global float *restrict terms, const __global element *restrict residual, __global element *restrict dst,
    __local unit *restrict converted, const Product product, const Blocking b, const Epilogue e)
{
    uint position = get_global_id(0);
    const int first_row = take(&position, b.blocks) * b.block_rows, count = min(b.block_rows, b.rows - first_row);
    const int first_panel = take(&position, b.slices) * b.slice_panels, matrix = position;
    src += matrix * product.in_group + first_row * product.group_in;
#if IN_PLACE
    const ROWS unit *block = src;
#else
    const ROWS unit *block = converted;
    copy_run(converted, src, count * product.group_in, e);
#endif

    for (int panel = first_panel; panel < min(first_panel + b.slice_panels, product.panels); panel++) {
        const __global number *own = weights + (size_t)(matrix * product.panels + panel) * product.depth * PANEL;
        const __global float *table = terms + panel * PANEL;
        for (int first = 0; first < count; first += TILE_CELLS) {
            const ROWS unit *rows[TILE_CELLS];
            int pixels[TILE_CELLS];
            FOR_EACH_CELL(m) {
                const int row = min(first + m, count - 1);  // the last fills the last tile
                rows[m] = block + row * product.group_in;
                pixels[m] = matrix * product.out_group + (first_row + row) * product.group_out;
            }
            numberv sums[TILE_CELLS][TILE_VECTORS];
            start(sums, table);
            multiply(sums, rows, own, product.depth);
            write_tile(dst, residual, pixels, sums, table, panel, product.group_out, e);
        }
    }
}
