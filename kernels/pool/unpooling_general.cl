// The general unpooling kernels. Indices may repeat and point anywhere, so the inputs first settle
// which of them owns each output element (the last), and then each output element asks its owner.
//
// BASE        what an index counts within: ITEM, PLANE or WINDOW
// REQUANTIZE  1 if the output has its own quantization; otherwise elements are copied as bits
#include "common/epilogue.h"
#include "pool/indexing.h"

#define ITEM 0
#define PLANE 1
#define WINDOW 2
#define NOBODY (-1)

KERNEL void clear_owners(__global int *owners, const int count)
{
    if (get_global_id(0) < (size_t)count) owners[get_global_id(0)] = NOBODY;
}

// The output offset that an index names, or -1 if it names none.
INLINE int target_of(const ulong index, const Place p, const Geometry g, const Strides out)
{
#if BASE == ITEM
    return index < (ulong)out.n ? p.n * out.n + (int)index : -1;
#elif BASE == PLANE
    return index < (ulong)(g.out_h * g.out_w) ? offset_of(out, p.n, p.c, 0, (int)index) : -1;
#else
    if (index >= (ulong)(g.kernel_h * g.kernel_w)) return -1;
    const int y = p.y * g.stride_h - g.pad_top + (int)index / g.kernel_w * g.dilation_h;
    const int x = p.x * g.stride_w - g.pad_left + (int)index % g.kernel_w * g.dilation_w;
    return inside(y, g.out_h) && inside(x, g.out_w) ? offset_of(out, p.n, p.c, y, x) : -1;
#endif
}

KERNEL void claim_outputs(
    const __global INDEX *indices, __global int *owners, const Geometry g, const Strides in, const Strides out)
{
    if (get_global_id(0) >= (size_t)g.batch * in.n) return;
    const int at = get_global_id(0);
    const int target = target_of(indices[at], place_of(at, in, g.in_c, g.in_h, g.in_w), g, out);
    if (target >= 0) atomic_max(owners + target, at);
}

KERNEL void gather_from_owners(
    const __global element *restrict src, const __global int *restrict owners, __global element *restrict dst,
    const int count, const Epilogue e)
{
    if (get_global_id(0) >= (size_t)count) return;
    const int at = get_global_id(0), owner = owners[at];
    if (owner == NOBODY) dst[at] = e.out_zero;
    else dst[at] = REQUANTIZE ? requantized(widen(src[owner]), e) : src[owner];
}
