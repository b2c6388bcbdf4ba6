// Depth-to-space, space-to-depth and transposing a short axis. One side holds WAYS separate strands, and on
// the other their elements alternate. With one strand this is a plain copy of runs.
// A GPU's work-item moves one vector of each strand; a CPU's loops over the first three axes.
//
// ELEMENT  an integer type as wide as an element
// WAYS     the number of strands, which lie in rows of BLOCK
// WEAVE    1 if the strands are the source, 0 if they are the destination
// WIDE     lanes in each access to the woven side
#include "common/intrinsics.h"

#define AXES 5
typedef VECTOR(ELEMENT) strandv;
typedef JOIN(ELEMENT, WIDE) wovenv;
enum { CHUNKS = WAYS * VEC / WIDE };

// Axes are listed fastest first. The first runs along the strands, and its extent counts vectors.
typedef struct {
    FastDiv extents[AXES];
    int strand_strides[AXES], woven_strides[AXES];
    int length;               // elements in a strand
    int way_step, row_step;   // from one strand to the next in a row, and from one row to the next
} Loom;

INLINE void move(
    const __global ELEMENT *src, __global ELEMENT *dst, const int strand_at, const int woven_at, const Loom loom)
{
    strandv strands[WAYS];
    wovenv woven[CHUNKS];
#define STRAND_AT(way) (strand_at + (way) % BLOCK * loom.way_step + (way) / BLOCK * loom.row_step)
#define IN_STRANDS(i) LANE(ELEMENT, strands[(i) % WAYS], (i) / WAYS)
#define IN_WOVEN(i) LANE(ELEMENT, woven[(i) / WIDE], (i) % WIDE)
#if WEAVE
    UNROLLED for (int way = 0; way < WAYS; way++) strands[way] = LOAD(ELEMENT, src + STRAND_AT(way));
    UNROLLED for (int i = 0; i < WAYS * VEC; i++) IN_WOVEN(i) = IN_STRANDS(i);
    UNROLLED for (int i = 0; i < CHUNKS; i++) EMIT_N(ELEMENT, WIDE, dst + woven_at + i * WIDE, woven[i]);
#else
    UNROLLED for (int i = 0; i < CHUNKS; i++) woven[i] = LOAD_N(__global, ELEMENT, WIDE, src + woven_at + i * WIDE);
    UNROLLED for (int i = 0; i < WAYS * VEC; i++) IN_STRANDS(i) = IN_WOVEN(i);
    UNROLLED for (int way = 0; way < WAYS; way++) EMIT(ELEMENT, dst + STRAND_AT(way), strands[way]);
#endif
}

KERNEL void weave(const __global ELEMENT *restrict src, __global ELEMENT *restrict dst, const Loom loom)
{
    uint position = get_global_id(0);
    int strand_at = 0, woven_at = 0;
    UNROLLED for (int axis = SERIAL ? 3 : 0; axis < AXES; axis++) {
        const int coordinate = divmod(&position, loom.extents[axis]);
        strand_at += coordinate * loom.strand_strides[axis];
        woven_at += coordinate * loom.woven_strides[axis];
    }
    if (position > 0) return;

#if SERIAL
    for (int j = 0; j < loom.extents[2].size; j++) {
        for (int i = 0; i < loom.extents[1].size; i++) {
            const int strand = strand_at + j * loom.strand_strides[2] + i * loom.strand_strides[1];
            const int woven = woven_at + j * loom.woven_strides[2] + i * loom.woven_strides[1];
            const int last = loom.length - VEC;  // moves back until it fits
            ROLLED for (int x = 0; x < last; x += VEC) move(src, dst, strand + x, woven + x * WAYS, loom);
            move(src, dst, strand + last, woven + last * WAYS, loom);
        }
    }
    END_STREAM();
#else
    move(src, dst, strand_at, woven_at, loom);
#endif
}
