"""Enlarges a photo, with an ESPCN model in ONNX that takes luma as (1, 1, H, W) in [0, 1].

Usage: python super_resolution.py MODEL PHOTO [OUTPUT], where PHOTO has 8 bits a channel
"""

import sys

import numpy as np
from PIL import Image, ImageOps

import aclpy as acl

if len(sys.argv) not in (3, 4):
    sys.exit(__doc__)
model = acl.load(sys.argv[1])
photo = ImageOps.exif_transpose(Image.open(sys.argv[2])).convert("RGB")
output = sys.argv[3] if len(sys.argv) == 4 else "enlarged.png"

height, width = model.inputs[0].shape[2:]
if isinstance(height, int) and isinstance(width, int):  # The model takes one size only.
    photo = ImageOps.fit(photo, (width, height))
luma, *chroma = photo.convert("YCbCr").split()
(result,) = model.run(np.asarray(luma, np.float32)[None, None] / 255).values()

# The eye finds detail in brightness, so bicubic colour is enough.
luma = Image.fromarray(np.rint(result[0, 0].clip(0, 1) * 255).astype(np.uint8))
chroma = [plane.resize(luma.size, Image.Resampling.BICUBIC) for plane in chroma]
Image.merge("YCbCr", [luma, *chroma]).convert("RGB").save(output)
print(f"Wrote {output}, {luma.width}x{luma.height}")
