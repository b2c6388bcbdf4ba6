// What every kernel starts from: inlining, the grid, and the structs that the host passes by value.
#pragma once

// PoCL compiles straight for the CPU. Intel's CPU runtime and Mesa go through SPIR.
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define NATIVE_CPU 1
#else
#define NATIVE_CPU 0
#endif

#if defined(__NV_CL_C_VERSION) || defined(__NVPTX__)
#define INLINE_PTX 1
#else
#define INLINE_PTX 0
#endif

// PoCL calls built-ins such as vload8 out of line unless the caller is flattened, which costs a factor of eight.
// So every kernel is declared KERNEL, and every helper INLINE. Under Mesa the attributes put arrays into memory, and
// without them AMD's compiler does so with a helper's structs.
#if NATIVE_CPU || defined(__AMDGCN__)
#define KERNEL __kernel __attribute__((flatten))
#define INLINE static __attribute__((always_inline, flatten, unused))
#else
#define KERNEL __kernel
#define INLINE static inline __attribute__((unused))
#endif
#ifdef IN_MEGAKERNEL
#undef KERNEL
#if SERIAL  // Its work-items are long, and inlining it would have the compiler optimize it once more.
#define KERNEL static __attribute__((noinline, flatten))
#else
#define KERNEL INLINE
#endif
#endif

// If a branch directly follows a barrier, PoCL 3.1 sends all work-items the first one's way. A store keeps them apart.
#if NATIVE_CPU
#define barrier(fence) do { barrier(fence); volatile int apart __attribute__((unused)) = 0; } while (0)
#endif

#define UNROLLED _Pragma("unroll")
#if NATIVE_CPU
// These loops are vectorized by hand. A second go at them only lengthens the build.
#define ROLLED _Pragma("clang loop unroll(disable) vectorize(disable) interleave(disable)")
#else
#define ROLLED _Pragma("unroll 1")
#endif

// JOIN expands both sides first. PoCL renames built-ins by macros, so their names must go through PASTE.
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define CEIL_DIV(a, b) (((a) + (b) - 1) / (b))

// The images on both sides of a sliding window, and the window.
typedef struct {
    int batch;
    int in_c, in_h, in_w;
    int out_c, out_h, out_w;
    int kernel_h, kernel_w;
    int stride_h, stride_w;
    int dilation_h, dilation_w;
    int pad_top, pad_left;
    int in_d, out_d, kernel_d, stride_d, dilation_d, pad_front;  // a volume's depth; an image has one slice
} Geometry;

// Elements from one position to the next along each axis.
typedef struct {
    int n, c, y, x, z;
} Strides;

// A size, with the constants that divide by it in one multiplication.
typedef struct {
    int size;
    uint magic, shift;
} FastDiv;

// Splits the fastest coordinate off a flat position, which is below 2^31.
INLINE int divmod(uint *position, const FastDiv extent)
{
#if NATIVE_CPU  // PoCL puts mul_hi together from four narrow products.
    const uint high = (ulong)*position * extent.magic >> 32;
#else
    const uint high = mul_hi(*position, extent.magic);
#endif
    const uint rest = (high + *position) >> extent.shift;
    const int coordinate = *position - rest * extent.size;
    *position = rest;
    return coordinate;
}

INLINE bool inside(const int position, const int size)
{
    return (uint)position < (uint)size;
}

// An element's coordinates.
typedef struct {
    int n, c, y, x;
} Place;

// The element at a flat offset of a dense tensor, in either layout.
INLINE Place place_of(const int offset, const Strides strides, const int c, const int h, const int w)
{
    const Place place = {
        offset / strides.n, offset / strides.c % c, offset / strides.y % h, offset / strides.x % w};
    return place;
}

// In a volume, its slice. That adds z * strides.z to `offset_of`.
INLINE int slice_of(const int offset, const Strides strides, const int d)
{
    return d > 1 ? offset / strides.z % d : 0;
}

INLINE int offset_of(const Strides strides, const int n, const int c, const int y, const int x)
{
    return n * strides.n + c * strides.c + y * strides.y + x * strides.x;
}
