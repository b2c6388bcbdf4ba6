// A formula of up to six inputs that broadcast. Along the output's fastest axis, a row, each input either
// moves one element at a time or stands still.
//
// SPREAD  bit i is set if input i stands still, so that one element fills a vector
// CYCLIC  bit i is set if input i starts again every `period` elements, which is less than a vector
#include "elementwise/formula.h"

typedef const __global element *cursor;
#include "elementwise/broadcast.h"

// One aligned vector for each work-item. The walk's first axis counts vectors.
KERNEL void elementwise_vectors(
    const __global element *restrict src0, const __global element *restrict src1, const __global element *restrict src2,
    const __global element *restrict src3, const __global element *restrict src4, const __global element *restrict src5,
    __global element *restrict dst, const __global entry *restrict table, const Epilogue e,
    const Walk walk, const int count)
{
    if (get_global_id(0) >= (size_t)count) return;
    cursor from[] = {src0, src1, src2, src3, src4, src5};
    seek(from, get_global_id(0), &walk);
    numberv n[NUMBERS + 1], x[OPERANDS];
    read_numbers(n, table);
    EACH_OPERAND x[i] = number_of((SPREAD >> i & 1) ? (elementv)*from[i] : LOAD(ELEMENT, from[i]));
    STORE(ELEMENT, dst + get_global_id(0) * VEC, result(x, n, table, e));
}
