// What the pooling kernels share.
#pragma once
#include "common/epilogue.h"
#include "pool/indexing.h"

// The first maximum wins, but NaN beats everything, an earlier NaN included.
#if QUANTIZED
#define BEATS(value, best) ((value) > (best))
#else
#define BEATS(value, best) (((value) > (best)) | ((value) != (value)))
#endif

// The host's table of what to multiply a window's sum by, so that no device divides. It starts with
// the offset of each output row's factors; rows whose windows are clipped alike share them.
INLINE const __global float *factors_of_row(const __global int *table, const int y)
{
    return (const __global float *)(table + table[y]);
}
