// The second stage of a split reduction, with the defines of reduction.h.
// A work-item combines the partial results of one row, or of one vector of columns.
#include "reduce/reduction.h"

KERNEL void reduction_partials(
    const __global TOTAL *restrict partials, __global element *restrict dst, const ReduceShape shape,
    const float factor, const Epilogue e)
{
    const int item = get_global_id(0);
    if (item >= CEIL_DIV(shape.results, LANES_ACROSS)) return;
    const int result = min(item * LANES_ACROSS, shape.results - LANES_ACROSS);
    totalv total = IDENTITY;
    for (int part = 0; part < shape.parts.size; part++)
        total = combine(OPERATION, total, LOAD_PER_SLICE(TOTAL, partials + part * shape.results + result));
    store_result(dst + result, total, shape, factor, e);
}
