// What the resizing kernels share. The host works out all positions, so they know no coordinate mode.
#pragma once
#include "common/epilogue.h"

// The two input rows, or columns, that an output blends, and their weights. -1 is the border.
typedef struct {
    int first, second;
    float near, far;
} Tap;

typedef struct {
    FastDiv channels, out_w, out_h;
    int images, in_h, in_w;
    float border;  // as it would be stored
} Resizing;

// Quantized results repeat the reference's roundings: rescale, blend columns, blend rows.
INLINE floatv blend(const floatv first, const floatv second, const Tap tap)
{
#if QUANTIZED
#pragma OPENCL FP_CONTRACT OFF
#endif
    return first * tap.near + second * tap.far;
}
