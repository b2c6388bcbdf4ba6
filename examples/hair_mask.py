"""Finds the hair in a photo and dyes it, with MediaPipe's hair_segmentation.tflite.

Usage: python hair_mask.py MODEL PHOTO [OUTPUT], where PHOTO has 8 bits a channel
"""

import sys

import numpy as np
from PIL import Image, ImageOps

import aclpy as acl

if len(sys.argv) not in (3, 4):
    sys.exit(__doc__)
model = acl.load(sys.argv[1])
photo = ImageOps.exif_transpose(Image.open(sys.argv[2])).convert("RGB")
output = sys.argv[3] if len(sys.argv) == 4 else "hair.png"

# In a video, the fourth channel would be the mask of the frame before.
_, height, width, _ = model.inputs[0].shape
pixels = np.zeros((1, height, width, 4), np.float32)
pixels[..., :3] = np.asarray(photo.resize((width, height), Image.Resampling.BILINEAR)) / 255
(scores,) = model.run(pixels).values()
hair = 0.5 + 0.5 * np.tanh((scores[0, :, :, 1] - scores[0, :, :, 0]) / 2)  # The softmax of two classes.

mask = Image.fromarray(np.rint(hair * 255).astype(np.uint8)).resize(photo.size, Image.Resampling.BILINEAR)
dyed = ImageOps.colorize(photo.convert("L"), "black", "white", mid="blueviolet")
Image.composite(dyed, photo, mask).save(output)
print(f"Wrote {output}: {(hair > 0.5).mean():.2%} of the photo is hair")
