"""The `aclpy` command."""

import json
import signal
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from aclpy import CLScheduler, FileError, reference
from aclpy.cli import _COMMANDS, main
from aclpy.cli.files.photos import open_upright, read_photo
from aclpy.ops.movement.depth_space import SpaceToDepth
from tests.support import python

ONE_CASE = "space_to_depth-dcr-qasymm8-nhwc"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def noise(*shape):
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, shape, np.uint8))


def test_devices_marks_one_default():
    assert python("-m", "aclpy", "devices").count("[default]") == 1


def test_devices_lists_them_as_json(capsys):
    assert main(["devices", "--json"]) == 0
    (default,) = (device for device in json.loads(capsys.readouterr().out) if device["default"])
    assert default["name"] == CLScheduler.get().device.name
    assert default["has_half"] == CLScheduler.get().device.target.has_half


@pytest.mark.parametrize("command", _COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"usage: aclpy {command}" in capsys.readouterr().out


def test_ctrl_c_while_a_command_is_imported_is_no_traceback(monkeypatch):
    monkeypatch.setattr("aclpy.cli._parser", lambda _: signal.default_int_handler(signal.SIGINT, None))
    assert main(["devices"]) == 130


def test_run_imports_no_other_command_and_no_rich():
    code = "import sys, aclpy.cli; aclpy.cli.main(['run', 'missing', 'missing']); print(*sys.modules)"
    modules = set(python("-c", code).split())
    assert "aclpy.cli.run" in modules
    assert not modules & {"rich", "aclpy.cli.selftest", "aclpy.ops.cases", "onnx", "tflite"}


@pytest.mark.parametrize(
    "option", ["--size=0x3", "--size=big", "--scale=1/0", "--mean=nan", "--channels=xyz", "--precision=f64"]
)
def test_a_malformed_option_is_named(option, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["run", "model", "input", option])
    assert f"argument {option.partition('=')[0]}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["devices", "--device", "no such device"], "matches no usable"),
        (["demo", "--device", "no such device"], "matches no usable"),
        (["selftest", "--device", "no such device"], "matches no usable"),
        (["run", "missing.onnx", "x.png"], "missing.onnx cannot be read"),
        (["run", "m.onnx", "x.png", "--device", "no such device"], "matches no usable"),
        (["run", "m.onnx", "x.png", "-o", "y.txt"], "must end in .npy or .png"),
        (["run", "m.onnx", "x.png", "-o", "missing/y.png"], "cannot be written"),
        (["run", "m.onnx", "x.png", "--range", "1,0"], "the lower first"),
        (["inspect", "red\x1b[31m.onnx"], "red\\x1b[31m.onnx cannot be read"),
        (["bench", "."], "not a regular file"),
        (["tune", "missing.onnx"], "missing.onnx cannot be read"),
        (["demo", "missing.png"], "missing.png cannot be read"),
        (["demo", __file__], "cannot be read as an image"),
        (["demo", "--output", "missing/stages.png"], "cannot be written"),
        (["selftest", "--only", "("], "regular expression"),
        (["selftest", "--only", "no such case"], "matches no check"),
    ],
)
def test_an_error_gives_a_message_and_a_status(arguments, message, capsys):
    assert main(arguments) == 1
    assert message in capsys.readouterr().err


def test_demo_runs_five_functions_and_writes_their_stages(capsys):
    assert main(["demo"]) == 0
    assert capsys.readouterr().out.count(" ms ") == 5
    with Image.open("aclpy-demo.png") as sheet:
        assert np.asarray(sheet).std() > 20


@pytest.mark.parametrize("size", [(1, 1), (7, 13)])
def test_demo_takes_tiny_and_odd_images(size, tmp_path):
    noise(*size).save("grey.png")
    assert main(["demo", "grey.png", "--output", "stages.png"]) == 0
    assert (tmp_path / "stages.png").exists()


def test_demo_fails_on_a_mismatch(monkeypatch, capsys):
    right = reference.conv_transpose2d
    monkeypatch.setattr(reference, "conv_transpose2d", lambda *args, **kwargs: right(*args, **kwargs) + 0.01)
    assert main(["demo"]) == 1
    assert "MISMATCH in CLDeconvolutionLayer" in capsys.readouterr().out


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK"])
def test_photos_of_any_mode_become_rgb(mode):
    noise(5, 7, 3).convert(mode).save("photo.tiff")
    photo = read_photo("photo.tiff")
    assert (photo.shape, photo.dtype) == ((1, 5, 7, 3), np.float32)


def test_sixteen_bit_grey_keeps_its_brightness():
    Image.fromarray(np.full((2, 3), 0x8000, np.uint16)).save("photo.png")
    np.testing.assert_allclose(read_photo("photo.png"), 0.5, atol=0.01)


def test_float_pixels_span_0_to_1_and_none_is_clipped():
    Image.fromarray(np.full((2, 3), 0.5, np.float32)).save("photo.tiff")
    np.testing.assert_allclose(read_photo("photo.tiff"), 0.5, atol=0.01)
    for pixels in (np.float32([[200]]), np.float32([[np.nan]]), np.int32([[-1]]), np.int32([[70000]])):
        Image.fromarray(pixels).save("photo.tiff")
        with pytest.raises(FileError, match="its pixels span"):
            read_photo("photo.tiff")


def test_transparency_becomes_white():
    Image.new("RGBA", (3, 2), (255, 0, 0, 0)).save("photo.png")
    assert (read_photo("photo.png") == 1).all()


def save_png(samples, depth, key, is_interlaced=False, exif=b""):
    """One row of grey or RGB pixels with a transparent colour, most forms of which Pillow cannot write."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    def line(pixels):
        bits = np.unpackbits(np.array(pixels, ">u2").reshape(-1, 1).view(np.uint8), axis=1)[:, -depth:]
        return b"\0" + np.packbits(bits).tobytes()

    passes = [samples[::8], samples[4::8], samples[2::4], samples[1::2]] if is_interlaced else [samples]
    header = struct.pack(">IIBBBBB", len(samples), 1, depth, 2 if len(key) == 3 else 0, 0, 0, is_interlaced)
    data = zlib.compress(b"".join(line(pixels) for pixels in passes if pixels))
    chunks = [chunk(b"IHDR", header), chunk(b"tRNS", np.array(key, ">u2").tobytes())]
    chunks += [chunk(b"eXIf", exif)] if exif else []
    chunks += [chunk(b"IDAT", data[:5]), chunk(b"IDAT", data[5:]), chunk(b"IEND", b"")]
    Path("photo.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))


@pytest.mark.parametrize("is_interlaced", [False, True])
@pytest.mark.parametrize(
    ("depth", "samples", "reds"),
    [
        (1, [[0], [1], [1]], [255, 255]),
        (1, [[1], [0], [0]], [0, 0]),
        (2, [[1], [0], [2]], [0, 170]),
        (4, [[5], [0], [6]], [0, 102]),
        (8, [[5], [0], [6]], [0, 6]),
        (16, [[0x1234], [0x1235], [0x3400]], [0x12, 0x34]),
        (8, [[1, 2, 3], [1, 2, 4], [3, 2, 1]], [1, 3]),
        (16, [[0x1234, 0x2345, 0x3456], [0x1234, 0x2345, 0x3457], [0x3400, 0x4500, 0x5600]], [0x12, 0x34]),
    ],
)
def test_a_pngs_transparent_colour_and_no_other_becomes_white(depth, samples, reds, is_interlaced):
    save_png(samples, depth, samples[0], is_interlaced)
    assert np.asarray(open_upright("photo.png"))[0, :, 3].tolist() == [0, 255, 255]
    assert np.rint(read_photo("photo.png")[0, 0, :, 0] * 255).tolist() == [255, *reds]


def test_transparency_turns_with_the_photo():
    exif = Image.Exif()
    exif[0x0112] = 8  # Orientation: a quarter turn to the left.
    save_png([[0x1234], [0], [0x0100]], 16, [0x1234], exif=exif.tobytes().removeprefix(b"Exif\0\0"))
    assert np.rint(read_photo("photo.png")[0, :, :, 0] * 255).tolist() == [[1], [0], [255]]


def test_a_photo_is_turned_upright():
    exif = Image.Exif()
    exif[0x0112] = 6  # Orientation: a quarter turn.
    noise(5, 7, 3).save("photo.jpg", exif=exif)
    assert read_photo("photo.jpg").shape == (1, 7, 5, 3)


def test_selftest_reports_its_setting_and_checks_all_families(capsys):
    assert main(["selftest", "--only", ONE_CASE]) == 0
    report = capsys.readouterr().out
    for part in ("pyopencl", "Device:", "Driver:", "Limits:", "cpu.", "gpu.", "general", "passed, in"):
        assert part in report


def test_selftest_keeps_to_one_family(capsys):
    assert main(["selftest", "--only", ONE_CASE, "--plans", "gpu", "--all"]) == 0
    report = capsys.readouterr().out
    assert "gpu." in report
    assert "cpu." not in report
    assert "general" not in report


def test_selftest_fails_on_a_mismatch(monkeypatch, capsys):
    right = SpaceToDepth.reference
    monkeypatch.setattr(SpaceToDepth, "reference", lambda self, inputs: (~right(self, inputs)[0],))
    assert main(["selftest", "--only", ONE_CASE, "--plans", "general"]) == 1
    report = capsys.readouterr().out
    assert f"FAILED {ONE_CASE} general" in report
    assert "values differ" in report
