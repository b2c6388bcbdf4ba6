"""With `precision="f16"`, masks of attention give what they give in F32. Each has a row that is wholly masked."""

import numpy as np
import pytest
import torch
from onnx import TensorProto

import aclpy as acl
from tests.models.onnx.onnx_support import assert_agree, model_of, node, oracle
from tests.support import noise

LOWEST = float(np.finfo(np.float32).min)
SCORES, KEEP = np.float32([[1, 2], [3, 3], [-20, -21]]), np.float32([[1, 0], [0, 0], [0, 0]])

DROP, KEPT = node("Sub", ["one", "keep"], ["drop"]), node("Cast", ["keep"], ["kept"], to=TensorProto.BOOL)
ADD, PRODUCT = node("Add", ["scores", "mask"], ["masked"]), node("Mul", ["drop", "c"], ["mask"])
SPELLINGS = {
    "product": [DROP, PRODUCT, ADD],
    "constant on the left": [DROP, node("Mul", ["c", "drop"], ["mask"]), ADD],
    "row of constants": [DROP, node("Mul", ["drop", "row"], ["mask"]), ADD],
    "moved": [DROP, node("Mul", ["drop", "c"], ["m"]), node("Concat", ["m", "none"], ["mask"], axis=0), ADD],
    "where and add": [KEPT, node("Where", ["kept", "zero", "c"], ["mask"]), ADD],
    "where": [KEPT, node("Where", ["kept", "scores", "c"], ["masked"])],
    "constant mask": [node("Add", ["scores", "whole"], ["masked"])],
    "given mask": [node("Add", ["scores", "given"], ["masked"])],
    "bias": [node("Gemm", ["scores", "eye", "whole"], ["masked"])],
    "residual": [DROP, PRODUCT, node("MatMul", ["scores", "eye"], ["s"]), node("Add", ["s", "mask"], ["masked"])],
    "given residual": [node("MatMul", ["scores", "eye"], ["s"]), node("Add", ["s", "given"], ["masked"])],
    "floor": [KEPT, node("Where", ["kept", "scores", "never"], ["s"]), node("Max", ["s", "c"], ["masked"])],
}


def masked(spelling, c, last="Softmax"):
    whole = np.where(KEEP, 0, c).astype(np.float32)
    constants = {"one": 1, "zero": 0, "c": c, "never": -np.inf, "row": [c, c], "whole": whole, "eye": np.eye(2)}
    constants = {name: np.float32(value) for name, value in constants.items()} | {"none": whole[:0]}
    inputs = {"scores": SCORES, "keep": KEEP, "given": whole}
    return model_of([*SPELLINGS[spelling], node(last, ["masked"], ["y"])], inputs, opset=17, **constants), inputs


@pytest.mark.parametrize("c", [-3.4e38, -1e9])
def test_known_answer_on_the_device(c):
    model, inputs = masked("product", c)
    assert acl.load(model, precision="f16").run(inputs)["y"][:2].tolist() == [[1, 0], [0.5, 0.5]]


@pytest.mark.parametrize("c", [LOWEST, -1e9, -65504, -1e4, -np.inf])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_mask_agrees_with_onnx_runtime(spelling, c):
    """That includes its NaNs for minus infinity."""
    model, inputs = masked(spelling, c)
    y = acl.load(model, ("reference",), "f16").run(inputs)["y"]
    np.testing.assert_allclose(y, oracle(model, optimized=False).run(None, inputs)[0], atol=1e-3)


def test_the_logarithm_of_a_masked_probability_is_finite():
    model, inputs = masked("product", -1e9, "LogSoftmax")
    assert acl.load(model, ("reference",), "f16").run(inputs)["y"][0].tolist() == [0, -1e9]


class Encoder(torch.nn.Module):
    """Two layers share a mask that is made from the padding, as in BERT."""

    def __init__(self):
        super().__init__()
        self.layers = torch.nn.ModuleList(
            torch.nn.TransformerEncoderLayer(16, 2, 32, batch_first=True) for _ in range(2)
        )

    def forward(self, x, keep):
        mask = (1 - keep.float()) * LOWEST
        for layer in self.layers:
            x = layer(x, src_key_padding_mask=mask)
        return x


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning", "ignore::torch.jit.TracerWarning")
def test_an_exported_transformer_takes_a_padded_batch(tmp_path):
    torch.manual_seed(0)
    path, inputs = tmp_path / "encoder.onnx", {"x": noise(3, 5, 16), "keep": np.int64(np.arange(5) < [[5], [2], [0]])}
    example = tuple(map(torch.from_numpy, inputs.values()))
    torch.onnx.export(Encoder().eval(), example, path, input_names=list(inputs), dynamo=False)
    model = acl.load(path, ("reference",), "f16")
    assert_agree(model, oracle(path), inputs, 2e-3)
    assert {layer.outputs[0].data_type for layer in model.layers if layer.kind == "Convolution"} == {acl.DataType.F16}
