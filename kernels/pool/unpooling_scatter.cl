// Max unpooling as a scatter, for a CPU, with arbitrary indices that count within a plane or a batch item.
// A work-item owns a slice of the output: it clears the slice to `zero`, the zero point, then goes through all the
// inputs that could point into it, in order, so the last one wins.
//
// Defines: those of indexing.h and vector.h, and
// ELEMENT      a signed integer type as wide as an element
// INTERLEAVED  1 if indices count pixels and the layout is NHWC
#include "pool/indexing.h"
#include "common/vector.h"

// A region is one plane or batch item: its inputs, and the outputs that they may point into.
typedef struct {
    int inputs, outputs;
    int per_base;  // C if the planes of an item share its indices' origin, else 1
    int slices, slice_outputs;
    int channels;
} Regions;

KERNEL void unpooling_scatter(
    const __global ELEMENT *restrict src, const __global INDEX *restrict indices, __global ELEMENT *restrict dst,
    const Regions regions, const int zero)
{
    const int region = get_global_id(0) / regions.slices;
    const int start = get_global_id(0) % regions.slices * regions.slice_outputs;
    const int count = min(regions.slice_outputs, regions.outputs - start);
    src += region * regions.inputs;
    indices += region * regions.inputs;
    dst += region * regions.outputs + start;

    int cleared = 0;
    for (; cleared <= count - VEC; cleared += VEC) STORE(ELEMENT, dst + cleared, (VECTOR(ELEMENT))(ELEMENT)zero);
    for (; cleared < count; cleared++) dst[cleared] = zero;

    const ulong origin = region % regions.per_base * regions.outputs + start;
    const int channels = INTERLEAVED ? regions.channels : 1;
    for (int pixel = 0; pixel < regions.inputs; pixel += channels) {
        for (int c = 0; c < channels; c++) {
            const ulong index = indices[pixel + c], target = index * channels + c - origin;
            if (INTERLEAVED && index >= (ulong)regions.outputs) continue;  // or the product might wrap
            if (target < (ulong)count) dst[target] = src[pixel + c];  // one before the slice wraps, and fails
        }
    }
}
