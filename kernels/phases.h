// Deconvolution as one matrix product for each phase of the stride, with no zeros stuffed in.
//
// The output is cut into cells of stride_h x stride_w pixels. The pixels at one place in their cells
// form a phase: they all meet the same few taps, at the same offsets from their cell. So a phase is
// the product of (cells) x (taps * input channels) and (taps * input channels) x (output channels).
//
// Weights are packed as [group][panel of output channels][tap, by phase][depth][channel in the panel].
#pragma once
#include "epilogue.h"

typedef struct {
    int y, x;  // the place in a cell
    int first_tap, end_tap;
} Phase;

// The input pixel that a tap reads, from the cell's own row and column.
typedef struct {
    int y, x;
} Tap;

typedef struct {
    int group_in, group_out;  // channels in a group
    int depth;                // packed weights for each tap and output channel
    int taps, panels;
} Product;

// Sums are floats, or exact integers when quantized.
#if QUANTIZED
#define NUMBER int
#define finish_sum finish_integer
#else
#define NUMBER float
#define finish_sum finish
#endif
typedef NUMBER number;
typedef VECTOR(NUMBER) numberv;
