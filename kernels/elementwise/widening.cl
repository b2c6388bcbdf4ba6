// A formula of two integer inputs that broadcast, computed in a wider ELEMENT. One aligned vector for each work-item.
//
// FIRST, SECOND, RESULT  the types in memory
// SPREAD                 bit i is set if one element of input i fills a vector
#include "elementwise/formula.h"

typedef int cursor;
#include "elementwise/broadcast.h"

#define READ(type, i, src) CONVERT(NUMBER, (SPREAD >> i & 1) ? (VECTOR(type))src[at[i]] : LOAD(type, src + at[i]))

KERNEL void widening(
    const __global FIRST *restrict first, const __global SECOND *restrict second, __global RESULT *restrict dst,
    const __global entry *restrict table, const Epilogue e, const Walk walk, const int count)
{
    if (get_global_id(0) >= (size_t)count) return;
    cursor at[] = {0, 0};
    seek(at, get_global_id(0), &walk);
    numberv n[NUMBERS + 1], x[] = {READ(FIRST, 0, first), READ(SECOND, 1, second)};
    read_numbers(n, table);
    STORE(RESULT, dst + get_global_id(0) * VEC, CONVERT(RESULT, result(x, n, table, e)));
}
