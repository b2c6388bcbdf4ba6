// The general kernel of depth-to-space and space-to-depth: a copy that permutes six axes, one output
// element for each work-item.
//
// REQUANTIZE  1 if the output has its own quantization; otherwise elements are copied as bits
#include "epilogue.h"

#define AXES 6

// The output's axes, fastest first, and the input's stride along each.
typedef struct {
    Extent extents[AXES];
    int strides[AXES];
} Permutation;

KERNEL void permute_general(
    const __global element *restrict src, __global element *restrict dst, const int count,
    const Permutation axes, const Epilogue e)
{
    if (get_global_id(0) >= (size_t)count) return;
    uint position = get_global_id(0);
    UNROLLED for (int axis = 0; axis < AXES; axis++) src += take(&position, axes.extents[axis]) * axes.strides[axis];
    dst[get_global_id(0)] = REQUANTIZE ? requantized(widen(*src), e) : *src;
}
