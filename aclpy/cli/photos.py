"""Reading image files of any mode."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from aclpy.errors import FileError
from aclpy.info import Array

_LONGEST_SIDE = 1024


def open_upright(path: Path) -> Image.Image:
    """An image of any mode as 8-bit RGBA, turned as its EXIF data says."""
    try:
        with Image.open(path) as file:
            photo = ImageOps.exif_transpose(file) or file
            if photo.mode[0] in "IF":  # Pillow would clip these to 8 bits.
                photo = Image.fromarray(_in_8_bits(np.asarray(photo)))
            return photo.convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise FileError(f"{path} cannot be read as an image: {error}") from error


def _in_8_bits(pixels: Array) -> Array:
    """White is 1 among floats, and 65535 among integers."""
    white = 1 if pixels.dtype.kind == "f" else 0xFFFF
    if not 0 <= pixels.min() <= pixels.max() <= white:
        raise ValueError(f"its pixels span {pixels.min():g} to {pixels.max():g}, but must lie in 0 to {white}")
    return np.asarray(np.rint(pixels * 255) if white == 1 else pixels >> 8).astype(np.uint8)


def on_white(photo: Image.Image) -> Image.Image:
    """RGBA as RGB."""
    return Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo).convert("RGB")


def read_photo(path: Path) -> Array:
    """Upright RGB in [0, 1] as (1, H, W, 3), on white where it is transparent, and shrunk if it is large."""
    photo = open_upright(path)
    photo.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    return np.asarray(np.asarray(on_white(photo), np.float32)[None] / 255)
