// The general kernel of strided copies: one element for each work-item. With VEC above 1 it is the
// GPU's, and the box counts aligned vectors.
//
// REQUANTIZE  1 if the output has its own quantization; otherwise elements are copied as bits
#include "movement/copy.h"
#include "common/epilogue.h"

KERNEL void copy_general(
    const __global elementv *restrict src, __global elementv *restrict dst, const int count, const Box box,
    const Epilogue e)
{
    if (get_global_id(0) >= (size_t)count) return;
    const Offsets at = locate(get_global_id(0), &box, 0);
    elementv value;
    if (at.is_fill) {
        UNROLLED for (int lane = 0; lane < VEC; lane++) LANE(element, value, lane) = box.fill[lane % 2];
    } else {
        value = src[at.src];
    }
#if REQUANTIZE
    value = requantized(widen(value), e);
#endif
    dst[at.dst] = value;
}
