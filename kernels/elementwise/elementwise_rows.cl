// A formula of up to six inputs that broadcast. Along the output's fastest axis, a row, each input either
// moves one element at a time or stands still.
//
// SPREAD  bit i is set if input i stands still, so that one element fills a vector
// CYCLIC  bit i is set if input i starts again every `period` elements, which is less than a vector
#include "elementwise/formula.h"

typedef const __global element *cursor;
#include "elementwise/broadcast.h"

// A work-item takes `depth` rows, or one of a long row's pieces, of which the last is the widest.
typedef struct {
    int rows, length;
    int depth, pieces, width;
    int period;
} Split;

// Rows hold a vector at least. The walk's axes are those outside a row.
KERNEL void elementwise_rows(
    const __global element *restrict src0, const __global element *restrict src1, const __global element *restrict src2,
    const __global element *restrict src3, const __global element *restrict src4, const __global element *restrict src5,
    __global element *restrict dst, const __global entry *restrict table, const Epilogue e,
    const Walk walk, const Split split)
{
    const int piece = (int)get_global_id(0) % split.pieces;
    const uint begin = piece * split.width, end = piece == split.pieces - 1 ? split.length : begin + split.width;
    const uint last = end - VEC, period = CYCLIC ? split.period : 1;
    const uint first_phase = begin % period, last_phase = last % period, advance = VEC % period;
    numberv n[NUMBERS + 1], x[OPERANDS];
    read_numbers(n, table);

    int row = (int)get_global_id(0) / split.pieces * split.depth;
    const int end_row = row + min(split.depth, split.rows - row);
    while (row < end_row) {
        cursor from[] = {src0, src1, src2, src3, src4, src5};
        // Up to the end of the walk's first axis, each row is one stride on from the one before.
        const int stop = row + min(end_row - row, walk.axes[0].extent.size - seek(from, row, &walk));
        ROLLED for (; row < stop; row++) {
            __global element *const line = dst + row * split.length;
            element cycles[OPERANDS][2 * VEC];
            EACH_OPERAND {
                if (SPREAD >> i & 1) x[i] = number_of((elementv)*from[i]);
                if (CYCLIC >> i & 1)
                    ROLLED for (uint k = 0; k < VEC + period; k++)
                        cycles[i][k] = k < period ? from[i][k] : cycles[i][k - period];
            }
            uint phase = first_phase;
            ROLLED for (uint start = begin; start < end; start += VEC) {
                // A ragged last vector steps back over its neighbour.
                const uint at = min(start, last), turn = start < last ? phase : last_phase;
                EACH_OPERAND {
                    if (CYCLIC >> i & 1) x[i] = number_of(LOAD_N(__private, ELEMENT, VEC, cycles[i] + turn));
                    else if (!(SPREAD >> i & 1)) x[i] = number_of(LOAD(ELEMENT, from[i] + at));
                }
                EMIT(ELEMENT, line + at, result(x, n, table, e));
                phase = min(phase + advance, phase + advance - period);  // Below zero, a uint wraps.
            }
            EACH_OPERAND from[i] += walk.axes[0].strides[i];
        }
    }
    END_STREAM();
}
