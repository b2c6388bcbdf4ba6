// Convolution and deconvolution as matrix products, with nothing unfolded and no zeros stuffed in.
//
// The output is cut into cells. The pixels at one place in their cells form a phase: they all meet
// the same taps, at the same offsets from their cell. So a phase is the product of
// (cells) x (taps * input channels) and (taps * input channels) x (output channels).
// A deconvolution's cell is a period of its stride. A convolution's is one pixel, and it has one phase.
//
// With SUBPIXEL, a phase is a run of neighbouring columns whose taps read the same inputs, and a panel's lanes
// are those columns of one output channel, or of all in dense NHWC. That fills them when channels are few.
//
// Weights are packed as [group][panel of output channels][tap, by phase][depth][channel in the panel].
#pragma once
#include "common/epilogue.h"

typedef struct {
    int y, x, width;  // the place in a cell
    int first_tap, end_tap;
} Phase;

// The input pixel that a tap reads, from the cell's own.
typedef struct {
    int y, x;
} Tap;

typedef struct {
    int group_in, group_out;  // channels in a group
    int depth;                // packed weights for each tap and output channel
    int taps, panels, phases;
    int cell_h, cell_w;       // output pixels in a cell
    int step_h, step_w;       // input pixels from one cell to the next
    int in_group, out_group;  // elements from one group to the next
    int lead;                 // columns of the first cell that lie before the output
    int pixel_lanes;          // a panel's lanes for each sub-pixel
} Product;

// The lanes of a panel of sub-pixels that fall on the output, and the elements from one to the next.
typedef struct {
    int first, end, step;
} Lanes;

// `x` is the output column of the phase's first sub-pixel.
INLINE Lanes lanes_from(const int x, const Phase phase, const Geometry g, const Strides out, const Product p)
{
    const int step = out.x == p.pixel_lanes ? 1 : out.x;
    const Lanes lanes = {max(-x, 0) * p.pixel_lanes, min(phase.width, g.out_w - x) * p.pixel_lanes, step};
    return lanes;
}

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
