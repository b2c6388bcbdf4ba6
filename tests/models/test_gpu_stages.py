"""The stages of ci/gpu.sh that need models or PyTorch, on this device with the GPU plans."""

import re

import numpy as np

from benchmarks.gpu import trained
from benchmarks.gpu.__main__ import main


def test_packed_models_pass_and_a_wrong_answer_is_named(models, tmp_path):
    pack, results = tmp_path / "pack", tmp_path / "results"
    trained.record_answers(pack, re.compile("mnist|vww"))
    answer = dict(np.load(pack / "vww_96_int8.tflite.npz"))
    np.savez(pack / "vww_96_int8.tflite.npz", **answer | {"arr_0": answer["arr_0"] ^ 1})
    assert main([str(results), "--models", str(pack), "--stages", "models", "--plans", "desktop"]) == 1
    report = (results / "report.md").read_text()
    assert re.search(r"\| mnist.onnx \| .*gpu.tiles.*", report)
    assert "| mnist_int8.onnx |" in report
    assert "FAILED `vww_96_int8.tflite`:\n\n    wrong: output 0 is 1 from" in report


def test_a_layer_and_a_resnet_are_checked_and_timed(tmp_path):
    only, stages = "globalavg.*f32|resnet18 1x", "roofline,layers,resnets"
    assert (
        main(
            [
                str(tmp_path),
                "--models",
                ".",
                "--stages",
                stages,
                "--only",
                only,
                "--plans",
                "mobile",
                "--patience",
                "100",
            ]
        )
        == 0
    )
    report = (tmp_path / "report.md").read_text()
    assert re.search(r"globalavg 1280x14x14 +f32 +NHWC +[\d.]+ .*gpu.global", report)
    assert re.search(r"\| resnet18 1x3x\S+ \| [\d.]+ \| [\d.]+ \|", report)
