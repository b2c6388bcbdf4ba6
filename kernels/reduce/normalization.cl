// Normalizes lines, and scales and shifts them. With the defines of reduce.h and:
//
// NESTED  1 if a parameter needs more than one stride along a line
//
// Elements count from their line's first, and the variance from the mean, so a large offset costs no precision.
#include "reduce/reduce.h"

// Where a scale or a bias has its values, and 1 if they differ from lane to lane.
typedef struct {
    Spread across, along;
    int lane_step;
} Parameter;

INLINE floatv parameter_at(
    const __global element *values, const Parameter p, const int start, const uint at, const float absent)
{
    if (!values) return absent;
    values += start + (NESTED ? locate(p.along, at) : at * p.along.strides[0]);
    return widen(p.lane_step ? LOAD(ELEMENT, values) : (elementv)*values);
}

INLINE floatv pivot_of(const __global element *src, const Lines lines, const Line line)
{
    return widen(WALK == ROWS ? (elementv)src[line.start] : load_at(src, lines, line, 0));
}

INLINE int length_of_part(const Lines lines, const int part)
{
    return part == lines.parts.size - 1 ? lines.length - part * lines.part_length : lines.part_length;
}

INLINE floatv squared(const floatv x)
{
    return x * x;
}

#define X (widen(load_at(src, lines, line, at)) - pivot)

// Declares the `mean` of a part of a line, and the sum of `squares` around it.
#define MOMENTS                                                                         \
    SUM(lines, line, float, sum, X)                                                     \
    const floatv mean = PER_LINE(float, sum) / (float)length_of_part(lines, line.part); \
    SUM(lines, line, float, squares, squared(X - mean))

#if SPLIT
KERNEL void normalization_moments(
    const __global element *restrict src, __global float *restrict moments, const Lines lines)
{
    FOR_EACH_TASK(lines, float) {
        const Line line = line_of(lines, task);
        const floatv pivot = pivot_of(src, lines, line);
        MOMENTS
        __global float *const mine = moments + 2 * line.part * lines.results + line.result;
        if (line.leads) {
            STORE_PER_LINE(float, mine, sum);
            STORE_PER_LINE(float, mine + lines.results, squares);
        }
    }
}
#endif

KERNEL void normalization(
    const __global element *restrict src, const __global element *restrict scales,
    const __global element *restrict biases, const __global float *restrict moments, __global element *restrict dst,
    const Lines lines, const Parameter scale, const Parameter bias, const float epsilon)
{
    FOR_EACH_TASK(lines, float) {
        const Line line = line_of(lines, task);
        const floatv pivot = pivot_of(src, lines, line);
#if SPLIT
#define MOMENT(which) LOAD_PER_LINE(float, moments + (2 * part + which) * lines.results + line.result)
        floatv mean = 0, squares = 0;
        for (int part = 0; part < lines.parts.size; part++) mean += MOMENT(0);
        mean /= (float)lines.length;
        for (int part = 0; part < lines.parts.size; part++) {
            const float length = length_of_part(lines, part);
            squares += MOMENT(1) + length * squared(MOMENT(0) * (1 / length) - mean);
        }
#else
        MOMENTS
#endif
        // Lane by lane, since a built-in on 16 lanes hangs some compilers.
        floatv deviation = PER_LINE(float, squares) / (float)lines.length + epsilon;
        UNROLLED for (int lane = 0; lane < VEC / LANES_ALONG; lane++)
            LANE(float, deviation, lane) = sqrt(LANE(float, deviation, lane));
        const floatv inverse = 1 / PER_LINE(float, deviation);

        const int scale_start = locate(scale.across, line.result), bias_start = locate(bias.across, line.result);
        ALONG(lines, line, {
            const floatv scaled = (X - mean) * inverse * parameter_at(scales, scale, scale_start, at, 1);
            store_at(dst, lines, line, at, narrow(scaled + parameter_at(biases, bias, bias_start, at, 0)));
        })
    }
}
