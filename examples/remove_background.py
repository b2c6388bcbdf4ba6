"""Cuts a person out of a photo, with MediaPipe's selfie_segmentation.tflite.

Usage: python remove_background.py MODEL PHOTO [OUTPUT], where PHOTO has 8 bits a channel
"""

import sys

import numpy as np
from PIL import Image, ImageOps

import aclpy as acl

if len(sys.argv) not in (3, 4):
    sys.exit(__doc__)
model = acl.load(sys.argv[1])
photo = ImageOps.exif_transpose(Image.open(sys.argv[2])).convert("RGB")
output = sys.argv[3] if len(sys.argv) == 4 else "cutout.png"

_, height, width, _ = model.inputs[0].shape
pixels = np.asarray(photo.resize((width, height), Image.Resampling.BILINEAR), np.float32) / 255
(person,) = model.run(pixels[None]).values()

alpha = Image.fromarray(np.rint(person[0, :, :, 0] * 255).astype(np.uint8))
photo.putalpha(alpha.resize(photo.size, Image.Resampling.BILINEAR))
photo.save(output)
print(f"Wrote {output}: {(person > 0.5).mean():.1%} of the photo is a person")
