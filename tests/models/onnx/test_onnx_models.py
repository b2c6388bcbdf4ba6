"""Trained ONNX models against ONNX Runtime, and a client of `InferenceSession`."""

import dataclasses

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import aclpy as acl
from tests.models.onnx.onnx_support import assert_agree, model_of, node, oracle
from tests.support import noise, python

# The file, the photo, its mode, the range of the input, and the sizes as (batch, height, width).
TRAINED = [
    ("mnist", "text", "L", (0, 1), [(1, 28, 28)]),
    ("espcn_x3_d2s", "astronaut", "L", (0, 1), [(1, 64, 96), (2, 45, 31)]),
    ("espcn_x3_reshape", "astronaut", "L", (0, 1), [(1, 224, 224), (2, 224, 224)]),
    ("Ultraface_version-RFB-320", "astronaut", "RGB", (-1, 1), [(1, 240, 320)]),
    ("ch_ppocr_mobile_v2.0_cls_infer", "coffee", "RGB", (-1, 1), [(1, 48, 192), (3, 48, 160)]),
    ("ch_PP-OCRv4_det_infer", "coffee", "RGB", (-1, 1), [(1, 160, 448), (2, 96, 256)]),
]


def captioned(pixels, words):
    """Without text to find, a detector's whole output is rounding error."""
    image = Image.fromarray(pixels)
    ImageDraw.Draw(image).text((8, 6), words, "white", ImageFont.load_default(28))
    return np.asarray(image)


@pytest.mark.parametrize(("name", "picture", "mode", "limits", "sizes"), TRAINED, ids=[row[0] for row in TRAINED])
def test_a_trained_model_agrees_with_onnx_runtime(models, photo, name, picture, mode, limits, sizes):
    model, session = acl.load(models / f"{name}.onnx"), oracle(models / f"{name}.onnx")
    for batch, height, width in sizes:
        pixels = photo(picture, height, width, mode)
        pixels = captioned(pixels, "Hot coffee") if "OCR" in name.upper() else pixels
        image = np.interp(pixels, (0, 255), limits).astype(np.float32).transpose(2, 0, 1)
        x = np.stack([np.roll(image, 7 * item, axis=2) for item in range(batch)])
        assert_agree(model, session, {model.inputs[0].name: x})
    assert {layer.backend for layer in model.layers} == {"opencl"}


def test_a_session_answers_as_onnx_runtime_does():
    nodes = [node("Relu", ["x"], ["y"]), node("Shape", ["x"], ["shape"])]
    source = model_of(nodes, {"x": ("batch", None, 3)}, {"y": ("batch", None, 3), "shape": np.zeros(3, np.int64)})
    source.producer_name, source.model_version, source.doc_string = "tests", 7, "Two nodes."
    source.metadata_props.add(key="character", value="a\nb")
    ours, theirs = acl.InferenceSession(source.SerializeToString(), providers=["CPUExecutionProvider"]), oracle(source)

    for getter in ("get_inputs", "get_outputs"):
        described = [(arg.name, arg.type, arg.shape) for arg in getattr(theirs, getter)()]
        assert list(map(dataclasses.astuple, getattr(ours, getter)())) == described
    for field, value in vars(ours.get_modelmeta()).items():
        assert value == getattr(theirs.get_modelmeta(), field), field
    assert ours.get_providers() == ["OpenCLExecutionProvider"]
    feed = {"x": noise(2, 5, 3)}
    for names in (None, [], ["shape", "y"], ["y"]):
        assert [y.tolist() for y in ours.run(names, feed)] == [y.tolist() for y in theirs.run(names, feed)]
    with pytest.raises(acl.ArgumentError, match=r"'z'.*\['y', 'shape'\]"):
        ours.run(["z"], feed)
    for names, given, word in [(3, feed, "output_names"), (None, feed["x"], "input_feed")]:
        with pytest.raises(acl.ArgumentError, match=word):
            ours.run(names, given)


def test_a_session_takes_only_onnx(models):
    with pytest.raises(acl.ModelError, match="takes an ONNX model"):
        acl.InferenceSession(models / "vww_96_int8.tflite")


def test_importing_aclpy_does_not_import_onnx():
    code = "import sys, aclpy; aclpy.InferenceSession; print('onnx' in sys.modules)"
    assert python("-c", code) == "False"


def test_rapidocr_reads_a_page(monkeypatch):
    from rapidocr_onnxruntime import RapidOCR
    from rapidocr_onnxruntime.utils import infer_engine

    lines = ["The quick brown fox", "jumps over 13 lazy dogs", "on any OpenCL device"]
    page = Image.new("RGB", (448, 192), "white")
    for row, line in enumerate(lines):
        ImageDraw.Draw(page).text((24, 20 + 54 * row), line, "black", ImageFont.load_default(30))
    monkeypatch.setattr(infer_engine, "InferenceSession", acl.InferenceSession)
    reader = RapidOCR(det_limit_side_len=192)
    assert isinstance(reader.text_rec.session.session, acl.InferenceSession)
    found, _ = reader(np.asarray(page))
    assert [text.replace(" ", "") for _, text, _ in found] == [line.replace(" ", "") for line in lines]
