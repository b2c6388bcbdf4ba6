// Local response normalization: x / (bias + alpha * sum of squares)^beta, over a window that reaches from `before`
// positions before x to `after` after it, on one axis or two.
// Vectors lie within rows, the contiguous runs of `length` elements. A CPU's work-item takes a row, a GPU's a vector.
//
// Defines: those of element.h, and
// WINDOW_ALONG_LANES  1 if the window slides along the rows, so that each lane has another position in it
#include "common/element.h"

// One of the two axes that the window spans. A window along one axis has a slow axis of size 1.
typedef struct {
    FastDiv stride, size;
} Axis;

INLINE int position_on(const Axis axis, uint at)
{
    divmod(&at, axis.stride);
    return divmod(&at, axis.size);
}

// The vector at `at`, whose first lane is at position `x` of an axis of `size`. Lanes beyond the axis are zero.
INLINE floatv neighbours(const __global element *src, const int at, const int x, const int size)
{
    const bool is_one_load = !WINDOW_ALONG_LANES | (SERIAL & (x >= 0) & (x <= size - VEC));
    if (is_one_load) return widen(LOAD(ELEMENT, src + at));
    elementv stored = 0;
    UNROLLED for (int lane = 0; lane < VEC; lane++)
        if (inside(x + lane, size)) LANE(element, stored, lane) = src[at + lane];
    return widen(stored);
}

KERNEL void local_response(
    const __global element *restrict src, __global element *restrict dst, const int rows, const int length,
    const FastDiv vectors, const Axis slow, const Axis fast, const int before, const int after, const float alpha,
    const float beta, const float bias)
{
    uint row = get_global_id(0);
    const int first = SERIAL ? 0 : divmod(&row, vectors), end = SERIAL ? vectors.size : first + 1;
    if (row >= (uint)rows) return;

    const int height = slow.size.size, width = fast.size.size;
    ROLLED for (int vector = first; vector < end; vector++) {
        const int at = row * length + min(vector * VEC, length - VEC);  // the last one moves back until it fits
        const int y = position_on(slow, at), x = position_on(fast, at);
        const int last_x = x + (WINDOW_ALONG_LANES ? VEC - 1 : 0);
        floatv squares = 0;
        ROLLED for (int i = -min(before, y); i <= min(after, height - 1 - y); i++) {
            ROLLED for (int j = -min(before, last_x); j <= min(after, width - 1 - x); j++) {
                const int tap = at + i * slow.stride.size + j * fast.stride.size;
                const floatv value = neighbours(src, tap, x + j, width);
                squares += value * value;
            }
        }
        const floatv factor = pow(bias + alpha * squares, (floatv)-beta);
        STORE(ELEMENT, dst + at, narrow(widen(LOAD(ELEMENT, src + at)) * factor));
    }
}
