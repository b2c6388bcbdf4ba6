"""The benchmark of whole models refuses wrong outputs, and sums up the right ones."""

import numpy as np
import pytest

from benchmarks.models import probes, report
from benchmarks.models.race import Result, find_fault


def test_a_wrong_output_is_found():
    scores, steps, labels = np.float32([0, 1, 2]), np.uint8([0, 9, 255]), np.arange(10)
    assert find_fault([scores + 0.05, steps ^ 1, labels.clip(1)], [scores, steps, labels], [0.1, 1, 0.1]) is None
    for output, right, limit in [
        (scores + 0.2, scores, 0.1),
        (scores * np.nan, scores, 0.1),
        (scores[None], scores, 0.1),
        (steps - 1, steps, 1),
        (labels.clip(2), labels, 0.1),
    ]:
        assert find_fault([output], [right], [limit]).startswith("wrong")


def test_small_and_failed_models_stay_out_of_the_means():
    def result(name, own, ours, is_quantized=False):
        return Result(name, (1, 3, 8, 8), is_quantized, "litert", {"litert": own, "aclpy": ours})

    failed = Result("broken", (1,), False, "litert", {"litert": 1}, {"aclpy": "wrong"})
    results = [result("fast", 8, 1), result("slow", 1, 2), result("int8", 3, 4, True), result("tiny", 1e-4, 6e-4)]
    text = "\n".join(report.sections([*results, failed], []))
    assert "| Float | 2 | 2.00 | 0.50 (slow) |" in text
    assert "| 8-bit | 1 | 0.75 | 0.75 (int8) |" in text
    assert "| tiny | 3x8x8 | Float | LiteRT | 0.10 | 0.60 | +0.50 |" in text
    assert "| broken | aclpy | wrong |" in text


@pytest.mark.parametrize(
    ("runs", "marks"), [(20, [2, 4, 6, 8, 10, 12, 14, 16, 18, 20]), (3, [1, 1, 1, 2, 2, 2, 3, 3, 3, 3])]
)
def test_growth_makes_as_many_runs_as_it_reports(runs, marks, monkeypatch, tmp_path):
    images = []
    monkeypatch.setattr(probes.Probe, "_load", lambda _: images.append)
    monkeypatch.setattr(probes, "_resident", lambda: len(images))
    np.save(tmp_path / "image.npy", np.zeros((1, 1, 2, 2)))
    assert probes.Probe("aclpy", "model.onnx", tmp_path / "image.npy", threads=1).growth(runs) == marks
