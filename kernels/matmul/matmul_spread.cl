// Writes a transposed or broadcast operand out as dense row-major matrices. A work-item copies one element.
//
// Defines: those of element.h.
#include "common/element.h"
#include "matmul/matrices.h"

KERNEL void matmul_spread(
    const __global element *restrict src, const __global int *restrict starts, __global element *restrict dst,
    const int count, const FastDiv columns, const FastDiv rows, const Matrix in)
{
    if (get_global_id(0) >= (size_t)count) return;
    uint position = get_global_id(0);
    const int column = divmod(&position, columns), row = divmod(&position, rows);
    dst[get_global_id(0)] = src[offset_in(in, starts, position, row, column)];
}
