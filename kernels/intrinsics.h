// Vendor instructions, each beside its portable twin.
#pragma once
#include "vector.h"

#if NATIVE_CPU && defined(__AVX2__) && defined(__F16C__) && VEC >= 8
#define AVX2 1
#else
#define AVX2 0
#endif

typedef VECTOR(ushort) halfv_bits;

INLINE floatv float_from_half(halfv_bits bits)
{
#if AVX2 && VEC == 8
    return __builtin_ia32_vcvtph2ps256(as_short8(bits));
#elif AVX2
    return (float16)(
        __builtin_ia32_vcvtph2ps256(as_short8(bits.lo)), __builtin_ia32_vcvtph2ps256(as_short8(bits.hi)));
#elif VEC == 1
    return vload_half(0, (const half *)&bits);
#else
    return VECTOR(vload_half)(0, (const half *)&bits);
#endif
}

// Rounds to nearest even.
INLINE halfv_bits half_from_float(const floatv value)
{
#if AVX2 && VEC == 8
    return as_ushort8(__builtin_ia32_vcvtps2ph256(value, 0));
#elif AVX2
    return as_ushort16(
        (short16)(__builtin_ia32_vcvtps2ph256(value.lo, 0), __builtin_ia32_vcvtps2ph256(value.hi, 0)));
#else
    halfv_bits bits;
#if VEC == 1
    vstore_half_rte(value, 0, (half *)&bits);
#else
    JOIN(VECTOR(vstore_half), _rte)(value, 0, (half *)&bits);
#endif
    return bits;
#endif
}

// Each lane of a and b holds two 16-bit integers. Gives the sum of their two products.
INLINE intv dot_pairs(const intv a, const intv b)
{
#if AVX2 && VEC == 8
    return __builtin_ia32_pmaddwd256(as_short16(a), as_short16(b));
#elif AVX2 && defined(__AVX512BW__)
    typedef short short32 __attribute__((vector_size(64)));
    return __builtin_ia32_pmaddwd512(__builtin_astype(a, short32), __builtin_astype(b, short32));
#elif NATIVE_CPU && defined(__SSE2__) && VEC == 4
    return __builtin_ia32_pmaddwd128(as_short8(a), as_short8(b));
#else
    return (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16);
#endif
}

// Makes the compiler finish computing a register here. Otherwise it sinks a tile's arithmetic past all
// the border checks, or regroups integer sums across an unrolled loop, and spills registers either way.
#if AVX2 && VEC == 8
#define SETTLE(v) __asm__ volatile("" : "+x"(v))
#elif AVX2 && defined(__AVX512F__)
#define SETTLE(v) __asm__ volatile("" : "+v"(v))
#elif NATIVE_CPU && defined(__aarch64__) && VEC == 4
#define SETTLE(v) __asm__ volatile("" : "+w"(v))
#else
#define SETTLE(v) (void)0
#endif

// Unrolls a loop whose length is not a constant, where that is known to pay.
#if NATIVE_CPU
#define UNROLLED_BY_4 _Pragma("unroll 4")
#else
#define UNROLLED_BY_4
#endif

// Stores an output. With STREAM, for outputs too large to stay in the cache, it bypasses the cache, which
// saves reading each line before it is overwritten. A work-item that streams ends with END_STREAM.
#ifndef STREAM
#define STREAM 0
#endif
#if NATIVE_CPU && defined(__x86_64__) && STREAM
#define EMIT_N(type, n, p, v)                                                          \
    do {                                                                               \
        __global JOIN(type, n) *const to = (__global JOIN(type, n) *)(p);              \
        if ((size_t)(p) % sizeof(*to) == 0) __builtin_nontemporal_store(v, to);        \
        else STORE_N(__global, type, n, p, v);                                         \
    } while (0)
#define END_STREAM() __builtin_ia32_sfence()
#else
#define EMIT_N(type, n, p, v) STORE_N(__global, type, n, p, v)
#define END_STREAM() (void)0
#endif
#define EMIT(type, p, v) EMIT_N(type, VEC, p, v)
