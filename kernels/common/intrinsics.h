// Vendor instructions, each beside its portable twin.
//
// Inline assembly is for SERIAL plans alone: PoCL 6 aborts on it in a group of several work-items.
// A SERIAL plan that has such groups defines GROUPED.
#pragma once
#include "common/vector.h"

#if NATIVE_CPU && defined(__AVX2__) && defined(__F16C__)
#define AVX2 1
#else
#define AVX2 0
#endif

typedef VECTOR(ushort) halfv_bits;
#include "vendor/half_conversions.h"

// If LLVM sees that floats were halves, it compares the halves instead, one lane at a time.
#if SERIAL && !defined(GROUPED)
#define HIDE_ORIGIN(floats) __asm__("" : "+v"(floats))
#else
#define HIDE_ORIGIN(floats) (void)0
#endif

#if AVX2 && defined(__AVX512F__) && VEC == 16
INLINE floatv float_from_half(halfv_bits bits)
{
    floatv value = __builtin_ia32_vcvtph2ps512_mask(as_short16(bits), (floatv)0, 0xffff, 4);
    HIDE_ORIGIN(value);
    return value;
}

INLINE halfv_bits half_from_float(floatv value)
{
    return as_ushort16(__builtin_ia32_vcvtps2ph512_mask(value, 0, (short16)0, 0xffff));  // to nearest even
}
#elif AVX2
// The conversions take eight lanes: a wider vector goes in parts, and a narrower one is repeated.
enum { PART = VEC < 8 ? VEC : 8 };

INLINE floatv float_from_half(halfv_bits bits)
{
    floatv value;
    UNROLLED for (int first = 0; first < VEC; first += PART) {
        short8 part;
        UNROLLED for (int i = 0; i < 8; i++) LANE(short, part, i) = LANE(short, bits, first + i % PART);
        float8 floats = __builtin_ia32_vcvtph2ps256(part);
        HIDE_ORIGIN(floats);
        UNROLLED for (int i = 0; i < PART; i++) LANE(float, value, first + i) = LANE(float, floats, i);
    }
    return value;
}

INLINE halfv_bits half_from_float(floatv value)
{
    halfv_bits bits;
    UNROLLED for (int first = 0; first < VEC; first += PART) {
        float8 part;
        UNROLLED for (int i = 0; i < 8; i++) LANE(float, part, i) = LANE(float, value, first + i % PART);
        short8 halves = __builtin_ia32_vcvtps2ph256(part, 0);  // to nearest even
        UNROLLED for (int i = 0; i < PART; i++) LANE(short, bits, first + i) = LANE(short, halves, i);
    }
    return bits;
}
#elif !CONVERTS_HALVES
#define vload_half1 vload_half
#define vstore_half1_rte vstore_half_rte
#define LOAD_HALVES(n) PASTE(vload_half, n)
#define STORE_HALVES_(n) vstore_half##n##_rte
#define STORE_HALVES(n) STORE_HALVES_(n)

INLINE floatv float_from_half(halfv_bits bits)
{
    return LOAD_HALVES(VEC)(0, (const half *)&bits);
}

INLINE halfv_bits half_from_float(floatv value)
{
    halfv_bits bits;
    STORE_HALVES(VEC)(value, 0, (half *)&bits);
    return bits;
}
#endif

// Each lane of a and b holds two 16-bit integers. Gives the sum of their two products.
INLINE intv dot_pairs(const intv a, const intv b)
{
#if AVX2 && VEC == 8
    return __builtin_ia32_pmaddwd256(as_short16(a), as_short16(b));
#elif AVX2 && defined(__AVX512BW__) && VEC == 16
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
#if !SERIAL
#define REGISTER_BARRIER(v) (void)0
#elif AVX2 && VEC == 8
#define REGISTER_BARRIER(v) __asm__ volatile("" : "+x"(v))
#elif AVX2 && defined(__AVX512F__) && VEC == 16
#define REGISTER_BARRIER(v) __asm__ volatile("" : "+v"(v))
#elif NATIVE_CPU && defined(__aarch64__) && VEC == 4
#define REGISTER_BARRIER(v) __asm__ volatile("" : "+w"(v))
#else
#define REGISTER_BARRIER(v) (void)0
#endif

// Unrolls a loop whose length is not a constant, where that is known to pay.
#if NATIVE_CPU
#define UNROLLED_BY_4 _Pragma("unroll 4")
#else
#define UNROLLED_BY_4
#endif

// Asks for a cache line that a CPU would not foresee. The address may lie outside any buffer.
#if NATIVE_CPU
#define PREFETCH(p) __builtin_prefetch((const void *)(size_t)(p))
#define PREFETCH_FAR(p) __builtin_prefetch((const void *)(size_t)(p), 0, 2)  // into the second cache
#define PREFETCH_TO_WRITE(p) __builtin_prefetch((const void *)(size_t)(p), 1)
#else
#define PREFETCH(p) (void)0
#define PREFETCH_FAR(p) (void)0
#define PREFETCH_TO_WRITE(p) (void)0
#endif

// Stores an output. With STREAM, for outputs too large to stay in the cache, it bypasses the cache, which
// saves reading each line before it is overwritten. A work-item that streams ends with END_STREAM.
#ifndef STREAM
#define STREAM 0
#endif
#if NATIVE_CPU && defined(__x86_64__) && STREAM
#define EMIT_N(type, n, p, v)                                                     \
    do {                                                                          \
        __global JOIN(type, n) *const to_ = (__global JOIN(type, n) *)(p);        \
        if ((size_t)to_ % sizeof(*to_) == 0) __builtin_nontemporal_store(v, to_); \
        else STORE_N(__global, type, n, p, v);                                    \
    } while (0)
#define END_STREAM() __builtin_ia32_sfence()
#else
#define EMIT_N(type, n, p, v) STORE_N(__global, type, n, p, v)
#define END_STREAM() (void)0
#endif
#define EMIT(type, p, v) EMIT_N(type, VEC, p, v)
