"""Trained models come from the folder that `ACLPY_TEST_MODELS` names, and photos from beside it."""

import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image


@pytest.fixture(scope="session")
def models():
    """The folder of trained models. With `ACLPY_TEST_REQUIRE_MODELS` set, its absence is a failure."""
    folder = Path(os.environ.get("ACLPY_TEST_MODELS", ""))
    if not (folder / "mnist.onnx").is_file():
        stop = pytest.fail if os.environ.get("ACLPY_TEST_REQUIRE_MODELS") else pytest.skip
        stop("ACLPY_TEST_MODELS does not name the folder of trained models")
    return folder


@pytest.fixture(scope="session")
def photo(models):
    """`photo("astronaut", height, width)` gives uint8 pixels as (height, width, channels)."""

    def load(name, height, width, mode="RGB"):
        with Image.open(models.parent / "images" / f"{name}.png") as image:
            pixels = np.asarray(image.convert(mode).resize((width, height), Image.Resampling.BILINEAR))
        return pixels.reshape(height, width, -1)

    return load
