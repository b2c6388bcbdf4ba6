"""From image and `.npy` files to what a model's inputs take."""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Sequence
from pathlib import Path
from tokenize import TokenError

import numpy as np
from PIL import Image

from aclpy.cli import options
from aclpy.cli.photos import on_white, open_upright
from aclpy.cli.shapes import ImageShape, assign
from aclpy.errors import ArgumentError, FileError
from aclpy.graph.definition import Port
from aclpy.info import Array
from aclpy.quantization import saturate

_DEFAULT_CHANNELS = {None: "rgb", 1: "l", 3: "rgb", 4: "rgb0"}
_IMAGE_OPTIONS = ("size", "mean", "scale", "channels")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", metavar="INPUT", nargs="+", help="an image or .npy file for each input, in order or as NAME=FILE"
    )
    options.add_sizes(parser, shapes=False)
    parser.add_argument(
        "--mean", type=options.numbers, help="taken from pixels of 0 to 255; one, or one a channel (default: 0)"
    )
    parser.add_argument(
        "--scale",
        type=options.numbers,
        help="multiplies what is left (default: 1/255; but with neither option, an 8-bit input gets the pixels)",
    )
    parser.add_argument(
        "--channels",
        type=_letters,
        help="a letter for each: r, g, b, a (alpha), l (grey) or 0 (zeros) (default: l, rgb or rgb0)",
    )


def files_for(ports: Sequence[Port], words: Sequence[str]) -> dict[str, Path]:
    def split(word: str) -> tuple[str | None, Path]:
        names = [] if os.path.exists(word) else [port.name for port in ports if word.startswith(f"{port.name}=")]
        name = max(names, key=len, default=None)
        return name, Path(word if name is None else word[len(name) + 1 :])

    files = assign(ports, map(split, words))
    if missing := [port.name for port in ports if port.name not in files]:
        raise ArgumentError(f"no file is given for the inputs {missing}")
    return files


def read(ports: Sequence[Port], files: dict[str, Path], arguments: argparse.Namespace) -> tuple[dict[str, Array], str]:
    """The inputs by name, and the layout of the images among them: empty if there are none."""
    feeds, layout = {}, ""
    for port in ports:
        if (array := _array(files[port.name])) is not None:
            is_real = port.data_type.is_quantized and array.dtype.kind == "f"
            feeds[port.name] = port.quantization_info.quantize(array, port.dtype) if is_real else array
        else:
            picture = open_upright(files[port.name])
            image = ImageShape.of(port, arguments.layout)
            feeds[port.name], layout = _feed(picture, port, image, arguments), image.layout
    if not layout and (idle := [name for name in _IMAGE_OPTIONS if getattr(arguments, name)]):
        raise ArgumentError(f"--{idle[0]} applies to images, but every input is a .npy file")
    return feeds, layout


def _array(path: Path) -> Array | None:
    """None if the file is of another kind."""
    try:
        with path.open("rb") as file:
            if file.read(len(np.lib.format.MAGIC_PREFIX)) != np.lib.format.MAGIC_PREFIX and path.suffix != ".npy":
                return None
            file.seek(0)
            return np.lib.format.read_array(file, allow_pickle=False)
    except (OSError, ValueError, SyntaxError, TypeError, OverflowError, TokenError) as error:
        raise FileError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}") from None


def _feed(picture: Image.Image, port: Port, image: ImageShape, arguments: argparse.Namespace) -> Array:
    letters = arguments.channels or _DEFAULT_CHANNELS.get(image.channels, "")
    if image.channels not in (None, len(letters)):
        raise ArgumentError(f"input {port.name!r} has {image.channels} channels; --channels needs a letter for each")
    size = image.size_for(arguments.size, picture.size)
    colours = picture.convert("RGB") if "a" in letters else on_white(picture)
    planes = dict(zip("rgba", (*colours.split(), picture.getchannel("A")), strict=True), l=colours.convert("L"))
    resized = [planes[letter.replace("0", "l")].resize(size, Image.Resampling.BILINEAR) for letter in letters]
    values = _stored(np.dstack([np.asarray(plane) for plane in resized]), port, letters, arguments)
    ordered = values.transpose(2, 0, 1) if image.layout == "NCHW" else values
    return np.broadcast_to(ordered, image.shape(len(letters), *size))


def _stored(pixels: Array, port: Port, letters: str, arguments: argparse.Namespace) -> Array:
    is_live = np.array([letter != "0" for letter in letters])
    if port.dtype.itemsize == 1 and not (arguments.mean or arguments.scale):
        levels = pixels.astype(np.int16) + np.iinfo(port.dtype).min
        return np.where(is_live, levels, port.offset or 0).astype(port.dtype)
    is_real = port.data_type.is_float or port.data_type.is_quantized
    mean = _per_channel("mean", arguments.mean or (0,), is_live)
    scale = _per_channel("scale", arguments.scale or (1 / 255 if is_real else 1,), is_live)
    values: Array = (pixels - mean) * scale
    if port.data_type.is_quantized:
        return port.quantization_info.quantize(values, port.dtype)
    return values.astype(port.dtype) if is_real else saturate(values, 0, port.dtype)


def _per_channel(option: str, numbers: Sequence[float], is_live: Array) -> Array:
    if len(numbers) not in (1, is_live.sum()):
        raise ArgumentError(f"--{option} has {len(numbers)} numbers, but needs one, or {is_live.sum()}: one a channel")
    values = np.zeros(is_live.size, np.float32)
    values[is_live] = numbers
    return values


def _letters(text: str) -> str:
    if not re.fullmatch("[rgbal0]+", text.lower()):
        raise argparse.ArgumentTypeError(f"it is {text!r}, but must be letters of 'rgbal0', such as bgr")
    return text.lower()
