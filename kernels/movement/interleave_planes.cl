// Interleaving and deinterleaving, for depth-to-space, space-to-depth and transposing a short axis. One side holds
// WAYS separate planes, and on the mixed side their elements alternate. With one plane this is a plain copy of runs.
// A GPU's work-item moves one vector of each plane; a CPU's loops over the first three axes.
//
// ELEMENT  an integer type as wide as an element
// WAYS     the number of planes, which lie in rows of BLOCK
// ZIP      1 if the planes are the source, 0 if they are the destination
// WIDE     lanes in each access to the mixed side
#include "common/intrinsics.h"

#define AXES 5
typedef VECTOR(ELEMENT) planev;
typedef JOIN(ELEMENT, WIDE) mixedv;
enum { CHUNKS = WAYS * VEC / WIDE };

// Axes are listed fastest first. The first runs along the planes, and its extent counts vectors.
typedef struct {
    FastDiv extents[AXES];
    int plane_strides[AXES], mixed_strides[AXES];
    int length;               // elements in a plane
    int way_step, row_step;   // from one plane to the next in a row, and from one row to the next
} Interleaving;

INLINE void move(
    const __global ELEMENT *src, __global ELEMENT *dst, const int plane_at, const int mixed_at, const Interleaving work)
{
    planev planes[WAYS];
    mixedv mixed[CHUNKS];
#define PLANE_AT(way) (plane_at + (way) % BLOCK * work.way_step + (way) / BLOCK * work.row_step)
#define IN_PLANES(i) LANE(ELEMENT, planes[(i) % WAYS], (i) / WAYS)
#define IN_MIXED(i) LANE(ELEMENT, mixed[(i) / WIDE], (i) % WIDE)
#if ZIP
    UNROLLED for (int way = 0; way < WAYS; way++) planes[way] = LOAD(ELEMENT, src + PLANE_AT(way));
    UNROLLED for (int i = 0; i < WAYS * VEC; i++) IN_MIXED(i) = IN_PLANES(i);
    UNROLLED for (int i = 0; i < CHUNKS; i++) EMIT_N(ELEMENT, WIDE, dst + mixed_at + i * WIDE, mixed[i]);
#else
    UNROLLED for (int i = 0; i < CHUNKS; i++) mixed[i] = LOAD_N(__global, ELEMENT, WIDE, src + mixed_at + i * WIDE);
    UNROLLED for (int i = 0; i < WAYS * VEC; i++) IN_PLANES(i) = IN_MIXED(i);
    UNROLLED for (int way = 0; way < WAYS; way++) EMIT(ELEMENT, dst + PLANE_AT(way), planes[way]);
#endif
}

KERNEL void interleave_planes(
    const __global ELEMENT *restrict src, __global ELEMENT *restrict dst, const Interleaving work)
{
    uint position = get_global_id(0);
    int plane_at = 0, mixed_at = 0;
    UNROLLED for (int axis = SERIAL ? 3 : 0; axis < AXES; axis++) {
        const int coordinate = divmod(&position, work.extents[axis]);
        plane_at += coordinate * work.plane_strides[axis];
        mixed_at += coordinate * work.mixed_strides[axis];
    }
    if (position > 0) return;

#if SERIAL
    for (int j = 0; j < work.extents[2].size; j++) {
        for (int i = 0; i < work.extents[1].size; i++) {
            const int plane = plane_at + j * work.plane_strides[2] + i * work.plane_strides[1];
            const int mixed = mixed_at + j * work.mixed_strides[2] + i * work.mixed_strides[1];
            const int last = work.length - VEC;  // moves back until it fits
            ROLLED for (int x = 0; x < last; x += VEC) move(src, dst, plane + x, mixed + x * WAYS, work);
            move(src, dst, plane + last, mixed + last * WAYS, work);
        }
    }
    END_STREAM();
#else
    move(src, dst, plane_at, mixed_at, work);
#endif
}
