// Sums, means, maxima and minima of lines, with the defines of reduce.h and:
//
// COMBINE  SUM_OF, LARGER_OR_NAN or SMALLER_OR_NAN
// NEUTRAL  the total of no elements
// SUMMING  1 if COMBINE is SUM_OF
// TOTAL    float, or for exact sums of quantized elements int or long
#include "common/epilogue.h"
#include "reduce/reduce.h"

typedef VECTOR(TOTAL) totalv;

INLINE elementv finished(totalv total, const Lines lines, const float factor, const Epilogue e)
{
    if (QUANTIZED) total -= (TOTAL)e.in_zero * (SUMMING ? lines.length : 1);
    return to_element(CONVERT(float, total) * factor, e);
}

// A sum's term, with real `zero` in the lanes that it repeats.
#define ONCE(term, zero) (lane_numbers() < repeated_at(lines, at) ? zero : term)

KERNEL void reduction(
    const __global element *restrict src, __global TOTAL *restrict partials, __global element *restrict dst,
    const Lines lines, const float factor, const Epilogue e)
{
    FOR_EACH_TASK(lines, TOTAL) {
        const Line line = line_of(lines, task);
#if !SUMMING
        EXTREME(lines, line, float, total, COMBINE, NEUTRAL, widen(load_at(src, lines, line, at)))
#elif QUANTIZED
        SUM(lines, line, TOTAL, total, ONCE(CONVERT(int, load_at(src, lines, line, at)), (intv)e.in_zero))
#else
        SUM(lines, line, float, total, ONCE(widen(load_at(src, lines, line, at)), (floatv)0))
#endif
        if (line.leads && lines.parts.size > 1) {
            STORE_PER_LINE(TOTAL, partials + line.part * lines.results + line.result, total);
        } else if (line.leads) {
            elementv value = finished(total, lines, factor, e);
            STORE_PER_LINE(ELEMENT, dst + line.result, value);
        }
    }
}

// Joins the parts of split lines, a vector of lines for each work-item.
KERNEL void reduction_of_parts(
    const __global TOTAL *restrict partials, __global element *restrict dst, const Lines lines, const float factor,
    const Epilogue e)
{
    enum { WIDTH = VEC / LANES_ALONG };
    if (get_global_id(0) >= (size_t)CEIL_DIV(lines.results, WIDTH)) return;
    const int result = min((int)get_global_id(0) * WIDTH, lines.results - WIDTH);
    totalv total = NEUTRAL;
    for (int part = 0; part < lines.parts.size; part++) {
        const totalv next = LOAD_PER_LINE(TOTAL, partials + part * lines.results + result);
        total = COMBINE(total, next);
    }
    elementv value = finished(total, lines, factor, e);
    STORE_PER_LINE(ELEMENT, dst + result, value);
}
