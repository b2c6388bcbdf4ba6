// Gathering: each row of the output is a run of the source that an index picks.
//
// ELEMENT  an integer type, of which VEC lanes are copied at once
#include "common/runs.h"

typedef struct {
    FastDiv run, indices;
    int rows;
    int choices;  // the size of the source's axis
    int has_long_indices;
    int zero[2];  // the element for an index out of range, repeated
} Gathering;

// The source's run for a row, or -1.
INLINE int picked(const __global int *indices, uint row, const Gathering g)
{
    const int place = divmod(&row, g.indices);
    long index = g.has_long_indices ? ((const __global long *)indices)[place] : indices[place];
    if (index < 0) index += g.choices;
    return index >= 0 && index < g.choices ? (int)row * g.choices + (int)index : -1;
}

#if SERIAL
KERNEL void gather_runs(
    ConstBytes restrict src, const __global int *indices, Bytes restrict dst, const Gathering g, const int width)
{
    const long bytes = (long)g.run.size * width;
    WITH_CHUNK(bytes, FOR_SHARE(row, g.rows) {
        const int from = picked(indices, row, g);
        if (from < 0) fill_run(dst + row * bytes, (int2)(g.zero[0], g.zero[1]), bytes, chunk);
        else move_run(dst + row * bytes, src + from * bytes, bytes, chunk);
    })
}
#else
typedef VECTOR(ELEMENT) bitsv;

// One element, or one aligned vector, for each work-item.
KERNEL void gather_general(
    const __global bitsv *restrict src, const __global int *indices, __global bitsv *restrict dst, const Gathering g)
{
    uint row = get_global_id(0);
    const int x = divmod(&row, g.run);
    if (row >= (uint)g.rows) return;
    const int from = picked(indices, row, g);
    bitsv value;
    UNROLLED for (int lane = 0; lane < VEC; lane++) LANE(ELEMENT, value, lane) = g.zero[lane % 2];
    if (from >= 0) value = src[from * g.run.size + x];
    dst[get_global_id(0)] = value;
}
#endif
