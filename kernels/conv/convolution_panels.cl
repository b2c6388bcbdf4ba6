// Convolution and deconvolution for a CPU; see phases.h and panels.h. A work-item takes a block of cells.
// It copies the input under them into a padded patch, so that the inner loop knows no borders, layouts
// or element types. Taps that are neighbours in a dense patch may come as one deeper tap.
//
// PLANAR    1 for NCHW
// SUBPIXEL  1 if lanes are columns
#include "conv/patch.h"

#define HOLDS (PLANAR && !SUBPIXEL)

typedef struct {
    int patch, out;      // offsets of the cell's pixel in the patch, and of its first output
    int room_y, room_x;  // output rows and columns from there on
} Cell;

// Lists a block's cells, repeating the last until whole tiles are filled, and returns their number.
INLINE int list_cells(
    __local Cell *cells, const Block block, const Geometry g, const Strides out, const Product p, const Blocking b)
{
    int count = 0;
    ROLLED for (int image = 0; image < block.images; image++) {
        ROLLED for (int row = 0; row < block.rows; row++) {
            const int patch_row = image * b.patch_h + row * p.step_h + b.halo_top, y = (block.y + row) * p.cell_h;
            ROLLED for (int column = 0; column < block.columns; column++) {
                const int x = (block.x + column) * p.cell_w - p.lead;
                const int held = ((image * block.rows + row) * p.cell_h * block.columns + column) * p.cell_w;
                const Cell cell = {
                    (patch_row * b.patch_w + column * p.step_w + b.halo_left) * b.pitch,
                    HOLDS ? held * PANEL : offset_of(out, block.n + image, 0, y, x), g.out_h - y, g.out_w - x};
                cells[count++] = cell;
            }
        }
    }
    // Intel's CPU compiler miscounts this loop if it ends on `spare % TILE_CELLS`.
    ROLLED for (int spare = count; spare < CEIL_DIV(count, TILE_CELLS) * TILE_CELLS; spare++)
        cells[spare] = cells[count - 1];
    return count;
}

INLINE bool has_room(const __local Cell *cell, const Phase phase)
{
    return phase.y < cell->room_y && phase.x < cell->room_x;
}

// NCHW: a panel's outputs are held as an NHWC image of the block, one in each 32 bits, then transposed.
#if QUANTIZED || HALF
#define TO_BITS(value) CONVERT(int, value)
#define FROM_BITS(bits) CONVERT(ELEMENT, bits)
#else
#define TO_BITS(value) AS(int, value)
#define FROM_BITS(bits) AS(float, bits)
#endif

INLINE void write_planes(
    __global element *dst, const __local int *held, const Block block, const Geometry g, const Strides out,
    const Product p, const int panel)
{
    const int top = block.y * p.cell_h, left = block.x * p.cell_w;
    const int held_h = block.rows * p.cell_h, held_w = block.columns * p.cell_w;
    const int height = min(held_h, g.out_h - top), width = min(held_w, g.out_w - left), planes = min(p.group_out, VEC);
    ROLLED for (int v = 0; v < TILE_VECTORS; v++) {
        const int c = channel_of(panel, v, p.group_out);
        ROLLED for (int image = 0; image < block.images; image++) {
            ROLLED for (int y = 0; y < height; y++) {
                const __local int *from = held + (image * held_h + y) * held_w * PANEL + v * VEC;
                __global element *to = dst + offset_of(out, block.n + image, c, top + y, left);
                if (width < VEC) {
                    ROLLED for (int x = 0; x < width; x++)
                        store_lanes(to + x, out.c, FROM_BITS(LOAD_LOCAL(int, from + x * PANEL)), planes);
                    continue;
                }
                ROLLED for (int step = 0; step < width; step += VEC) {
                    const int x = min(step, width - VEC);
                    intv square[VEC];
                    UNROLLED for (int i = 0; i < VEC; i++) square[i] = LOAD_LOCAL(int, from + (x + i) * PANEL);
                    transpose(square);
                    UNROLLED for (int i = 0; i < VEC; i++)
                        if (i < planes) STORE(ELEMENT, to + i * (ptrdiff_t)out.c + x, FROM_BITS(square[i]));
                }
            }
        }
    }
}

// `pixels` are the offsets in `dst` of each cell's first lane, and `columns` their places in a row.
INLINE void write_subpixels(
    __global element *dst, const int pixels[TILE_CELLS], const int columns[TILE_CELLS],
    elementv values[TILE_CELLS][TILE_VECTORS], const Phase phase, const Geometry g, const Strides out, const Product p)
{
    bool is_whole = true;
    FOR_EACH_CELL(m) {
        const Lanes lanes = lanes_from(columns[m], phase, g, out, p);
        is_whole &= (lanes.step == 1) & (lanes.end - lanes.first == PANEL);
    }
    if (is_whole) {
        FOR_EACH_SUM(m, v) STORE(ELEMENT, dst + pixels[m] + v * VEC, values[m][v]);
        return;
    }
    element runs[TILE_CELLS][PANEL];
    FOR_EACH_SUM(m, v) STORE_N(__private, ELEMENT, VEC, runs[m] + v * VEC, values[m][v]);
    ROLLED for (int m = 0; m < TILE_CELLS; m++) {
        const Lanes lanes = lanes_from(columns[m], phase, g, out, p);
        if (lanes.step > 1 || lanes.end - lanes.first < VEC) {
            ROLLED for (int i = lanes.first; i < lanes.end; i++) dst[pixels[m] + i * lanes.step] = runs[m][i];
            continue;
        }
        ROLLED for (int step = lanes.first; step < lanes.end; step += VEC) {
            const int i = min(step, lanes.end - VEC);
            STORE(ELEMENT, dst + (pixels[m] + i), LOAD_N(__private, ELEMENT, VEC, runs[m] + i));
        }
    }
}

KERNEL void convolution_panels(
    const __global element *restrict src, const __global number *restrict weights,
    const __global float *restrict terms, const __global Phase *restrict phases, const __global Tap *restrict taps,
    const __global element *restrict residual, __global element *restrict dst, __local unit *restrict patch,
    __local Cell *restrict cells, __local int *restrict held, const Geometry g, const Strides in, const Strides out,
    const Product product, const Blocking b, const Epilogue e)
{
    const Block block = block_of_item(get_global_id(0), g, product, b);
    fill_patch(patch, src, block, g, in, product, b, e);
    const int cell_count = list_cells(cells, block, g, out, product, b);

    ROLLED for (int panel = block.first_panel; panel < block.end_panel; panel++) {
        const int number_of_panel = block.group * product.panels + panel;
        const __global float *table = terms + number_of_panel * PANEL;
        ROLLED for (int p = 0; p < product.phases; p++) {
            const Phase phase = phases[p];
            if (!has_room(cells, phase)) continue;
            const int origin = HOLDS ? (phase.y * block.columns * product.cell_w + phase.x) * PANEL
                                     : block.group * product.out_group + phase.y * out.y + phase.x * out.x;
            ROLLED for (int first = 0; first < cell_count; first += TILE_CELLS) {
                int places[TILE_CELLS], pixels[TILE_CELLS], columns[TILE_CELLS];
                FOR_EACH_CELL(m) {
                    const __local Cell *cell = cells + first + m;
                    if (p > 0 && !has_room(cell, phase)) cell = cells;  // past the output, the first stands in
                    places[m] = cell->patch;
                    pixels[m] = origin + cell->out;
                    columns[m] = g.out_w - cell->room_x + phase.x;
                }
                numberv sums[TILE_CELLS][TILE_VECTORS];
                start(sums, table);
                ROLLED for (int tap = phase.first_tap; tap < phase.end_tap; tap++) {
                    const __local unit *rows[TILE_CELLS];
                    FOR_EACH_CELL(m) rows[m] = patch + (taps[tap].y * b.patch_w + taps[tap].x) * b.pitch + places[m];
                    const size_t line = (size_t)(number_of_panel * product.taps + tap) * product.depth;
                    multiply(sums, rows, weights + line * PANEL, product.depth);
                }
#if PLANAR || SUBPIXEL
                elementv values[TILE_CELLS][TILE_VECTORS];
                activate(values, sums, table, e);
                if (SUBPIXEL) write_subpixels(dst + panel * out.c, pixels, columns, values, phase, g, out, product);
                else FOR_EACH_SUM(m, v) STORE_LOCAL(int, held + pixels[m] + v * VEC, TO_BITS(values[m][v]));
#else
                write_tile(dst, residual, pixels, sums, table, panel, product.group_out, e);
#endif
            }
        }
        if (HOLDS) write_planes(dst + block.group * product.out_group, held, block, g, out, product, panel);
    }
}
