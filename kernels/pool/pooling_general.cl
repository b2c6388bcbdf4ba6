// The general pooling kernels: one output element for each work-item, in any layout.
#include "pool/pooling.h"

// The taps [first, end) of a window that fall on the input.
typedef struct {
    int origin, first, end;
} Taps;

INLINE Taps taps_of(const int origin, const int size, const int taps, const int dilation)
{
    const Taps real = {
        origin, origin < 0 ? (-origin - 1) / dilation + 1 : 0,
        origin < size ? min(taps, (size - 1 - origin) / dilation + 1) : 0};
    return real;
}

typedef struct {
    Place out;
    Taps rows, columns;
} Window;

INLINE Window window_of(const int at, const Geometry g, const Strides out)
{
    const Place p = place_of(at, out, g.out_c, g.out_h, g.out_w);
    const Window window = {
        p, taps_of(p.y * g.stride_h - g.pad_top, g.in_h, g.kernel_h, g.dilation_h),
        taps_of(p.x * g.stride_w - g.pad_left, g.in_w, g.kernel_w, g.dilation_w)};
    return window;
}

INLINE float read_tap(
    const __global element *src, const Geometry g, const Strides in, const Window w, const int ky, const int kx)
{
    const int y = w.rows.origin + ky * g.dilation_h, x = w.columns.origin + kx * g.dilation_w;
    return widen(src[offset_of(in, w.out.n, w.out.c, y, x)]);
}

KERNEL void max_pooling_general(
    const __global element *restrict src, __global element *restrict dst, __global INDEX *restrict indices,
    const Geometry g, const Strides in, const Strides out, const Indexing steps, const int magnitudes,
    const Epilogue e)
{
    if (get_global_id(0) >= (size_t)g.batch * out.n) return;
    const int at = get_global_id(0);
    const Window w = window_of(at, g, out);
    const uint origin = index_of_origin(steps, w.out.c, w.rows.origin, w.columns.origin);

    float best = -INFINITY;
    int index = NO_INDEX;
    for (int ky = w.rows.first; ky < w.rows.end; ky++) {
        for (int kx = w.columns.first; kx < w.columns.end; kx++) {
            const float tap = centered(read_tap(src, g, in, w, ky, kx), e);
            const float value = magnitudes ? fabs(tap) : tap;
            if (BEATS(value, best) || index == NO_INDEX) {
                best = value;
                index = origin + index_of_tap(steps, ky, kx);
            }
        }
    }
    dst[at] = to_element(QUANTIZED && index != NO_INDEX ? best * e.rescale : best, e);
    if (indices) indices[at] = index;
}

#if QUANTIZED
typedef long sum_type;

INLINE long raised(const float value, const float power)
{
    return power == 2 ? (long)value * (long)value : (long)value;
}

// The square root, rounded half to even. Devices' sqrt may be off by an ulp, so this finds, bit by
// bit, the largest root with (root - 1/2)^2 <= value.
INLINE float root_of(const float value, const float power)
{
    if (power != 2) return value;
    const float quadruple = 4 * fmin(value, 0x1p34f);
    const long whole = (long)quadruple;
    long root = 0;
    for (long bit = 1 << 17; bit > 0; bit /= 2) {
        const long odd = 2 * (root + bit) - 1;
        if (odd * odd <= whole) root += bit;
    }
    const bool is_tie = (2 * root - 1) * (2 * root - 1) == whole && (float)whole == quadruple;
    return is_tie ? root & ~1 : root;
}
#else
typedef float sum_type;

INLINE float raised(const float value, const float power)
{
    return power == 1 ? value : power == 2 ? value * value : pow(value, power);
}

INLINE float root_of(const float value, const float power)
{
    return power == 1 ? value : power == 2 ? sqrt(value) : pow(value, 1 / power);
}
#endif

// (factor * sum of x^power)^(1 / power): the average, L2 and Lp pools.
KERNEL void mean_pooling_general(
    const __global element *restrict src, const __global int *restrict factors, __global element *restrict dst,
    const Geometry g, const Strides in, const Strides out, const float power, const Epilogue e)
{
    if (get_global_id(0) >= (size_t)g.batch * out.n) return;
    const int at = get_global_id(0);
    const Window w = window_of(at, g, out);

    sum_type sum = 0;
    for (int ky = w.rows.first; ky < w.rows.end; ky++) {
        sum_type row = 0;  // two levels keep a large window's float sum accurate
        for (int kx = w.columns.first; kx < w.columns.end; kx++)
            row += raised(centered(read_tap(src, g, in, w, ky, kx), e), power);
        sum += row;
    }
    dst[at] = to_element(root_of((float)sum * factors_of_row(factors, w.out.y)[w.out.x], power), e);
}
