"""Small ONNX models, and ONNX Runtime to compare with."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

node = helper.make_node


def declared(name, like):
    """A port like an array, or an F32 one of a shape."""
    dtype, shape = (like.dtype, like.shape) if isinstance(like, np.ndarray) else (np.dtype(np.float32), like)
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)


def model_of(nodes, inputs, outputs=None, opset=19, **constants):
    """`inputs` and `outputs` map names to arrays or shapes. The default output is an F32 `y`."""
    graph = helper.make_graph(
        nodes,
        "graph",
        [declared(*item) for item in inputs.items()],
        [declared(*item) for item in (outputs or {"y": None}).items()],
        [numpy_helper.from_array(np.asarray(array), name) for name, array in constants.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


def oracle(model, optimized=True):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    if not optimized:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(
        model.SerializeToString() if isinstance(model, onnx.ModelProto) else model, options
    )


def assert_agree(model, session, inputs, tolerance=1e-3):
    """Each output is within `tolerance` of its range in ONNX Runtime."""
    outputs = model.run(inputs)
    assert list(outputs) == [output.name for output in session.get_outputs()]
    for (name, actual), expected in zip(outputs.items(), session.run(None, inputs), strict=True):
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), name
        np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.ptp(expected), err_msg=name)
