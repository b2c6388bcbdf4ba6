// Broadcasting as in NumPy: from a position in the output to an offset in each of OPERANDS inputs.
//
// SPLAT  bit i is set if input i is broadcast along the output's fastest axis, so that one element fills a vector
#pragma once
#include "common/prelude.h"

#define AXES 8
#define MOST_OPERANDS 6

// A GPU keeps the walk in registers only if its indices are constants. A CPU builds a plain loop sooner.
#if SERIAL
#define UNROLLED_UNLESS_SERIAL ROLLED
#else
#define UNROLLED_UNLESS_SERIAL UNROLLED
#endif

// An axis of the output, with each input's stride along it: 0 where that input is broadcast.
typedef struct {
    FastDiv extent;
    int strides[MOST_OPERANDS];
} WalkAxis;

// The fastest axis comes first.
typedef struct {
    int rank;
    WalkAxis axes[AXES];
} Walk;

INLINE bool is_splat(const int input)
{
    return SPLAT >> input & 1;
}

// Finds each input's offset at a flat position in the walk. Returns the position's fastest coordinate.
INLINE int find_offsets(int offsets[OPERANDS], uint position, const Walk *walk)
{
    int fastest = 0;
    UNROLLED for (int i = 0; i < OPERANDS; i++) offsets[i] = 0;
    UNROLLED_UNLESS_SERIAL for (int axis = 0; axis < AXES; axis++) {
        if (axis >= walk->rank) break;
        const int coordinate = divmod(&position, walk->axes[axis].extent);
        UNROLLED for (int i = 0; i < OPERANDS; i++) offsets[i] += coordinate * walk->axes[axis].strides[i];
        if (axis == 0) fastest = coordinate;
    }
    return fastest;
}
