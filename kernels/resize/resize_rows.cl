// Linear resizing on a CPU. A work-item walks down a strip of the output, and keeps the two input rows
// around it, already resized across. Blending those is one flat loop, whatever the number of channels.
//
// Defines: those of element.h, and
// STRIP  the most elements in a strip's row
#include "resize/resize.h"
#include "common/runs.h"

// Lanes past the pixel's end hold later pixels, and past the tensor's end its last element.
INLINE floatv fetch(
    const __global element *src, const int row, const int x, const int channel, const Resizing r, const Epilogue e)
{
    if ((row | x) < 0) return rescaled(r.border, e);
    const int at = (row * r.in_w + x) * r.channels.size + channel;
    const int left = r.images * r.in_h * r.in_w * r.channels.size - at;
    elementv stored = 0;
    if (left >= VEC) stored = LOAD(ELEMENT, src + at);
    else UNROLLED for (int lane = 0; lane < VEC; lane++) LANE(element, stored, lane) = src[at + min(lane, left - 1)];
    return rescaled(widen(stored), e);
}

// Resizes an input row across, into the strip that starts at element `start`. Each pixel overwrites the
// lanes that the one before it had too many.
INLINE void resize_across(
    float *line, const __global element *src, const int row, const __global Tap *columns, const int start,
    const int length, const Resizing r, const Epilogue e)
{
    const int channels = r.channels.size, row_end = (row + 1) * r.in_w * channels;
    const bool has_slack = row >= 0 && r.images * r.in_h * r.in_w * channels - row_end >= VEC;
    uint x = start;
    int channel = divmod(&x, r.channels);
    ROLLED for (int at = 0; at < length; at += channels - channel, channel = 0, x++) {
        const Tap tap = columns[x];
        const int count = channels - channel < length - at ? channels - channel : length - at;
        if (has_slack && (tap.first | tap.second) >= 0) {
            const __global element *pixels = src + (row * r.in_w * channels + channel);
            const __global element *first = pixels + tap.first * channels, *second = pixels + tap.second * channels;
            ROLLED for (int i = 0; i < count; i += VEC) {
                const floatv a = widen(LOAD(ELEMENT, first + i)), b = widen(LOAD(ELEMENT, second + i));
                STORE_N(__private, float, VEC, line + at + i, blend(rescaled(a, e), rescaled(b, e), tap));
            }
        } else {
            ROLLED for (int i = 0; i < count; i += VEC) {
                const floatv a = fetch(src, row, tap.first, channel + i, r, e);
                const floatv b = fetch(src, row, tap.second, channel + i, r, e);
                STORE_N(__private, float, VEC, line + at + i, blend(a, b, tap));
            }
        }
    }
}

INLINE elementv blend_down(const float *upper, const float *lower, const Tap tap, const Epilogue e)
{
    const floatv value = blend(LOAD_N(__private, float, VEC, upper), LOAD_N(__private, float, VEC, lower), tap);
#if QUANTIZED
    return to_element(value, e);
#else
    return narrow(value);
#endif
}

KERNEL void resize_rows(
    const __global element *restrict src, __global element *restrict dst, const __global Tap *restrict rows,
    const __global Tap *restrict columns, const Resizing r, const int strip, const Epilogue e)
{
    const int pitch = r.out_w.size * r.channels.size, strips = (pitch - 1) / strip + 1;
    const int start = get_global_id(0) % strips * strip, length = min(strip, pitch - start);
    const int band = get_global_id(0) / strips, bands = get_global_size(0) / strips, all_rows = r.images * r.out_h.size;

    floatv lines[2][STRIP / VEC + 1];
    int held[2] = {-2, -2};
    const int end = share_start(all_rows, band + 1, bands);
    ROLLED for (int row = share_start(all_rows, band, bands); row < end; row++) {
        uint image = row;
        const Tap tap = rows[divmod(&image, r.out_h)];
        const int top = image * r.in_h;
        const int wanted[2] = {tap.first < 0 ? -1 : top + tap.first, tap.second < 0 ? -1 : top + tap.second};
        ROLLED for (int i = 0; i < 2; i++) {
            if (held[0] == wanted[i] || held[1] == wanted[i]) continue;
            const int spare = held[0] == wanted[1 - i];
            resize_across((float *)lines[spare], src, wanted[i], columns, start, length, r, e);
            held[spare] = wanted[i];
        }

        const float *upper = (float *)lines[held[1] == wanted[0]], *lower = (float *)lines[held[1] == wanted[1]];
        __global element *to = dst + (row * pitch + start);
        const int last = length - VEC;  // moves back until it fits
        ROLLED for (int x = 0; x < last; x += VEC) STORE(ELEMENT, to + x, blend_down(upper + x, lower + x, tap, e));
        if (last >= 0) STORE(ELEMENT, to + last, blend_down(upper + last, lower + last, tap, e));
        else store_lanes(to, 1, blend_down(upper, lower, tap, e), length);
    }
}
