// Nearest resizing on a CPU. Pixels are runs of bytes, and a row that repeats is copied whole.
#include "resize/resize.h"
#include "common/runs.h"

KERNEL void resize_runs(
    ConstBytes restrict src, Bytes restrict dst, const __global Tap *restrict rows,
    const __global Tap *restrict columns, const Resizing r, const int width)
{
    const long pixel = (long)r.channels.size * width, pitch = pixel * r.out_w.size;
    int previous = -1;
    FOR_SHARE(row, r.images * r.out_h.size) {
        uint image = row;
        const int y = rows[divmod(&image, r.out_h)].first, source_row = image * r.in_h + y;
        Bytes to = dst + row * pitch;
        if (source_row == previous && pitch >= 32) {
            move_run(to, to - pitch, pitch, 32);
        } else {
            ConstBytes from = src + source_row * pixel * r.in_w;
#define EACH_PIXEL ROLLED for (long x = 0; x < r.out_w.size; x++)
            WITH_CHUNK(pixel, EACH_PIXEL move_run(to + x * pixel, from + columns[x].first * pixel, pixel, chunk))
        }
        previous = source_row;
    }
}
