// The general kernel of gathering: one element, or on a GPU one aligned vector, for each work-item.
//
// ELEMENT  an integer type, of which VEC lanes are copied at once
#include "index/gather.h"

typedef VECTOR(ELEMENT) bitsv;

KERNEL void gather_general(
    const __global bitsv *restrict src, const __global int *indices, __global bitsv *restrict dst, const Gathering g)
{
    uint row = get_global_id(0);
    const int x = divmod(&row, g.run);
    if (row >= (uint)g.rows) return;
    const int from = picked(indices, row, g);
    bitsv value;
    UNROLLED for (int lane = 0; lane < VEC; lane++) LANE(ELEMENT, value, lane) = g.zero[lane % 2];
    if (from >= 0) value = src[from * g.run.size + x];
    dst[get_global_id(0)] = value;
}
