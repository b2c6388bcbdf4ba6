"""The operators under the names, arguments, weight order and index rule of `torch.nn.functional`.

NumPy arrays in give arrays out, and `CLTensor`s in give `CLTensor`s that stay on the device.
`layout="NHWC"` changes the order of the activations' axes, never the weights'; a `CLTensor` brings its own.
`output_quantization` gives a quantized result another quantization than the input's.
"""

from aclpy.nn.functions import (
    avg_pool2d,
    conv_transpose2d,
    depth_to_space,
    depthwise_conv2d,
    lp_pool2d,
    max_pool2d,
    max_unpool2d,
    pixel_shuffle,
    pixel_unshuffle,
    space_to_depth,
)

__all__ = [
    "avg_pool2d",
    "conv_transpose2d",
    "depth_to_space",
    "depthwise_conv2d",
    "lp_pool2d",
    "max_pool2d",
    "max_unpool2d",
    "pixel_shuffle",
    "pixel_unshuffle",
    "space_to_depth",
]
