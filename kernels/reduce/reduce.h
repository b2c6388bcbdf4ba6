// Walking lines. A line is the elements that share a result: those that differ only on the reduced axes.
//
// WALK  ROWS: a line is contiguous, and a vector's lanes lie along it
//       COLUMNS: the lanes are neighbouring lines, which are contiguous with each other
//       SHORT: lines are contiguous but too short for a vector, so the lanes gather from neighbouring ones
//       SCATTERED: any axes, in scalars
// SPREAD 1 if a line's axes do not merge into one. In ROWS it is then many rows, each counted as whole vectors
// TEAMS  1 if a team of work-items shares each line. Otherwise a work-item takes whole lines in turn
// SPLIT  1 if lines may be cut into parts, which different work-items or teams take
// AXES   how many axes a Spread has
#pragma once
#include "common/element.h"

#define ROWS 0
#define COLUMNS 1
#define SHORT 2
#define SCATTERED 3

#define MOST_GROUP 256
#define LANES_ALONG (WALK == ROWS ? VEC : 1)

// Some of a tensor's axes, fastest first.
typedef struct {
    FastDiv extents[AXES];
    int strides[AXES];
} Spread;

INLINE int locate(const Spread spread, uint position)
{
    int offset = 0;
    UNROLLED for (int axis = 0; axis < AXES - 1; axis++)
        offset += divmod(&position, spread.extents[axis]) * spread.strides[axis];
    return offset + position * spread.strides[AXES - 1];
}

// The tensor as (outer, length, inner). A task is one part of a vector of lines; the vectors count fastest.
typedef struct {
    FastDiv vectors, parts;
    int length, inner, part_length, results;
    uint tasks, tasks_each;
    int team;  // a power of two
#if SPREAD
    Spread across, along;
    int row;  // the true size of the fastest axis along a line
#endif
} Lines;

typedef struct {
    int start;        // the offset of the first lane's first element
    int result;       // that lane's place among the results
    int part;
    uint first, end;  // this work-item's positions along the line
    bool leads;       // whether it stores the team's result
} Line;

#if TEAMS
// Neighbouring work-items read neighbouring memory: one team's in rows, and different teams' in columns.
#define TEAM(lines) lines.team
#define TEAMS_IN_GROUP(lines) ((uint)get_local_size(0) >> (31 - clz(lines.team)))
#define MEMBER_STEP(lines) (WALK == ROWS ? 1 : TEAMS_IN_GROUP(lines))
#define MEMBER(lines) ((uint)get_local_id(0) >> (31 - clz(MEMBER_STEP(lines))) & (lines.team - 1))

INLINE uint task_of_team(const Lines lines)
{
    const uint item = get_local_id(0), teams = TEAMS_IN_GROUP(lines);
    return get_group_id(0) * teams + (WALK == ROWS ? item >> (31 - clz(lines.team)) : item & (teams - 1));
}

// Heads a kernel's body, which runs for each `task`. `type` is the widest that it folds.
#define FOR_EACH_TASK(lines, type)                                   \
    __local VECTOR(type) shared[MOST_GROUP] __attribute__((unused)); \
    const uint task = task_of_team(lines);

// The last load is volatile, or PoCL 7 repeats it after the barrier, when the next fold has overwritten it.
#define FOLD_TEAM(lines, type, value, COMBINE)                                               \
    {                                                                                        \
        __local VECTOR(type) *const mine = (__local VECTOR(type) *)shared + get_local_id(0); \
        const uint member = MEMBER(lines), step = MEMBER_STEP(lines);                        \
        *mine = value;                                                                       \
        barrier(CLK_LOCAL_MEM_FENCE);                                                        \
        for (uint members = lines.team / 2; members > 0; members /= 2) {                     \
            if (member < members) *mine = COMBINE(*mine, mine[members * step]);              \
            barrier(CLK_LOCAL_MEM_FENCE);                                                    \
        }                                                                                    \
        value = *(volatile __local VECTOR(type) *)(mine - member * step);                    \
        barrier(CLK_LOCAL_MEM_FENCE);                                                        \
    }
#else
#define TEAM(lines) 1
#define MEMBER(lines) 0
#define FOR_EACH_TASK(lines, type)                                         \
    const uint first_task = get_global_id(0) * lines.tasks_each;           \
    const uint end_task = min(first_task + lines.tasks_each, lines.tasks); \
    for (uint task = first_task; task < end_task; task++)
#define FOLD_TEAM(lines, type, value, COMBINE)
#endif

INLINE Line line_of(const Lines lines, const uint task)
{
    // A spare team still meets the barriers, with nothing to walk.
    const bool is_spare = TEAMS ? task >= lines.tasks : false;
    uint outer = is_spare ? 0 : task;
    int column = 0;
    // A last vector that would be ragged overlaps the one before it.
    if (WALK == COLUMNS) column = min(divmod(&outer, lines.vectors) * VEC, lines.inner - VEC);
    if (WALK == SHORT) outer = min((int)outer * VEC, lines.results - VEC);

    Line line;
    line.part = SPLIT ? divmod(&outer, lines.parts) : 0;
    line.result = outer * (WALK == COLUMNS ? lines.inner : 1) + column;
#if SPREAD
    line.start = locate(lines.across, line.result);
#else
    line.start = (line.result - column) * lines.length + column;
#endif
    const bool is_last = SPLIT ? line.part == lines.parts.size - 1 : true;
    line.first = line.part * lines.part_length + MEMBER(lines) * LANES_ALONG;
    line.end = is_spare ? 0 : is_last ? lines.length : (line.part + 1) * lines.part_length;
    line.leads = is_spare ? false : MEMBER(lines) == 0;
    return line;
}

// The last vector of each of a line's rows moves back until it fits, and repeats so many lanes.
INLINE int repeated_at(const Lines lines, uint at)
{
#if SPREAD && SERIAL && WALK == ROWS
    return max(divmod(&at, lines.along.extents[0]) + VEC - lines.row, 0);
#else
    return 0;
#endif
}

INLINE int offset_at(const Lines lines, const Line line, const uint at)
{
#if SPREAD
    return line.start + locate(lines.along, at) - repeated_at(lines, at);
#else
    return line.start + at * (WALK == COLUMNS ? lines.inner : 1);
#endif
}

INLINE elementv load_at(const __global element *src, const Lines lines, const Line line, const uint at)
{
    src += offset_at(lines, line, at);
    if (WALK != SHORT) return LOAD(ELEMENT, src);
    elementv value;
    UNROLLED for (int lane = 0; lane < VEC; lane++) LANE(element, value, lane) = src[lane * lines.length];
    return value;
}

INLINE void store_at(__global element *dst, const Lines lines, const Line line, const uint at, const elementv value)
{
    dst += offset_at(lines, line, at);
    if (WALK == SHORT) store_lanes(dst, lines.length, value, VEC);
    else STORE(ELEMENT, dst, value);
}

// A variable with a value for each line: a scalar in rows, where all its lanes are equal.
#if WALK == ROWS
#define PER_LINE(type, vector) LANE(type, vector, 0)
#define LOAD_PER_LINE(type, p) ((VECTOR(type))*(p))
#define STORE_PER_LINE(type, p, vector) (*(p) = LANE(type, vector, 0))
#else
#define PER_LINE(type, vector) vector
#define LOAD_PER_LINE(type, p) LOAD(type, p)
#define STORE_PER_LINE(type, p, vector) STORE(type, p, vector)
#endif

// In the loops below, `at` is the position along the line. A CPU's row ends with a tail: a vector that
// overlaps the one before it.
#define TAIL_LANES(line) (SERIAL ? line.end % LANES_ALONG : 0)
#define STRIDE(lines) (TEAM(lines) * LANES_ALONG)
#define AT_TAIL(line, statement)        \
    if (TAIL_LANES(line) != 0) {        \
        const uint at = line.end - VEC; \
        statement;                      \
    }
#define BEFORE_TAIL(lines, line) for (uint at = line.first; at < line.end - TAIL_LANES(line); at += STRIDE(lines))
#define ALONG(lines, line, statement)   \
    BEFORE_TAIL(lines, line) statement; \
    AT_TAIL(line, statement)

#define FOLD_LINE(lines, type, value, COMBINE) \
    FOLD_TEAM(lines, type, value, COMBINE)     \
    if (WALK == ROWS) FOLD_LANES(type, value, COMBINE)

#define LARGER(a, b) ((b) > (a) ? (b) : (a))
#define LARGER_OR_NAN(a, b) ((((b) > (a)) | ((b) != (b))) ? (b) : (a))
#define SMALLER_OR_NAN(a, b) ((((b) < (a)) | ((b) != (b))) ? (b) : (a))

// Declares `best` as the line's extreme `term`, in every lane and member.
#define EXTREME(lines, line, type, best, COMBINE, worst, term)                          \
    VECTOR(type) best = worst;                                                          \
    ALONG(lines, line, { const VECTOR(type) next = term; best = COMBINE(best, next); }) \
    FOLD_LINE(lines, type, best, COMBINE)

// Declares `total` as the line's sum of a 32-bit `term`, in every lane and member. It adds in runs, and each
// run starts from what the total lost to rounding, so the error does not grow with the length.
#define RUN 64
#define SUM(lines, line, type, total, term)                                                            \
    VECTOR(type) total = 0;                                                                            \
    {                                                                                                  \
        VECTOR(type) run = 0;                                                                          \
        AT_TAIL(line, run = CONVERT(type, lane_numbers() < VEC - (int)TAIL_LANES(line) ? 0 : term))    \
        const uint end = line.end - TAIL_LANES(line);                                                  \
        for (uint at = line.first;;) {                                                                 \
            for (const uint stop = min(at + RUN * STRIDE(lines), end); at < stop; at += STRIDE(lines)) \
                run += CONVERT(type, term);                                                            \
            const VECTOR(type) before = total;                                                         \
            total += run;                                                                              \
            if (at >= end) break;                                                                      \
            run += before - total;                                                                     \
            run = run * 0 == 0 ? run : 0; /* An infinite total has lost nothing. */                    \
        }                                                                                              \
    }                                                                                                  \
    FOLD_LINE(lines, type, total, SUM_OF)
