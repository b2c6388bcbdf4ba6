// Convolution and deconvolution as matrix products, with nothing unfolded and no zeros stuffed in.
//
// The output is cut into cells. The pixels at one place in their cells form a phase: they all meet
// the same taps, at the same offsets from their cell. So a phase is the product of
// (cells) x (taps * input channels) and (taps * input channels) x (output channels).
// A deconvolution's cell is a period of its stride. A convolution's is one pixel, and it has one phase.
//
// Weights are packed as [group][panel of output channels][tap, by phase][depth][channel in the panel].
#pragma once
#include "epilogue.h"

typedef struct {
    int y, x;  // the place in a cell
    int first_tap, end_tap;
} Phase;

// The input pixel that a tap reads, from the cell's own.
typedef struct {
    int y, x;
} Tap;

typedef struct {
    int group_in, group_out;  // channels in a group
    int depth;                // packed weights for each tap and output channel
    int taps, panels;
    int cell_h, cell_w;       // output pixels in a cell
    int step_h, step_w;       // input pixels from one cell to the next
    int in_group, out_group;  // elements from one group to the next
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
