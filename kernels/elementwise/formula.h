// What a formula is made of. A kernel decodes its inputs' elements to numbers, evaluates FORMULA, and encodes the
// result. Each kind of arithmetic has a header with `decode`, `encode` and its functions, named as in formula.py.
//
// The defines are those of element.h and vector.h, and:
// FORMULA     codegen.py's expression in the inputs x[i] and the constants c[i], such as ADD(MUL(x[0], c[0]), x[1])
// OPERANDS    how many inputs there are
// CONSTANTS   how many constants the kernel's `table` holds
// NUMBER      the type to compute in
// ARITHMETIC  one of those below
#pragma once
#include "common/epilogue.h"

#define IN_FLOATS 1
#define IN_INTEGERS 2
#define BY_LOOKUP 3

typedef NUMBER number;
typedef VECTOR(NUMBER) numberv;

INLINE numberv EQUAL(const numberv x, const numberv y) { return x == y ? (numberv)1 : (numberv)0; }
INLINE numberv LESS(const numberv x, const numberv y) { return x < y ? (numberv)1 : (numberv)0; }
INLINE numberv LESS_OR_EQUAL(const numberv x, const numberv y) { return x <= y ? (numberv)1 : (numberv)0; }
INLINE numberv WHERE(const numberv mask, const numberv x, const numberv y) { return mask != (number)0 ? x : y; }

// Comparisons, so that NaN passes through.
INLINE numberv CLAMP(numberv x, const numberv low, const numberv high)
{
    x = x < low ? low : x;
    return x > high ? high : x;
}

// A remainder with the other sign than its divisor shows a quotient that was rounded up.
#define SIGNS_DIFFER(x, y) ((x < 0 && y > 0) || (x > 0 && y < 0))

#if ARITHMETIC == IN_FLOATS
#include "elementwise/formula_float.h"
#elif ARITHMETIC == IN_INTEGERS
#include "elementwise/formula_integer.h"
#elif ARITHMETIC == BY_LOOKUP
#include "elementwise/formula_lookup.h"
#endif
