"""PyTorch's tensors as operands, and models in other processes."""

import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
import torch
from PIL import Image
from torch.nn import functional as F

import aclpy as acl
from aclpy.errors import ArgumentError
from tests.support import ROOT

EXAMPLES = ROOT / "examples"


def whole_numbers(*shape):
    """Their sums are exact in any order."""
    return torch.randint(-9, 9, shape, generator=torch.Generator().manual_seed(0)).float()


def network_of(weight):
    network = acl.Network()
    x = network.input("x", acl.TensorInfo((2, 3, 5, 7), acl.DataType.F32))
    network.output("y", acl.nn.relu(acl.nn.conv2d(x, weight)))
    return network.compile()


def test_pytorch_tensors_go_straight_in():
    x, weight = whole_numbers(2, 3, 5, 7), whole_numbers(4, 3, 2, 3)
    model = network_of(weight)
    lazily_negated = torch.complex(x, x).conj().imag
    for given in x, x.double(), x.to(memory_format=torch.channels_last), x[1].expand(2, -1, -1, -1), lazily_negated:
        expected = F.conv2d(given.float(), weight)
        np.testing.assert_array_equal(acl.CLTensor.from_dlpack(given), given.resolve_neg())
        np.testing.assert_array_equal(acl.nn.conv2d(given, weight), expected)
        np.testing.assert_array_equal(model.run(given)["y"], expected.relu())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (torch.nn.Parameter, r"requires grad.*detach\(\)"),
        (lambda x: x.to("meta"), r"on meta.*cpu\(\)"),
        (torch.Tensor.bfloat16, "bfloat16.*float32"),
        (torch.Tensor.to_sparse, "dense"),
        (torch.Tensor.bool, "bool"),
    ],
    ids=["grad", "elsewhere", "bfloat16", "sparse", "bool"],
)
def test_other_pytorch_tensors_are_refused_with_the_remedy(change, message):
    for door in acl.CLTensor.from_dlpack, acl.nn.relu, network_of(whole_numbers(4, 3, 2, 3)).run:
        with pytest.raises(ArgumentError, match=message):
            door(change(whole_numbers(2, 3, 5, 7)))


def test_each_kind_of_model_runs_in_a_spawned_process(models, photo, tmp_path):
    copy = tmp_path / "mnist.onnx"
    copy.write_bytes((models / "mnist.onnx").read_bytes())
    jobs = [
        (network_of(whole_numbers(4, 3, 2, 3).numpy()), whole_numbers(2, 3, 5, 7).numpy()),
        (acl.load(copy, precision="f16"), photo("coffee", 28, 28, "L").reshape(1, 1, 28, 28) / 255),
        (acl.load(models / "vww_96_int8.tflite"), (photo("astronaut", 96, 96)[None] ^ 128).view(np.int8)),
    ]
    copy.unlink()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for model, image in jobs:
            expected = model.run(image)
            np.testing.assert_equal(pool.submit(model.run, image).result(timeout=300), expected)


def test_every_model_file_pickles(models):
    for path in sorted([*models.glob("*.onnx"), *models.glob("*.tflite")]):
        model = acl.load(path)
        twin = pickle.loads(pickle.dumps(model))
        assert (twin.inputs, twin.outputs, twin.metadata) == (model.inputs, model.outputs, model.metadata)


def test_the_dask_example_maps_a_folder(models, photo, tmp_path):
    photos, masks = tmp_path / "mes photos d'été", tmp_path / "masks"
    photos.mkdir()
    (photos / "notes.txt").write_text("not a photo")
    pixels = {name: photo(name, 256, 256) for name in ("astronaut", "coffee", "chelsea")}
    for name, image in pixels.items():
        Image.fromarray(image).save(photos / f"{name}.png")
    path = models / "selfie_segmentation.tflite"
    model = acl.load(path)
    expected = {name: next(iter(model.run(np.float32(image[None]) / 255).values())) for name, image in pixels.items()}

    command = [sys.executable, EXAMPLES / "dask_folder.py", path, photos, masks]
    child = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert child.returncode == 0, child.stderr
    assert "100%" in child.stdout
    assert len(list(masks.iterdir())) == len(pixels)
    for name, person in expected.items():
        with Image.open(masks / f"{name}.png.png") as mask:
            np.testing.assert_array_equal(mask, np.rint(person[0, :, :, 0] * 255))
