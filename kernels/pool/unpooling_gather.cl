// General unpooling, step 3 of 3. A work-item gives one output element its owner's value, or zero.
//
// REQUANTIZE  1 if the output has its own quantization; otherwise elements are copied as bits
#include "common/epilogue.h"
#include "pool/indexing.h"

KERNEL void unpooling_gather(
    const __global element *restrict src, const __global int *restrict owners, __global element *restrict dst,
    const int count, const Epilogue e)
{
    if (get_global_id(0) >= (size_t)count) return;
    const int at = get_global_id(0), owner = owners[at];
    if (owner == NO_INDEX) dst[at] = e.out_zero;
    else dst[at] = REQUANTIZE ? requantized(widen(src[owner]), e) : src[owner];
}
