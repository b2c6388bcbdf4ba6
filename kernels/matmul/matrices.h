// An operand of a batch of matrix products, which may be transposed or broadcast.
#pragma once
#include "common/prelude.h"

typedef struct {
    int table;        // its first entry in `starts`, which holds the offset of each product's matrix
    int row, column;  // strides
} Matrix;

INLINE int offset_in(const Matrix m, const __global int *starts, const int matrix, const int row, const int column)
{
    return starts[m.table + matrix] + row * m.row + column * m.column;
}
