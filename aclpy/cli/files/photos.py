"""Reading image files of any mode."""

from __future__ import annotations

import struct
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from aclpy.core.info import Array
from aclpy.errors import FileError

_LONGEST_SIDE = 1024


def open_upright(path: Path) -> Image.Image:
    """An image of any mode as 8-bit RGBA, turned as its EXIF data says."""
    try:
        with Image.open(path) as file:
            photo = ImageOps.exif_transpose(file) or file
            if photo.mode[0] in "IF":  # Pillow would clip these to 8 bits.
                photo = Image.fromarray(_in_8_bits(np.asarray(photo)))
            photo = photo.convert("RGBA")
            if file.format == "PNG" and file.mode != "P" and "transparency" in file.info:
                alpha = Image.fromarray(_differs_from_key(file, Path(path).read_bytes()))
                alpha.info = file.info  # It has the EXIF data.
                photo.putalpha(ImageOps.exif_transpose(alpha) or alpha)
            return photo
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise FileError(f"{path} cannot be read as an image: {error}") from error


def _differs_from_key(image: Image.Image, png: bytes) -> Array:
    """Where a grey or RGB PNG lacks its transparent colour. Pillow compares them rightly only at 8 bits a sample."""
    chunks, start = defaultdict[bytes, list[bytes]](list), 8
    while start + 8 <= len(png):
        length, kind = struct.unpack_from(">I4s", png, start)
        chunks[kind].append(png[start + 8 : start + 8 + length])
        start += length + 12
    depth, is_interlaced = chunks[b"IHDR"][0][8], chunks[b"IHDR"][0][12]
    samples, white = np.atleast_3d(np.asarray(image)).astype(np.uint16), (1 << depth) - 1
    if depth == 16 and image.mode == "RGB":  # Pillow keeps the high bytes. As little-endian, it gives the low ones.
        low = Image.frombytes("RGB", image.size, b"".join(chunks[b"IDAT"]), "zip", "RGB;16L", is_interlaced)
        samples = samples << 8 | np.asarray(low)
    elif image.mode == "L":
        samples //= 255 // white
    key = np.frombuffer(chunks[b"tRNS"][0], ">u2", samples.shape[2]) & white
    return np.asarray((samples != key).any(axis=2))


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
