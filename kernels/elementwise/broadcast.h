// Walking the output of inputs that broadcast, with a `cursor` for each: a pointer or an offset.
#pragma once
#include "common/prelude.h"

#define AXES 8
#define MOST_OPERANDS 6

#define EACH_OPERAND UNROLLED for (int i = 0; i < OPERANDS; i++)
// A GPU keeps the walk in registers only if its indices are constants. A CPU builds a plain loop sooner.
#if SERIAL
#define EACH_AXIS ROLLED for (int axis = 0; axis < AXES; axis++)
#else
#define EACH_AXIS UNROLLED for (int axis = 0; axis < AXES; axis++)
#endif

typedef struct {
    FastDiv extent;
    int strides[MOST_OPERANDS];
} WalkAxis;

// Axes of the output, fastest first, with each input's strides.
typedef struct {
    int rank;
    WalkAxis axes[AXES];
} Walk;

// Moves the inputs on to a flat position in the walk, and gives its fastest coordinate.
INLINE int seek(cursor *from, uint position, const Walk *walk)
{
    int fastest = 0;
    EACH_AXIS {
        if (axis >= walk->rank) break;
        const int coordinate = divmod(&position, walk->axes[axis].extent);
        EACH_OPERAND from[i] += coordinate * walk->axes[axis].strides[i];
        if (axis == 0) fastest = coordinate;
    }
    return fastest;
}
