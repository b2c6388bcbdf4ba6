"""Trained TFLite models, on photos, against LiteRT."""

import numpy as np
import pytest

import aclpy as acl
from tests.models.support import on_reference
from tests.models.tflite.tflite_files import litert, pack, unpack


def unit(pixels):
    return np.float32(pixels[None] / 255)


def with_empty_mask(pixels):
    """The hair model's fourth channel is the mask of the frame before."""
    return np.pad(unit(pixels), [(0, 0), (0, 0), (0, 0), (0, 1)])


def assert_near_litert(path, image):
    """Each output is within a thousandth of LiteRT's range. Returns the model."""
    model = acl.load(path)
    for ours, theirs in zip(model.run(image).values(), litert(path.read_bytes(), [image]), strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        distance = np.abs(ours - theirs).max() / np.ptp(theirs)
        print(f"{path.name}: {distance:.1e} of LiteRT's range")
        assert distance <= 1e-3
    return model


def test_selfie_segmentation(models, photo):
    image = unit(photo("astronaut", 256, 256))
    (mask,) = assert_near_litert(models / "selfie_segmentation.tflite", image).run(image).values()
    assert (mask > 0.5).mean() == pytest.approx(0.545, abs=0.0005)


def test_hair_segmentation(models, photo):
    """Noise breaks the near-ties in a photo, which send unpooled values to other places."""
    image = with_empty_mask(photo("astronaut", 512, 512))
    noise = np.random.default_rng(0).uniform(0, 0.02, image.shape).astype(np.float32)
    (scores,) = assert_near_litert(models / "hair_segmentation.tflite", image + noise).run(image).values()
    assert scores.argmax(axis=-1).mean() == pytest.approx(0.0355, abs=0.0001)


def test_sparse_face_detection(models, photo):
    assert_near_litert(models / "face_detection_full_range_sparse.tflite", unit(photo("astronaut", 192, 192)) * 2 - 1)


def test_face_detection_in_half_precision(models, photo):
    """Rounding to 11 bits in each of 100 layers must show, and must stay under a hundredth of the range."""
    image, path = unit(photo("astronaut", 192, 192)) * 2 - 1, models / "face_detection_full_range_sparse.tflite"
    results = acl.load(path, precision="f16").run(image)
    for ours, theirs in zip(results.values(), litert(path.read_bytes(), [image]), strict=True):
        assert ours.dtype == np.float32
        assert 1e-5 < np.abs(ours - theirs).max() / np.ptp(theirs) < 1e-2


def as_uint8(pixels, port):
    return pixels[None]


def as_int8(pixels, port):
    return (pixels[None] - np.int16(128)).astype(np.int8)


def as_normalized_planes(pixels, port):
    real = (unit(pixels) - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return np.ascontiguousarray(port.quantization_info.quantize(real.transpose(0, 3, 1, 2), port.dtype))


def top(scores):
    return scores.argmax()


def commonest_object(labels):
    return np.bincount(labels[labels > 0]).argmax()


def readable_by_litert(data):
    """LiteRT refuses a bias whose quantized dimension is that of its weights."""
    model = unpack(data)
    for tensor in model.subgraphs[0].tensors:
        if tensor.quantization and len(tensor.shape) == 1:
            tensor.quantization.quantizedDimension = 0
    return pack(model)


def distance(a, b):
    """The largest difference in steps, or the share of labels that differ."""
    return (a != b).mean() if a.dtype == np.int64 else np.abs(a.astype(int) - b).max()


@pytest.mark.parametrize(
    ("name", "size", "mode", "prepare", "answer", "answers"),
    [
        ("vww_96_int8", 96, "RGB", as_int8, top, {"astronaut": 1, "coffee": 0}),
        ("person_detect", 96, "L", as_int8, top, {"astronaut": 1, "coffee": 0}),
        ("mobilenet_v1_0.25_128_quant", 128, "RGB", as_uint8, top, {"chelsea": 286, "coffee": 968}),
        ("mobilenet_v2_quantized_1x3x224x224", 224, "RGB", as_normalized_planes, top, {"coffee": 967}),
        ("deeplabv3_mnv2_dm05_pascal_quant", 513, "RGB", as_uint8, commonest_object, {"astronaut": 15}),
    ],
    ids=["vww", "person_detect", "mobilenet_v1", "mobilenet_v2", "deeplab"],
)
def test_quantized_models(models, photo, name, size, mode, prepare, answer, answers):
    data = (models / f"{name}.tflite").read_bytes()
    model, reference = on_reference(data), acl.load(data)
    theirs = readable_by_litert(data) if name == "person_detect" else data
    for subject, expected in answers.items():
        image = prepare(photo(subject, size, size, mode), model.inputs[0])
        (ours,), (exact,) = model.run(image).values(), reference.run(image).values()
        (default,), (plain,) = (litert(theirs, [image], kernels) for kernels in ("AUTO", "BUILTIN_REF"))
        away, spread = distance(ours, default), distance(plain, default)
        print(f"{name}, {subject}: {away:g} from LiteRT, whose own kernel sets differ by {spread:g}")
        assert (ours.shape, ours.dtype) == (default.shape, default.dtype)
        assert np.array_equal(ours, exact)
        assert answer(ours) == expected
        assert away <= 2 * spread + (ours.itemsize == 1)


def test_a_batch_size_that_may_vary(models, photo):
    model = on_reference(models / "vww_96_int8.tflite")
    (port,) = model.inputs
    assert (port.shape, port.dtype, port.scale, port.offset) == ((None, 96, 96, 3), "i1", np.float32(1 / 255), -128)
    images = np.concatenate([as_int8(photo(subject, 96, 96), port) for subject in ("astronaut", "coffee")])
    (scores,) = model.run(images).values()
    assert scores.argmax(axis=1).tolist() == [1, 0]
