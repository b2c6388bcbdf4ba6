// The general kernel of resizing: one element for each work-item. With VEC above 1 it is the GPU's,
// and channels count aligned vectors.
//
// BLEND  0 to copy the bits of the nearest pixel
#include "resize/resize.h"

INLINE floatv fetch(const __global elementv *src, const int y, const int x, const Resizing r, const Epilogue e)
{
    return rescaled((y | x) < 0 ? (floatv)r.border : widen(src[(y * r.in_w + x) * r.channels.size]), e);
}

KERNEL void resize_general(
    const __global elementv *restrict src, __global elementv *restrict dst, const __global Tap *rows,
    const __global Tap *columns, const Resizing r, const Epilogue e)
{
    uint image = get_global_id(0);
    const int channel = divmod(&image, r.channels);
    const Tap x = columns[divmod(&image, r.out_w)], y = rows[divmod(&image, r.out_h)];
    if (image >= (uint)r.images) return;
    src += image * r.in_h * r.in_w * r.channels.size + channel;
#if BLEND
    const floatv upper = blend(fetch(src, y.first, x.first, r, e), fetch(src, y.first, x.second, r, e), x);
    const floatv lower = blend(fetch(src, y.second, x.first, r, e), fetch(src, y.second, x.second, r, e), x);
    dst[get_global_id(0)] = to_element(blend(upper, lower, y), e);
#else
    dst[get_global_id(0)] = src[(y.first * r.in_w + x.first) * r.channels.size];
#endif
}
