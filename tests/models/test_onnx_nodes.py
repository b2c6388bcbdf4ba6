"""ONNX's own node tests. A case may be refused, but never wrong."""

import collections
import re
import warnings

import numpy as np
import onnx
import pytest
from onnx.backend.test.loader import load_model_tests

import aclpy as acl
from aclpy.importers.onnx.converters import CONVERTERS

WINDOWED = {"Conv", "ConvTranspose", "MaxPool", "MaxUnpool", "AveragePool", "LpPool"}
PROMISED = WINDOWED | set(
    """GlobalAveragePool GlobalMaxPool GlobalLpPool DepthToSpace SpaceToDepth Resize Upsample BatchNormalization
    InstanceNormalization LayerNormalization Gemm MatMul Add Sub Mul Div Pow Min Max Sum Sqrt Exp Erf Clip Relu
    LeakyRelu PRelu Elu Gelu Sigmoid HardSigmoid HardSwish Tanh Softmax ReduceMean ArgMax Concat Split Slice Pad
    Reshape Flatten Transpose Squeeze Unsqueeze Cast Identity Dropout Constant Shape Size Gather ConstantOfShape
    Expand Range Tile""".split()  # noqa: SIM905
)


@pytest.fixture(scope="module")
def cases():
    """Those whose operators all have converters."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        everything = load_model_tests(kind="node")
    # Written out as log(sum(exp)), these ask the file's own floats for log(1 + 3e-8), which rounds to 0.
    possible = (case for case in everything if not re.match("test_logsoftmax_small_log_prob.*_expanded", case.name))
    return [case for case in possible if operators_of(case) <= {*CONVERTERS, "Constant"}]


def operators_of(case):
    return {node.op_type for node in case.model.graph.node}


def is_promised(case):
    graph = case.model.graph
    first, *_ = ports = [port.type.tensor_type for port in (*graph.input, *graph.output)]
    is_plain = {port.elem_type for port in ports} <= {1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13}
    return (
        len(graph.node) == 1
        and operators_of(case) <= PROMISED
        and is_plain
        and first.elem_type == onnx.TensorProto.FLOAT
        and (len(first.shape.dim) == 4 or not operators_of(case) & WINDOWED)
        and not any(word in case.name for word in ("cubic", "antialias", "crop"))
    )


def as_array(tensor):
    return onnx.numpy_helper.to_array(tensor) if isinstance(tensor, onnx.TensorProto) else np.asarray(tensor)


def exact_causal_attention(*operands):
    queries, keys, values = (as_array(operand).astype(np.float64) for operand in operands)
    weights = np.tril(np.exp(queries @ keys.swapaxes(2, 3) / np.sqrt(queries.shape[3])))
    return (weights / weights.sum(3, keepdims=True) @ values).astype(np.float16)


def outcome(case, backend):
    ((inputs, expected),) = case.data_sets
    if case.name == "test_attention_4d_causal_fp16_expanded":  # Its own answer's roundings use up the tolerance.
        expected = [exact_causal_attention(*inputs)]
    try:
        model = acl.load(case.model, backends=(backend,))
        outputs = model.run({port.name: as_array(x) for port, x in zip(model.inputs, inputs, strict=True)})
    except (acl.ModelError, acl.ArgumentError):
        return "refused"
    for actual, wanted in zip(outputs.values(), map(as_array, expected), strict=True):
        if (actual.shape, actual.dtype) != (wanted.shape, wanted.dtype):
            return "wrong"
        rtol, atol = (case.rtol, case.atol) if wanted.dtype.kind == "f" else (0, 0)
        if not np.allclose(actual, wanted, rtol, atol, equal_nan=True):
            return "wrong"
    return "passed"


def outcomes(cases, backend):
    names = collections.defaultdict(list)
    for case in cases:
        names[outcome(case, backend)].append(case.name)
    print(backend, {kind: len(found) for kind, found in names.items()})
    return names


def test_nine_in_ten_float_cases_pass_on_the_device(cases, general_plans):
    promised = list(filter(is_promised, cases))
    names = outcomes(promised, "opencl")
    assert len(promised) > 300
    assert names["wrong"] == []
    assert len(names["passed"]) >= 0.9 * len(promised), names["refused"]


def test_no_case_of_any_type_is_wrong_on_the_reference(cases):
    names = outcomes(cases, "reference")
    assert names["wrong"] == []
    assert {"test_qlinearconv", "test_quantizelinear_axis", "test_dequantizelinear_axis"} <= set(names["passed"])
