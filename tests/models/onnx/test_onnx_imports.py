"""The ONNX importer takes only the message classes from the `onnx` package, and decodes tensors itself."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from aclpy.errors import ModelError
from aclpy.importers.onnx import tensors
from tests.models.onnx.onnx_support import model_of, node
from tests.support import python

CHILD = """
import pickle, sys, numpy as np, aclpy
def result(source):
    return aclpy.load(source, backends=["reference"]).run(np.float32([-1, 2]))["y"].tolist()
if sys.argv[2] == "before":
    import onnx
print(result(sys.argv[1]), "onnx" in sys.modules)
import onnx
model = pickle.loads(pickle.dumps(onnx.load(sys.argv[1])))
onnx.checker.check_model(model)
print(result(model), isinstance(model.graph, onnx.onnx_ml_pb2.GraphProto))
"""


@pytest.mark.parametrize("protobuf", ["upb", "python"])
@pytest.mark.parametrize("when", ["before", "after"])
def test_onnx_may_be_imported_before_or_after(tmp_path, when, protobuf):
    path = tmp_path / "relu.onnx"
    path.write_bytes(model_of([node("Relu", ["x"], ["y"])], {"x": (2,)}, {"y": (2,)}).SerializeToString())
    printed = python("-c", CHILD, str(path), when, PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION=protobuf)
    assert printed.splitlines() == [f"[0.0, 2.0] {when == 'before'}", "[0.0, 2.0] True"]


@pytest.mark.parametrize("code", [*tensors.TYPES, tensors.BOOL], ids=tensors.type_name)
def test_tensors_are_decoded_as_onnx_decodes_them(code):
    dtype = helper.tensor_dtype_to_np_dtype(code)
    limits = {"f": np.finfo, "i": np.iinfo, "u": np.iinfo}.get(dtype.kind)
    values = np.array([[0, 1, 3], [7, limits(dtype).min, limits(dtype).max]] if limits else [[0, 1, 1]], dtype)
    for array in values, values[:0], values[0, 1, ...]:
        for tensor in numpy_helper.from_array(array), helper.make_tensor("t", code, array.shape, array.reshape(-1)):
            expected = numpy_helper.to_array(tensor).astype(dtype if limits else np.uint8)
            np.testing.assert_array_equal(tensors.decode(tensor, None), expected, strict=True)


@pytest.mark.parametrize("fields", [{"float_data": [1]}, {"raw_data": bytes(7)}, {"float_data": [1, 2], "segment": {}}])
def test_a_tensor_that_is_not_whole_is_refused(fields):
    with pytest.raises(ModelError, match=r"does not fit|segments"):
        tensors.decode(TensorProto(data_type=TensorProto.FLOAT, dims=[2], **fields), None)


def test_without_the_packages_the_error_names_onnx():
    code = """if True:
        import sys, aclpy
        sys.modules.update(onnx=None, google=None)
        try:
            aclpy.load(b"model")
        except aclpy.ModelError as error:
            print(error)
    """
    assert "needs the package onnx;" in python("-c", code)
