// Deconvolution for a CPU; see phases.h. A work-item takes a block of cells. It copies the input under
// them into a padded patch, so that the inner loop knows no borders, layouts or element types, and
// multiplies the patch by panels of weights in tiles of TILE_CELLS x TILE_VECTORS registers.
//
// PLANAR  1 for NCHW
#include "phases.h"

// A quantized number in the patch or in a panel is a pair of 16-bit channels.
enum { PAIR = QUANTIZED ? 2 : 1, PANEL = TILE_VECTORS * VEC };

typedef struct {
    Extent columns, rows, images, slices;  // blocks along each axis; a slice is a run of panels
    int block_n, block_h, block_w, slice_panels;
    int halo_top, halo_left, patch_h, patch_w;
    int pitch;  // numbers from one pixel of the patch to the next
} Blocking;

typedef struct {
    int n, y, x;                // the first cell
    int images, rows, columns;  // how many there are
    int group;
} Block;

typedef struct {
    int patch, out;  // offsets of the cell's pixel in the patch, and of its first output
    int room_y, room_x;  // output rows and columns from there on
} Cell;

#define LOAD_LOCAL(type, p) LOAD_N(__local, type, VEC, p)
#define STORE_LOCAL(type, p, v) STORE_N(__local, type, VEC, p, v)

// ---- Filling the patch

INLINE intv patch_bits(const elementv even, const elementv odd, const Epilogue e)
{
#if QUANTIZED
    return ((CONVERT(int, even) - e.in_zero) & 0xffff) | (CONVERT(int, odd) - e.in_zero) << 16;
#else
    return AS(int, widen(even));
#endif
}

// For rows that are narrower than a vector, and pixels that are shallower.
INLINE void fill_by_elements(
    __local number *patch, const __global element *src, const int pixels, const Strides in, const Product product,
    const int pitch, const Epilogue e)
{
    for (int k = 0; k < product.depth; k++) {
        const int even = k * PAIR * in.c, odd = min(k * PAIR + PAIR - 1, product.group_in - 1) * in.c;
        for (int x = 0; x < pixels; x++) {
            intv bits = patch_bits(src[x * in.x + even], src[x * in.x + odd], e);
            patch[x * pitch + k] = JOIN(as_, NUMBER)(LANE(int, bits, 0));
        }
    }
}

INLINE void fill_by_vectors(
    __local number *patch, const __global element *src, const int pixels, const Strides in, const Product product,
    const int pitch, const Epilogue e)
{
#if PLANAR
    for (int k = 0; k < product.depth; k += VEC) {
        for (int step = 0; step < pixels; step += VEC) {
            const int x = min(step, pixels - VEC);
            intv square[VEC];
            UNROLLED for (int i = 0; i < VEC; i++) {
                const int even = min((k + i) * PAIR, product.group_in - 1), odd = min(even + 1, product.group_in - 1);
                square[i] = patch_bits(LOAD(ELEMENT, src + even * in.c + x), LOAD(ELEMENT, src + odd * in.c + x), e);
            }
            transpose(square);
            UNROLLED for (int i = 0; i < VEC; i++)
                STORE_LOCAL(NUMBER, patch + (x + i) * pitch + k, AS(NUMBER, square[i]));
        }
    }
#else
    for (int x = 0; x < pixels; x++, patch += pitch, src += in.x) {
        for (int step = 0; step < product.group_in; step += VEC) {
            const int c = min(step, product.group_in - VEC);
#if QUANTIZED
            STORE_LOCAL(short, (__local short *)patch + c, CONVERT(short, LOAD(ELEMENT, src + c)) - (short)e.in_zero);
#else
            STORE_LOCAL(float, patch + c, widen(LOAD(ELEMENT, src + c)));
#endif
        }
    }
#endif
}

INLINE void clear(__local number *start, const int count)
{
    for (int i = 0; i < count; i += VEC) STORE_LOCAL(NUMBER, start + i, (numberv)0);
}

INLINE void fill_patch(
    __local number *patch, const __global element *src, const Block block, const Geometry g, const Strides in,
    const Product product, const Blocking b, const Epilogue e)
{
    const int left = block.x - b.halo_left;
    const int begin = clamp(-left, 0, b.patch_w), end = clamp(g.in_w - left, begin, b.patch_w);
    for (int image = 0; image < block.images; image++) {
        for (int row = 0; row < b.patch_h; row++, patch += b.patch_w * b.pitch) {
            const int y = block.y - b.halo_top + row, pixels = inside(y, g.in_h) ? end - begin : 0;
            clear(patch, begin * b.pitch);
            clear(patch + (begin + pixels) * b.pitch, (b.patch_w - begin - pixels) * b.pitch);
            if (pixels == 0) continue;
            const int at = offset_of(in, block.n + image, block.group * product.group_in, y, left + begin);
            if ((PLANAR ? pixels : product.group_in) >= VEC)
                fill_by_vectors(patch + begin * b.pitch, src + at, pixels, in, product, b.pitch, e);
            else
                fill_by_elements(patch + begin * b.pitch, src + at, pixels, in, product, b.pitch, e);
        }
    }
}

// Lists a block's cells, repeating the last until whole tiles are filled, and returns their number.
INLINE int list_cells(__local Cell *cells, const Block block, const Geometry g, const Strides out, const Blocking b)
{
    int count = 0;
    for (int image = 0; image < block.images; image++) {
        for (int row = 0; row < block.rows; row++) {
            for (int column = 0; column < block.columns; column++) {
                const int y = (block.y + row) * g.stride_h, x = (block.x + column) * g.stride_w;
                const int held = ((image * block.rows + row) * g.stride_h * block.columns + column) * g.stride_w;
                const Cell cell = {
                    ((image * b.patch_h + row + b.halo_top) * b.patch_w + column + b.halo_left) * b.pitch,
                    PLANAR ? held * PANEL : offset_of(out, block.n + image, 0, y, x), g.out_h - y, g.out_w - x};
                cells[count++] = cell;
            }
        }
    }
    // Intel's CPU compiler miscounts this loop if it ends on `spare % TILE_CELLS`.
    for (int spare = count; spare < CEIL_DIV(count, TILE_CELLS) * TILE_CELLS; spare++) cells[spare] = cells[count - 1];
    return count;
}

// ---- The product

typedef number __attribute__((may_alias)) patch_number;  // pairs may have been written as shorts

INLINE void multiply_tile(
    numberv sums[TILE_CELLS][TILE_VECTORS], const __local number *patch, const __local Cell *cells,
    const __global number *weights, const __global Tap *taps, const Phase phase, const int depth, const Blocking b)
{
    UNROLLED for (int m = 0; m < TILE_CELLS; m++) UNROLLED for (int v = 0; v < TILE_VECTORS; v++) sums[m][v] = 0;
    for (int tap = phase.first_tap; tap < phase.end_tap; tap++) {
        const __local patch_number *pixels[TILE_CELLS];
        const int offset = (taps[tap].y * b.patch_w + taps[tap].x) * b.pitch;
        UNROLLED for (int m = 0; m < TILE_CELLS; m++) pixels[m] = patch + offset + cells[m].patch;

#if !QUANTIZED  // a loop that settles cannot be unrolled by a count
        UNROLLED_BY_4
#endif
        for (ptrdiff_t k = 0; k < depth; k++, weights += PANEL) {
            numberv row[TILE_VECTORS];
            UNROLLED for (int v = 0; v < TILE_VECTORS; v++) row[v] = LOAD(NUMBER, weights + v * VEC);
            UNROLLED for (int m = 0; m < TILE_CELLS; m++) {
                const numberv input = pixels[m][k];
                UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
#if QUANTIZED
                    sums[m][v] += dot_pairs(input, row[v]);
                    SETTLE(sums[m][v]);
#else
                    sums[m][v] += input * row[v];
#endif
                }
            }
        }
    }
}

// ---- Writing the output

// Stores the first `count` elements, fewer than a panel's. The last vector moves back until it fits.
INLINE void write_some(__global element *dst, const elementv values[TILE_VECTORS], const int count)
{
    element row[PANEL];
    UNROLLED for (int v = 0; v < TILE_VECTORS; v++) STORE_N(__private, ELEMENT, VEC, row + v * VEC, values[v]);
    if (count < VEC) {
        ROLLED for (int c = 0; c < count; c++) dst[c] = row[c];
        return;
    }
    UNROLLED for (int v = 0; v < TILE_VECTORS - 1; v++)
        if ((v + 1) * VEC < count) STORE(ELEMENT, dst + v * VEC, values[v]);
    STORE(ELEMENT, dst + count - VEC, LOAD_N(__private, ELEMENT, VEC, row + count - VEC));
}

// NHWC: a tile goes straight to its pixels. `channels` of the panel's are real.
INLINE void write_tile(
    __global element *dst, numberv sums[TILE_CELLS][TILE_VECTORS], const __local Cell *cells, const Phase phase,
    const __global float *table, const int channels, const Epilogue e)
{
    UNROLLED for (int m = 0; m < TILE_CELLS; m++) {
        if (phase.y >= cells[m].room_y || phase.x >= cells[m].room_x) continue;
        __global element *pixel = dst + cells[m].out;
        elementv values[TILE_VECTORS];
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++)
            values[v] = finish_sum(sums[m][v], terms_from(table, v * VEC, e), e);
        if (channels >= PANEL) {
            UNROLLED for (int v = 0; v < TILE_VECTORS; v++) STORE(ELEMENT, pixel + v * VEC, values[v]);
        } else {
            write_some(pixel, values, channels);
        }
    }
}

// NCHW: a panel's sums are held as an NHWC image of the block, then transposed into their planes.
INLINE void write_planes(
    __global element *dst, const __local number *held, const Block block, const Geometry g, const Strides out,
    const __global float *table, const int channels, const Epilogue e)
{
    const int top = block.y * g.stride_h, left = block.x * g.stride_w;
    const int held_h = block.rows * g.stride_h, held_w = block.columns * g.stride_w;
    const int height = min(held_h, g.out_h - top), width = min(held_w, g.out_w - left);
    for (int c = 0; c < min(channels, PANEL); c += VEC) {
        const Terms terms = terms_from(table, c, e);
        for (int image = 0; image < block.images; image++) {
            for (int y = 0; y < height; y++) {
                const __local number *from = held + (image * held_h + y) * held_w * PANEL + c;
                __global element *to = dst + offset_of(out, block.n + image, c, top + y, left);
                if (width < VEC) {
                    for (int x = 0; x < width; x++) {
                        const elementv value = finish_sum(LOAD_LOCAL(NUMBER, from + x * PANEL), terms, e);
                        store_lanes(to + x, out.c, value, channels - c);
                    }
                    continue;
                }
                for (int step = 0; step < width; step += VEC) {
                    const int x = min(step, width - VEC);
                    intv square[VEC];
                    UNROLLED for (int i = 0; i < VEC; i++) square[i] = AS(int, LOAD_LOCAL(NUMBER, from + (x + i) * PANEL));
                    transpose(square);
                    UNROLLED for (int i = 0; i < VEC; i++) {
                        if (c + i >= channels) continue;
                        const elementv value = finish_sum(AS(NUMBER, square[i]), terms_of(table, c + i, e), e);
                        STORE(ELEMENT, to + i * (ptrdiff_t)out.c + x, value);
                    }
                }
            }
        }
    }
}

KERNEL void deconvolution_panels(
    const __global element *restrict src, const __global number *restrict weights,
    const __global float *restrict terms, const __global Phase *restrict phases, const __global Tap *restrict taps,
    __global element *restrict dst, __local number *restrict patch, __local Cell *restrict cells,
    __local number *restrict held, const Geometry g, const Strides in, const Strides out, const Product product,
    const Blocking b, const Epilogue e)
{
    uint position = get_global_id(0);
    Block block;
    block.x = take(&position, b.columns) * b.block_w;
    block.y = take(&position, b.rows) * b.block_h;
    block.n = take(&position, b.images) * b.block_n;
    const int first_panel = take(&position, b.slices) * b.slice_panels;
    block.group = position;
    block.columns = min(b.block_w, CEIL_DIV(g.out_w, g.stride_w) - block.x);
    block.rows = min(b.block_h, CEIL_DIV(g.out_h, g.stride_h) - block.y);
    block.images = min(b.block_n, g.batch - block.n);

    fill_patch(patch, src, block, g, in, product, b, e);
    const int cell_count = list_cells(cells, block, g, out, b);

    for (int panel = first_panel; panel < min(first_panel + b.slice_panels, product.panels); panel++) {
        const int number_of_panel = block.group * product.panels + panel;
        const __global float *table = terms + number_of_panel * PANEL;
        const int channels = product.group_out - panel * PANEL;
        __global element *planes = dst + (block.group * product.group_out + panel * PANEL) * out.c;

        for (int p = 0; p < g.stride_h * g.stride_w; p++) {
            const Phase phase = phases[p];
            const size_t first_row = (size_t)(number_of_panel * product.taps + phase.first_tap) * product.depth;
            for (int first = 0; first < cell_count; first += TILE_CELLS) {
                numberv sums[TILE_CELLS][TILE_VECTORS];
                multiply_tile(sums, patch, cells + first, weights + first_row * PANEL, taps, phase, product.depth, b);
#if PLANAR
                __local number *pixel = held + (phase.y * block.columns * g.stride_w + phase.x) * PANEL;
                UNROLLED for (int m = 0; m < TILE_CELLS; m++) UNROLLED for (int v = 0; v < TILE_VECTORS; v++)
                    STORE_LOCAL(NUMBER, pixel + cells[first + m].out + v * VEC, sums[m][v]);
#else
                write_tile(planes + phase.y * out.y + phase.x * out.x, sums, cells + first, phase, table, channels, e);
#endif
            }
        }
        if (PLANAR) write_planes(planes, held, block, g, out, table, channels, e);
    }
}
