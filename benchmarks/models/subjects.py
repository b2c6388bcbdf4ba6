"""The models that are measured, each with an input."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from aclpy.graph.definition import Port
from aclpy.importers import read
from aclpy.info import Array

ROOT = Path(__file__).parents[2]
_EXPORTED = ("resnet18.onnx", "unet.onnx")
_OWN_RUNTIMES = {".onnx": "onnxruntime", ".tflite": "litert"}
_SIZES = {"ch_PP-OCRv4_det_infer": (640, 640), "ch_ppocr_mobile_v2.0_cls_infer": (48, 192)}
"""Of the models that take any size. Others get 224x224."""


@dataclass(frozen=True)
class Subject:
    """A model with one image as its input."""

    path: Path
    path_for_others: Path
    image: Array
    is_quantized: bool

    @classmethod
    def of(cls, path: Path, scratch: Path) -> Subject:
        """Makes in `scratch` what is missing: an exported model, or a copy that other runtimes accept."""
        if not path.exists():
            path = scratch / path.name
            subprocess.run([sys.executable, "-m", "benchmarks.models.exported", path], cwd=ROOT, check=True)
        (port,) = read(path).inputs
        readable = _with_plain_biases(path, scratch) if path.suffix == ".tflite" else path
        return cls(path, readable, _photo(port, _SIZES.get(path.stem, (224, 224))), port.data_type.is_quantized)

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def own_runtime(self) -> str:
        return _OWN_RUNTIMES[self.path.suffix]


def find(pattern: re.Pattern[str] | str) -> list[Path]:
    """The models whose names match: those in the folder, then those that are yet to be exported."""
    folder = Path(os.environ.get("ACLPY_TEST_MODELS") or os.devnull).absolute()
    if not folder.is_dir():
        sys.exit("Set ACLPY_TEST_MODELS to the folder of trained models.")
    files = sorted(path for path in folder.iterdir() if path.suffix in _OWN_RUNTIMES)
    paths = list(dict.fromkeys([*files, *(folder / name for name in _EXPORTED)]))
    chosen = [path for path in paths if re.search(pattern, path.stem)]
    if not chosen:
        wanted = getattr(pattern, "pattern", pattern)
        sys.exit("\n  ".join([f"{wanted!r} matches none of:", *(path.stem for path in paths)]))
    return chosen


def _photo(port: Port, free_size: tuple[int, int]) -> Array:
    """A photo in the port's layout and type. Floats get noise, since near-ties send unpooled values elsewhere."""
    _, *sizes = port.shape
    is_planar = sizes[0] in (1, 3, 4)
    channels, *plane = sizes if is_planar else (sizes[2], *sizes[:2])
    height, width = (size if isinstance(size, int) else free for size, free in zip(plane, free_size, strict=True))
    with (resources.files("aclpy.cli") / "astronaut.png").open("rb") as file:
        picture = Image.open(file).convert("L" if channels == 1 else "RGB")
    picture = picture.resize((width, height), Image.Resampling.BILINEAR)
    # Without a caption a text detector's output is all zeros, and checks nothing.
    caption, draw = "Whole models 0123", ImageDraw.Draw(picture)
    draw.rectangle((0, 0.9 * height, width, height), "white")
    draw.text((0.05 * width, 0.91 * height), caption, "black", font_size=max(height // 16, 4))
    pixels = np.atleast_3d(picture)
    pixels = np.pad(pixels, [(0, 0), (0, 0), (0, channels - pixels.shape[2])])
    pixels = (pixels.transpose(2, 0, 1) if is_planar else pixels)[None].astype(np.int16)
    if port.data_type.is_float:
        return (pixels / 255 + np.random.default_rng(0).uniform(0, 0.02, pixels.shape)).astype(port.dtype, "C")
    return (pixels + np.iinfo(port.dtype).min).astype(port.dtype, "C")


def _with_plain_biases(path: Path, scratch: Path) -> Path:
    """LiteRT refuses a bias whose quantized dimension is that of its weights."""
    import flatbuffers
    from ai_edge_litert import schema_py_generated as schema

    model = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    vectors = (t for t in model.subgraphs[0].tensors if t.quantization and t.shape is not None and len(t.shape) == 1)
    marked = [tensor.quantization for tensor in vectors if tensor.quantization.quantizedDimension]
    if not marked:
        return path
    for quantization in marked:
        quantization.quantizedDimension = 0
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    (scratch / path.name).write_bytes(builder.Output())
    return scratch / path.name
