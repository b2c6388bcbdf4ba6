"""Reading photos, and laying out the demo's labelled stages."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from aclpy.errors import FileError
from aclpy.info import Array

_LONGEST_SIDE = 1024
_PANEL, _MARGIN, _CAPTION, _COLUMNS = 512, 16, 46, 3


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


def write_sheet(path: Path, panels: Sequence[tuple[str, str, Array]]) -> None:
    """Saves (title, caption, image) panels as one PNG. Images are as `read_photo` gives them."""
    from PIL import ImageDraw, ImageFont  # `aclpy run` starts sooner without them.

    pictures = [_fitted(image) for _, _, image in panels]
    width, height = _PANEL + _MARGIN, max(picture.height for picture in pictures) + _CAPTION + _MARGIN
    rows = -(-len(panels) // _COLUMNS)
    sheet = Image.new("RGB", (_COLUMNS * width + _MARGIN, rows * height + _MARGIN), "white")
    draw = ImageDraw.Draw(sheet)
    for index, ((title, caption, _), picture) in enumerate(zip(panels, pictures, strict=True)):
        left, top = _MARGIN + index % _COLUMNS * width, _MARGIN + index // _COLUMNS * height
        draw.text((left, top), title, "black", ImageFont.load_default(17))
        draw.text((left, top + 23), caption, "dimgray", ImageFont.load_default(13))
        sheet.paste(picture, (left, top + _CAPTION))
    try:
        sheet.save(path, "PNG")
    except OSError as error:
        raise FileError(f"{path} cannot be written: {error}") from error


def _fitted(image: Array) -> Image.Image:
    picture = Image.fromarray(np.rint(np.clip(np.nan_to_num(image[0]), 0, 1) * 255).astype(np.uint8))
    zoom = _PANEL / max(picture.size)
    size = max(round(picture.width * zoom), 1), max(round(picture.height * zoom), 1)
    return picture.resize(size, Image.Resampling.NEAREST if zoom >= 1 else Image.Resampling.LANCZOS)
