// A strided copy of a box, whose axes may be padded. The box is cut into tiles along its first axes.
#pragma once
#include "common/prelude.h"

#define AXES 9  // eight of a tensor, and the run that a CPU's plan may add
enum { PAD_CONSTANT = 1, PAD_REFLECT, PAD_SYMMETRIC, PAD_EDGE, PAD_WRAP };

typedef struct {
    FastDiv tiles;
    int span;           // positions in each tile but the last
    int size;           // positions in all
    int before, count;  // positions of padding, then of the source
    int src, dst;       // strides
} Axis;

typedef struct {
    Axis axes[AXES];
    int rank;
    int src_start, dst_start;
    int mode;
    int fill[2];  // the element of constant padding, repeated
} Box;

// Where a position comes from along the source's axis, or -1 if it is constant padding.
INLINE int origin(int position, const Axis axis, const int mode)
{
    position -= axis.before;
    if (inside(position, axis.count)) return position;
    if (mode == PAD_CONSTANT) return -1;
    if (mode == PAD_EDGE || axis.count == 1) return position < 0 ? 0 : axis.count - 1;
    const uint period = mode == PAD_WRAP ? (uint)axis.count : 2u * (axis.count - (mode == PAD_REFLECT));
    const uint phase = position < 0 ? period - 1 - (uint)~position % period : (uint)position % period;
    return phase < (uint)axis.count ? phase : period - phase - (mode == PAD_SYMMETRIC);
}

typedef struct {
    int first, end;
} Range;

// Splits one axis off a tile's number.
INLINE Range next_range(uint *tile, const Axis axis)
{
    const int index = divmod(tile, axis.tiles), first = index * axis.span;
    const Range range = {first, index + 1 < axis.tiles.size ? first + axis.span : axis.size};
    return range;
}

typedef struct {
    int src, dst;
    int is_fill;
} Offsets;

// The sum over the axes from `first` on, whose tiles are single positions.
INLINE Offsets locate(uint tile, const Box *box, const int first)
{
    Offsets at = {box->src_start, box->dst_start, 0};
#if SERIAL
    ROLLED
#else
    UNROLLED
#endif
    for (int i = first; i < AXES; i++) {
        if (i >= box->rank) break;
        const Axis axis = box->axes[i];
        const int position = i + 1 < box->rank ? divmod(&tile, axis.tiles) : (int)tile;
        const int from = origin(position, axis, box->mode);
        if (from < 0) at.is_fill = 1;
        else at.src += from * axis.src;
        at.dst += position * axis.dst;
    }
    return at;
}
