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


def one_node(operator, operands, inputs=None, outputs=(np.float32,), **attributes):
    """Operands that are not among `inputs` are constants, and None is absent. So is an output whose type is 0."""
    inputs = operands if inputs is None else inputs
    domain, _, name = operator.rpartition(".")
    results = [f"y{place or ''}" if dtype else "" for place, dtype in enumerate(outputs)]
    layer = node(name, ["" if x is None else key for key, x in operands.items()], results, domain=domain, **attributes)
    constants = {key: x for key, x in operands.items() if x is not None and key not in inputs}
    ports = {key: np.empty(0, dtype) for key, dtype in zip(results, outputs, strict=True) if key}
    model = model_of([layer], inputs, ports, 21, **constants)
    for port in model.graph.output:
        port.type.tensor_type.ClearField("shape")
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return model


def oracle(model, optimized=True):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    # Without VNNI its sums of unsigned by signed bytes saturate. This remedy is one of its optimizations.
    options.add_session_config_entry("session.x64quantprecision", "1")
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
