"""The demo's labelled stages, laid out as one picture."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from aclpy.core.info import Array
from aclpy.core.sizes import ceil_div
from aclpy.errors import FileError

_PANEL, _MARGIN, _CAPTION, _COLUMNS = 512, 16, 46, 3


def write_sheet(path: Path, panels: Sequence[tuple[str, str, Array]]) -> None:
    """Saves (title, caption, image) panels as one PNG. Each image is RGB in [0, 1], as (1, H, W, 3)."""
    pictures = [_fitted(image) for _, _, image in panels]
    width, height = _PANEL + _MARGIN, max(picture.height for picture in pictures) + _CAPTION + _MARGIN
    rows = ceil_div(len(panels), _COLUMNS)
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
