"""Models that PyTorch's two exporters and ONNX Runtime's quantizer make."""

import numpy as np
import pytest
import torch
from onnxruntime import quantization
from torch import nn
from torch.nn import functional as F

import aclpy as acl
from aclpy.ops.elementwise.cast import Cast
from tests.models.onnx.onnx_support import assert_agree, oracle
from tests.models.support import on_reference
from tests.support import noise

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore::FutureWarning", "ignore::torch.jit.TracerWarning"
)


def block(inputs, outputs):
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU())


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.down = nn.ModuleList([block(3, 8), block(8, 16), block(16, 16)])
        self.up, self.merge = nn.ConvTranspose2d(16, 8, 2, 2), nn.ModuleList([block(32, 16), block(16, 8)])
        self.head = nn.Conv2d(8, 2, 1)

    def forward(self, x):
        full = self.down[0](x)
        half = self.down[1](F.max_pool2d(full, 2))
        x = F.interpolate(self.down[2](F.max_pool2d(half, 2)), half.shape[2:], mode="bilinear", align_corners=True)
        x = self.up(self.merge[0](torch.cat([half, x], 1)))
        x = F.pad(x, [0, full.shape[3] - x.shape[3], 0, full.shape[2] - x.shape[2]])
        return self.head(self.merge[1](torch.cat([full, x], 1)))


class Pool(torch.autograd.Function):
    """The TorchScript exporter lacks unpooling, so users map it and its pool to ONNX's pair themselves."""

    @staticmethod
    def forward(ctx, x):
        return F.max_pool2d(x, 2, return_indices=True)

    @staticmethod
    def symbolic(g, x):
        return g.op("MaxPool", x, kernel_shape_i=[2, 2], strides_i=[2, 2], outputs=2)


class Unpool(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, indices, like):
        return F.max_unpool2d(x, indices, 2, output_size=list(map(int, like.shape)))

    @staticmethod
    def symbolic(g, x, indices, like):
        return g.op("MaxUnpool", x, indices, g.op("Shape", like), kernel_shape_i=[2, 2], strides_i=[2, 2])


class SegNet(nn.Module):
    pool, unpool = Pool.apply, Unpool.apply

    def __init__(self):
        super().__init__()
        self.down, self.up = nn.ModuleList([block(3, 8), block(8, 16)]), nn.ModuleList([block(16, 8), block(8, 4)])

    def forward(self, x):
        pools = []
        for layer in self.down:
            x, indices = self.pool(features := layer(x))
            pools.append((indices, features))
        for layer in self.up:
            x = layer(self.unpool(x, *pools.pop()))
        return x


class PlainSegNet(SegNet):
    """The dynamo exporter writes its unpools as ScatterND."""

    def pool(self, x):
        return F.max_pool2d(x, 2, return_indices=True)

    def unpool(self, x, indices, like):
        return F.max_unpool2d(x, indices, 2, output_size=like.shape[2:])


class Medley(nn.Module):
    """A little of each family of vision models."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(
            *(nn.ReflectionPad2d(1), nn.Conv2d(3, 8, 3, 2), nn.InstanceNorm2d(8, affine=True), nn.PReLU(8)),
            *(nn.Conv2d(8, 16, 1), nn.GroupNorm(4, 16), nn.SiLU(), nn.PixelShuffle(2), nn.Hardswish()),
            *(nn.PixelUnshuffle(2), nn.AvgPool2d(3, 1, 1), nn.ReLU6(), nn.Upsample(scale_factor=2), nn.Mish()),
        )
        self.token = nn.Parameter(torch.randn(1, 1, 16))
        self.norm, self.qkv, self.head = nn.LayerNorm(16), nn.Linear(16, 48), nn.Linear(16, 5)

    def forward(self, x):
        x = self.stem(x)
        n, c, h, w = x.shape
        x = x * F.hardsigmoid(F.adaptive_avg_pool2d(x, 1))
        x = torch.cat(x.view(n, 2, c // 2, h, w).transpose(1, 2).reshape(n, c, h, w).chunk(2, 1)[::-1], 1)
        x = torch.cat([self.token.expand(n, -1, -1), x[..., ::2, 1::2].flatten(2).transpose(1, 2)], 1)
        q, k, v = self.qkv(self.norm(x)).reshape(n, -1, 3, 2, 8).permute(2, 0, 3, 1, 4).unbind(0)
        x = x + F.gelu(F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2))
        return F.log_softmax(self.head(F.normalize(x[:, 0] + x.mean(1))), 1)


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.head = block(3, 8), nn.Linear(16, 10)
        self.inverted = nn.Sequential(nn.Conv2d(8, 8, 3, 1, 1, groups=8), nn.ReLU6(), nn.Conv2d(8, 8, 1))

    def forward(self, x):
        x = F.avg_pool2d(F.max_pool2d(self.stem(x), 2), 2)
        x = torch.cat([x + self.inverted(x), F.leaky_relu(x - 0.5) * torch.sigmoid(x.softmax(1))], 1)
        return self.head(F.adaptive_avg_pool2d(x, 1).flatten(1))


def exported(kind, path, dynamo=False):
    torch.manual_seed(0)
    network = kind()
    with torch.no_grad():
        for _ in range(20):  # Gives batch normalization statistics of its own.
            network(torch.randn(2, 3, 24, 32))
    free = torch.export.Dim.DYNAMIC
    sizes = (
        {"dynamic_shapes": [{0: free, 2: free, 3: free}]}
        if dynamo
        else {"dynamic_axes": {"x": {0: "n", 2: "h", 3: "w"}}}
    )
    example = (torch.zeros(2, 3, 24, 32),)
    torch.onnx.export(network.eval(), example, path, input_names=["x"], dynamo=dynamo, verbose=False, **sizes)
    return path


@pytest.mark.parametrize(("kind", "dynamo"), [(UNet, False), (SegNet, False), (PlainSegNet, True)])
def test_a_segmentation_model_agrees_with_onnx_runtime(kind, dynamo, tmp_path):
    path = exported(kind, tmp_path / "model.onnx", dynamo)
    model, session = acl.load(path), oracle(path)
    for shape in [(1, 3, 32, 48), (2, 3, 27, 21)]:
        assert_agree(model, session, {"x": noise(*shape)})


@pytest.mark.parametrize("dynamo", [False, True], ids=["torchscript", "dynamo"])
def test_what_the_exporters_emit_for_other_vision_models(dynamo, tmp_path):
    path = exported(Medley, tmp_path / "model.onnx", dynamo)
    model, session = on_reference(path), oracle(path)
    for shape in [(2, 3, 24, 32), (3, 3, 12, 20)]:
        assert_agree(model, session, {"x": noise(*shape)}, 1e-4)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.feeds = ({"x": images(seed)} for seed in range(4))

    def get_next(self):
        return next(self.feeds, None)


def images(seed):
    """Items differ in their means, which is all that outlives a global pool."""
    return noise(4, 3, 24, 32, seed=seed) + noise(4, 3, 1, 1, seed=seed)


@pytest.mark.parametrize(
    ("kind", "form", "activations", "weights", "per_channel"),
    [
        (Classifier, "QDQ", "QInt8", "QInt8", True),
        (Classifier, "QDQ", "QUInt8", "QInt8", False),
        (Classifier, "QOperator", "QUInt8", "QUInt8", False),
        (Classifier, "QOperator", "QUInt8", "QInt8", True),
        (UNet, "QDQ", "QInt8", "QInt8", False),
    ],
)
def test_a_quantized_model_runs_in_integers(kind, form, activations, weights, per_channel, tmp_path, general_plans):
    path, x = tmp_path / "quantized.onnx", images(1)
    quantization.quantize_static(
        exported(kind, tmp_path / "float.onnx"),
        path,
        Calibration(),
        quantization.QuantFormat[form],
        per_channel=per_channel,
        reduce_range=activations != weights,  # Without VNNI, ONNX Runtime's uint8 x int8 products saturate.
        activation_type=quantization.QuantType[activations],
        weight_type=quantization.QuantType[weights],
    )
    model = acl.load(path)
    (y,), (exact,) = model.run(x).values(), on_reference(path).run(x).values()
    np.testing.assert_array_equal(y, exact)

    (expected,) = oracle(path, optimized=False).run(None, {"x": x})
    step = np.diff(np.unique(expected)).min()
    assert np.unique(expected).size > 20
    assert np.abs(y - expected).max() < 2.5 * step
    operators = [layer.operator for layer in model.layers]
    casts = [operator.data_type.is_float for operator in operators if isinstance(operator, Cast)]
    assert casts == [False, True], "it quantizes once and dequantizes once"
