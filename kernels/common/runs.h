// Copying and filling runs of bytes on a CPU, and dividing work among its cores.
#pragma once
#include "common/vector.h"

typedef __global char *Bytes;
typedef const __global char *ConstBytes;

// Where a work-item's share of `count` parts starts. The next item's start is its end.
INLINE int share_start(const int count, const int item, const int items)
{
    return (long)count * item / items;
}
#define FOR_SHARE(part, count)                                                          \
    for (int part = share_start(count, get_global_id(0), get_global_size(0)),           \
             end_of_share = share_start(count, get_global_id(0) + 1, get_global_size(0)); \
         part < end_of_share; part++)

// Runs a statement in which `chunk` is a constant: the widest move that fits in `bytes`.
#define CHUNKED(size, statement) { enum { chunk = size }; statement; }
#define WITH_CHUNK(bytes, statement)             \
    if (bytes >= 32) CHUNKED(32, statement)      \
    else if (bytes >= 16) CHUNKED(16, statement) \
    else if (bytes >= 8) CHUNKED(8, statement)   \
    else if (bytes >= 4) CHUNKED(4, statement)   \
    else if (bytes >= 2) CHUNKED(2, statement)   \
    else CHUNKED(1, statement)

// OpenCL has no vector of 32 bytes that may lie at any address.
#if NATIVE_CPU
#define LOAD_32(p) LOAD_N(__global, int, 8, p)
#define STORE_32(p, v) STORE_N(__global, int, 8, p, v)
#else
#define LOAD_32(p) (int8)(as_int4(vload16(0, p)), as_int4(vload16(1, p)))
#define STORE_32(p, v) (vstore16(as_char16((v).lo), 0, p), vstore16(as_char16((v).hi), 1, p))
#endif

INLINE void move_chunk(Bytes dst, ConstBytes src, const int chunk)
{
#define MOVE(n) if (chunk == n) STORE_N(__global, char, n, dst, LOAD_N(__global, char, n, src))
    MOVE(1);
    MOVE(2);
    MOVE(4);
    MOVE(8);
    MOVE(16);
    if (chunk == 32) {
        const int8 bits = LOAD_32(src);
        STORE_32(dst, bits);
    }
}

INLINE void fill_chunk(Bytes dst, const int2 pattern, const int chunk)
{
    const int8 bits = (int8)(pattern, pattern, pattern, pattern);
    const char16 low = as_char16(bits.lo);
#define FILL(n, lanes) if (chunk == n) STORE_N(__global, char, n, dst, low.lanes)
    FILL(1, s0);
    FILL(2, s01);
    FILL(4, s0123);
    FILL(8, lo);
    if (chunk == 16) STORE_N(__global, char, 16, dst, low);
    if (chunk == 32) STORE_32(dst, bits);
}

// The last chunk moves back until it fits. So a short run is two chunks, with no loop.
INLINE void move_run(Bytes dst, ConstBytes src, const long bytes, const int chunk)
{
    const long last = chunk > 1 ? bytes - chunk : 0;
    move_chunk(dst, src, chunk);
    if (chunk == 32) ROLLED for (long at = chunk; at < last; at += chunk) move_chunk(dst + at, src + at, chunk);
    if (last) move_chunk(dst + last, src + last, chunk);
}

INLINE void fill_run(Bytes dst, const int2 pattern, const long bytes, const int chunk)
{
    const long last = chunk > 1 ? bytes - chunk : 0;
    fill_chunk(dst, pattern, chunk);
    if (chunk == 32) ROLLED for (long at = chunk; at < last; at += chunk) fill_chunk(dst + at, pattern, chunk);
    if (last) fill_chunk(dst + last, pattern, chunk);
}
