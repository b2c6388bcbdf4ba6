"""Trained models against answers that were recorded elsewhere.

`python -m benchmarks.gpu.trained FOLDER REGEX` copies those of `ACLPY_TEST_MODELS` there, each with its answer.
"""

from __future__ import annotations

import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import aclpy as acl
from aclpy.importers import read
from aclpy.report.document import Report, table
from aclpy.runtime.isolation import Job
from benchmarks.models.race import answers_to, find_fault
from benchmarks.models.subjects import Subject, find


def record_answers(folder: Path, wanted: re.Pattern[str]) -> None:
    """The last float ONNX model joins in 8 bits too."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        subjects = [Subject.of(path, Path(scratch)) for path in find(wanted) if path.exists()]
        subjects += map(partial(_quantized, Path(scratch)), [s for s in subjects if s.path.suffix == ".onnx"][-1:])
        for subject in subjects:
            image, copy = subject.image, shutil.copyfile(subject.path, folder / subject.path.name)
            outputs, limits = answers_to(subject, 1)
            if subject.is_quantized:  # Every device must give the reference's own bits, once those are found right.
                exact = list(acl.load(copy, ("reference",)).run(image).values())
                if fault := find_fault(exact, outputs, limits):
                    sys.exit(f"{subject.name} is {fault}")
                outputs, limits = exact, [0] * len(exact)
            np.savez_compressed(f"{copy}.npz", *outputs, image=image, limits=limits)


def _quantized(folder: Path, subject: Subject) -> Subject:
    """By ONNX Runtime's quantizer."""
    from onnxruntime.quantization import quantize_static

    path, feeds = folder / f"{subject.name}_int8.onnx", iter([{read(subject.path).inputs[0].name: subject.image}])
    quantize_static(subject.path, path, SimpleNamespace(get_next=lambda: next(feeds, None)))
    return Subject(path, path, subject.image, is_quantized=True)


def stage(folder: Path, report: Report) -> Iterator[str]:
    paths = sorted(answer.with_suffix("") for answer in folder.glob("*.npz"))
    if not paths:
        raise acl.FileError(f"{folder} holds no models with answers; run `ci/gpu.sh pack` first")
    jobs = [Job(path.name, partial(check, path)) for path in paths if report.only.search(path.name)]
    results = report.passing(jobs, on_all_cores=True, weight=4)
    return table(("Model", "Techniques"), ((result.name, ", ".join(result.value)) for result in results))


def check(path: Path) -> list[str]:
    """The techniques that gave the right answer."""
    model, answer = acl.load(path), np.load(f"{path}.npz")
    expected = [answer[f"arr_{index}"] for index in range(len(model.outputs))]
    for _ in range(2):  # The second run finds the first one's values in the memory that layers share.
        if fault := find_fault(list(model.run(answer["image"]).values()), expected, answer["limits"]):
            raise acl.DeviceError(fault)
    return sorted({str(layer.plan).partition(":")[0] for layer in model.layers})


if __name__ == "__main__":
    record_answers(Path(sys.argv[1]), re.compile(sys.argv[2]))
