"""Sharpens a photo and doubles its size with `aclpy.nn`.

Usage: python photo.py [PHOTO], where PHOTO has 8 bits a channel
"""

import sys
from importlib import resources

import numpy as np
from PIL import Image, ImageOps

import aclpy as acl

path = sys.argv[1] if len(sys.argv) > 1 else resources.files("aclpy.cli") / "astronaut.png"
photo = np.asarray(ImageOps.exif_transpose(Image.open(path)).convert("RGB"), np.float32)

sharpen = np.tile(np.float32([[0, -1, 0], [-1, 5, -1], [0, -1, 0]]), (3, 1, 1, 1))
ramp = np.float32([0.25, 0.75, 0.75, 0.25])
bilinear = np.tile(np.outer(ramp, ramp), (3, 1, 1, 1))

# A CLTensor in gives a CLTensor out, so the sharpened image stays on the device.
x = acl.CLTensor.from_numpy(photo, data_layout=acl.DataLayout.NHWC)
x = acl.nn.depthwise_conv2d(x, sharpen, padding=1)
x = acl.nn.conv_transpose2d(x, bilinear, stride=2, padding=1, groups=3)

result = Image.fromarray(x.numpy().clip(0, 255).round().astype(np.uint8))
result.save("doubled.png")
print(f"Wrote doubled.png, {result.width}x{result.height}")
