// The functions that formulas are made of, and the way from stored inputs to a stored result.
//
// FORMULA   an expression in the inputs x[i] and the numbers n[i]. Without it, the inputs' bits index the results
// OPERANDS  how many inputs there are; NUMBERS, how many numbers the table holds
// INTEGER   0 to compute in floats, or else the integers' width: 32 or 64
// SATURATE  1 if each step on integers saturates to the element's range, 0 if it wraps
#pragma once
#include "common/epilogue.h"
#include "common/rounded.h"

#if QUANTIZED
#pragma OPENCL FP_CONTRACT OFF
#endif

#if INTEGER == 64
#define NUMBER long
#define ulong1 ulong
#elif INTEGER
#define NUMBER int
#else
#define NUMBER float
#endif
typedef VECTOR(NUMBER) numberv;

#define UNARY(name, value) INLINE numberv name(const numberv x) { return value; }
#define BINARY(name, value) INLINE numberv name(const numberv x, const numberv y) { return value; }

// Whether a remainder has the other sign than its divisor, which shows a quotient that was rounded up.
#define OPPOSES(rest, y) ((rest < 0 && y > 0) || (rest > 0 && y < 0))

#if INTEGER
#define UNSIGNED JOIN(u, NUMBER)
#define BITS (8 * (int)sizeof(element))
#define MOST ((element)-1 > 0 ? (NUMBER)(element)-1 : (NUMBER)((UNSIGNED)-1 >> (INTEGER + 1 - BITS)))
#define LEAST ((element)-1 > 0 ? 0 : -MOST - 1)

UNARY(wrapped, CONVERT(NUMBER, CONVERT(ELEMENT, x)))
// These vectors may span two registers, on which the built-in min and max crash PoCL's compiler for Zen 4.
BINARY(MIN, y < x ? y : x)
BINARY(MAX, y > x ? y : x)
UNARY(saturated, MIN(MAX(x, LEAST), MOST))

// Only 64-bit elements can overflow a number. Signed overflow is undefined, so wrapping goes by way of unsigned.
#if SATURATE
#define STEP(op, op_sat) (BITS == 64 ? op_sat : saturated(x op y))
#else
#define STEP(op, op_sat) wrapped(AS(NUMBER, AS(UNSIGNED, x) op AS(UNSIGNED, y)))
#endif

// Some drivers' mad_sat wraps on 64 bits.
INLINE numberv product_sat(const numberv x, const numberv y)
{
    const numberv low = AS(NUMBER, AS(UNSIGNED, x) * AS(UNSIGNED, y)), high = mul_hi(x, y);
    return high == low >> (INTEGER - 1) ? low : high < 0 ? (numberv)LEAST : (numberv)MOST;
}

BINARY(ADD, STEP(+, add_sat(x, y)))
BINARY(SUB, STEP(-, sub_sat(x, y)))
BINARY(MUL, STEP(*, product_sat(x, y)))
UNARY(NEG, SUB(0, x))
UNARY(ABS, x < 0 ? NEG(x) : x)
// The device may trap on a divisor of 0 or -1.
UNARY(safe_divisor, x == 0 || x == -1 ? (numberv)1 : x)
BINARY(DIV, y == 0 ? y : y == -1 ? NEG(x) : x / safe_divisor(y))
BINARY(truncated_mod, x % safe_divisor(y))
BINARY(FLOOR_DIV, DIV(x, y) - (OPPOSES(truncated_mod(x, y), y) ? (numberv)1 : (numberv)0))
#else
BINARY(ADD, x + y)
BINARY(SUB, x - y)
BINARY(MUL, x * y)
BINARY(DIV, rounded_quotient(x, y))
BINARY(truncated_mod, fmod(x, y))
BINARY(MIN, y < x || isnan(y) ? y : x)
BINARY(MAX, y > x || isnan(y) ? y : x)
BINARY(POW, pow(x, y))
BINARY(SQUARED_DIFF, (x - y) * (x - y))
BINARY(PRELU, x >= 0 ? x : y * x)
UNARY(squared, x * x)
UNARY(cubed, x * x * x)
UNARY(NEG, -x)
UNARY(EXP, exp(x))
UNARY(LOG, log(x))
UNARY(SQRT, rounded_root(x))
UNARY(RSQRT, DIV(1, SQRT(x)))
UNARY(SIN, sin(x))
UNARY(ROUND, rint(x))
UNARY(FLOOR, floor(x))
UNARY(CEIL, ceil(x))
UNARY(ERF, error_function(x))

// The floor of the exact quotient: 1 / 0.1f rounds to 10, but is less.
INLINE floatv FLOOR_DIV(const floatv x, const floatv y)
{
    const floatv whole = floor(DIV(x, y)), rest = fma(-whole, y, x);
    return OPPOSES(rest, y) ? whole - 1 : whole;
}

// The epilogue's curves.
#define PLAIN_CURVE(name) UNARY(name, CURVE_##name)
#define SHAPED_CURVE(name)                                             \
    INLINE floatv name(const floatv x, const floatv a, const floatv b) \
    {                                                                  \
        const struct { floatv a, b; } e = {a, b};                      \
        return CURVE_##name;                                           \
    }

PLAIN_CURVE(ABS)
PLAIN_CURVE(GELU)
PLAIN_CURVE(HARD_SWISH)
PLAIN_CURVE(LOGISTIC)
PLAIN_CURVE(SOFT_RELU)
PLAIN_CURVE(SQUARE)
SHAPED_CURVE(ELU)
SHAPED_CURVE(LEAKY_RELU)
SHAPED_CURVE(LINEAR)
SHAPED_CURVE(SWISH)
SHAPED_CURVE(TANH)
#endif

BINARY(EQUAL, x == y ? (numberv)1 : (numberv)0)
BINARY(LESS, x < y ? (numberv)1 : (numberv)0)
BINARY(LESS_OR_EQUAL, x <= y ? (numberv)1 : (numberv)0)

INLINE numberv FLOOR_MOD(const numberv x, const numberv y)
{
    const numberv rest = truncated_mod(x, y);
    return OPPOSES(rest, y) ? ADD(rest, y) : rest;
}

INLINE numberv WHERE(const numberv condition, const numberv x, const numberv y)
{
    return condition != 0 ? x : y;
}

// Comparisons, so that NaN passes through.
INLINE numberv CLAMP(numberv x, const numberv low, const numberv high)
{
    x = x < low ? low : x;
    return x > high ? high : x;
}

INLINE numberv number_of(const elementv stored)
{
#if INTEGER
    return CONVERT(NUMBER, stored);
#else
    return widen(stored);
#endif
}

#ifdef FORMULA
typedef NUMBER entry;
#else
typedef element entry;
#endif

INLINE void read_numbers(numberv *n, const __global entry *table)
{
    UNROLLED for (int i = 0; i < NUMBERS; i++) n[i] = table[i];
}

INLINE elementv result(const numberv *x, const numberv *n, const __global entry *table, const Epilogue e)
{
#ifndef FORMULA
    intv index = 0;
    UNROLLED for (int i = 0; i < OPERANDS; i++) index = index << BITS | (x[i] & ((1 << BITS) - 1));
    elementv found;
    UNROLLED for (int lane = 0; lane < VEC; lane++) LANE(element, found, lane) = table[LANE(uint, index, lane)];
    return found;
#elif INTEGER
    return CONVERT(ELEMENT, FORMULA);
#elif QUANTIZED
    return to_element(FORMULA, e);
#else
    return narrow(FORMULA);
#endif
}
