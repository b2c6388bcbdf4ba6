// What both stages of a sum, mean, maximum or minimum share.
//
// Defines: those of reduce.h, and
// OPERATION  SUM, MAX or MIN. TOTAL is float, but for sums of quantized elements, which are exact
// IDENTITY   its result over no elements
#pragma once
#include "common/epilogue.h"
#include "reduce/reduce.h"

// The elements of a slice, without padding.
INLINE int element_count(const ReduceShape shape)
{
#if MULTI_AXIS && ROWS
    uint rows = shape.length;
    divmod(&rows, shape.reduced.extents[0]);
    return rows * shape.row;
#else
    return shape.length;
#endif
}

INLINE void store_result(
    __global element *dst, totalv total, const ReduceShape shape, const float factor, const Epilogue e)
{
    if (QUANTIZED) total -= (TOTAL)e.in_zero * (OPERATION == SUM ? element_count(shape) : 1);
    elementv value = to_element(CONVERT(float, total) * factor, e);
    STORE_PER_SLICE(ELEMENT, dst, value);
}
