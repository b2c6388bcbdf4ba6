// Gathering on a CPU. A work-item copies some rows as runs of bytes, so one build serves every type.
#include "index/gather.h"
#include "common/runs.h"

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
