// Correctly rounded division and square root, so that floor(6 / 3) is 2 on every device.
//
// OpenCL allows them 2.5 and 3 ulp, and not every driver has -cl-fp32-correctly-rounded-divide-sqrt. But fma rounds
// once, so it gives an estimate's residual. A Newton step leaves one of the two floats around the exact result, and
// the right one has the smaller residual. Below 2^-100 residuals underflow, and the last bits are the device's.
#pragma once
#include "common/vector.h"

// The next float away from zero if `direction` has no sign bit, and else towards it.
INLINE floatv neighbour(const floatv x, const intv direction)
{
    return AS(float, AS(uint, x) + AS(uint, direction >> 31 | 1));
}

INLINE floatv rounded_quotient(const floatv x, const floatv y)
{
    const floatv estimate = x / y;
    if (NATIVE_CPU) return estimate;
    const floatv excess = fma(-estimate, y, x), q = estimate + excess / y, residual = fma(-q, y, x);
    const floatv other = neighbour(q, AS(int, residual) ^ AS(int, x));
    const floatv nearest = fabs(fma(-other, y, x)) < fabs(residual) ? other : q;
    return isnormal(estimate) ? nearest : estimate;
}

INLINE floatv rounded_root(const floatv x)
{
    const floatv estimate = sqrt(x);
    if (NATIVE_CPU) return estimate;
    const floatv excess = fma(-estimate, estimate, x), r = estimate + 0.5f * (excess / estimate);
    const floatv residual = fma(-r, r, x), other = neighbour(r, AS(int, residual));
    const floatv nearest = fabs(fma(-other, other, x)) < fabs(residual) ? other : r;
    return isnormal(estimate) ? nearest : estimate;
}
