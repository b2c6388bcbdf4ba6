// Brings a matrix product's operands into the form that the kernels of phases.h read, without the host.
//
// PAIRS  1 if a packed number is two 16-bit integers
#include "matmul/matrices.h"
#include "conv/phases.h"

// Writes an operand out as dense matrices. A work-item copies one element.
KERNEL void matmul_spread(
    const __global element *restrict src, const __global int *restrict starts, __global element *restrict dst,
    const int count, const FastDiv columns, const FastDiv rows, const Matrix in)
{
    if (get_global_id(0) >= (size_t)count) return;
    uint position = get_global_id(0);
    const int column = divmod(&position, columns), row = divmod(&position, rows);
    dst[get_global_id(0)] = src[offset_in(in, starts, position, row, column)];
}

INLINE number weight_at(
    const __global element *src, const int k, const int rows, const Matrix in, const float alpha, const int zero)
{
#if QUANTIZED
    return k < rows ? src[k * in.row] - zero : 0;
#else
    return k < rows ? alpha * widen(src[k * in.row]) : 0;
#endif
}

// Packs the right operand into panels, whose lanes hold the `columns` listed. A work-item packs `run` lanes of a line.
KERNEL void matmul_pack(
    const __global element *restrict src, const __global int *restrict starts, const __global int *restrict columns,
    __global number *restrict dst, const int count, const int run, const FastDiv runs, const FastDiv depth,
    const FastDiv panels, const int rows, const Matrix in, const float alpha, const int zero)
{
    if (get_global_id(0) >= (size_t)count) return;
    uint position = get_global_id(0);
    const int part = divmod(&position, runs), k = divmod(&position, depth), panel = divmod(&position, panels);
    src += offset_in(in, starts, position, 0, 0);
    columns += (panel * runs.size + part) * run;
    dst += get_global_id(0) * run;
    for (int lane = 0; lane < run; lane++) {
        const __global element *column = src + columns[lane] * in.column;
#if PAIRS
        const int even = weight_at(column, 2 * k, rows, in, alpha, zero);
        dst[lane] = (even & 0xffff) | weight_at(column, 2 * k + 1, rows, in, alpha, zero) << 16;
#else
        dst[lane] = weight_at(column, k, rows, in, alpha, zero);
#endif
    }
}
