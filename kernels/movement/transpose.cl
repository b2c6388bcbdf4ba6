// Copies that read along one of the box's first two axes and write along the other.
//
// ELEMENT  an integer type as wide as an element; on a GPU, VEC of them may make one up
#include "movement/copy.h"
#include "common/runs.h"

typedef VECTOR(ELEMENT) bitsv;

#if SERIAL
INLINE void transpose_bits(bitsv rows[VEC])
{
    if (sizeof(ELEMENT) == 4) {
        transpose((intv *)rows);
        return;
    }
    // Interleaving row i with row i + VEC / 2 rotates the bits of an element's index by one.
    UNROLLED for (int turn = 1; turn < VEC; turn *= 2) {
        bitsv woven[VEC];
        UNROLLED for (int i = 0; i < VEC / 2; i++) {
            const bitsv upper = rows[i], lower = rows[i + VEC / 2];
            woven[2 * i].even = upper.lo;
            woven[2 * i].odd = lower.lo;
            woven[2 * i + 1].even = upper.hi;
            woven[2 * i + 1].odd = lower.hi;
        }
        UNROLLED for (int i = 0; i < VEC; i++) rows[i] = woven[i];
    }
}

// A CPU transposes squares of VEC x VEC in registers. A tile's last ones move back until they fit.
KERNEL void transpose_registers(
    const __global ELEMENT *restrict src, __global ELEMENT *restrict dst, const int count, const Box box)
{
    const Axis inner = box.axes[0], outer = box.axes[1];
    const long src_pitch = max(inner.src, outer.src), dst_pitch = max(inner.dst, outer.dst);
    FOR_SHARE(number, count) {
        uint tile = number;
        const Range xs = take_range(&tile, inner), ys = take_range(&tile, outer);
        const Offsets at = locate(tile, &box, 2);
        ROLLED for (int next_y = ys.first; next_y < ys.end; next_y += VEC) {
            ROLLED for (int next_x = xs.first; next_x < xs.end; next_x += VEC) {
                const int x = min(next_x, xs.end - VEC), y = min(next_y, ys.end - VEC);
                const __global ELEMENT *from = src + (at.src + y * outer.src + x * inner.src);
                __global ELEMENT *to = dst + (at.dst + y * outer.dst + x * inner.dst);
                bitsv rows[VEC];
                UNROLLED for (int i = 0; i < VEC; i++) rows[i] = LOAD(ELEMENT, from + i * src_pitch);
                transpose_bits(rows);
                UNROLLED for (int i = 0; i < VEC; i++) STORE(ELEMENT, to + i * dst_pitch, rows[i]);
            }
        }
    }
}
#else
#define SIDE 32

// A GPU's work-group turns a square in local memory, so that neighbours touch neighbours on both sides.
KERNEL void transpose_tiles(
    const __global bitsv *restrict src, __global bitsv *restrict dst, const int count, const Box box)
{
    __local bitsv square[SIDE][SIDE + 1];  // the spare column spreads a column over all banks
    const Axis written = box.axes[0], read = box.axes[1];
    uint tile = get_group_id(0);
    const Range xs = take_range(&tile, written), ys = take_range(&tile, read);
    const Offsets at = locate(tile, &box, 2);
    for (uint i = get_local_id(0); i < SIDE * SIDE; i += get_local_size(0)) {
        const int x = xs.first + i / SIDE, y = ys.first + i % SIDE;
        if (x < xs.end && y < ys.end) square[i / SIDE][i % SIDE] = src[at.src + x * written.src + y];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_local_id(0); i < SIDE * SIDE; i += get_local_size(0)) {
        const int x = xs.first + i % SIDE, y = ys.first + i / SIDE;
        if (x < xs.end && y < ys.end) dst[at.dst + y * read.dst + x] = square[i % SIDE][i / SIDE];
    }
}
#endif
