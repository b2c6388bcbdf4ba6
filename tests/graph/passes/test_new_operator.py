"""An operator that no pass knows is treated rightly by default, and well once it states its traits."""

from dataclasses import dataclass

import numpy as np
import pytest

from aclpy.core import checks
from aclpy.core.info import DataType
from aclpy.core.plan import Operator
from aclpy.core.quantization import QuantizationInfo
from aclpy.ops.common.elements import requantized
from aclpy.ops.common.images import from_planar, output_like, sizes_of, to_planar


@dataclass(frozen=True)
class RollChannels(Operator):
    output_quantization: QuantizationInfo | None = None

    def infer(self, inputs):
        source = checks.image("input", inputs[0], checks.WINDOW_TYPES)
        return (output_like(source, sizes_of(source), self.output_quantization),)

    def reference(self, inputs):
        source, output = self.source_and_output(inputs)
        return (from_planar(requantized(np.roll(to_planar(source), 1, axis=1), source.info, output), output),)


def stating(**traits):
    return type("Roll", (RollChannels,), traits)()


@pytest.mark.parametrize(("traits", "layers"), [({}, "Permute Roll Permute"), ({"image_inputs": (0,)}, "Roll")])
def test_its_layout(net, traits, layers):
    y = net(stating(**traits), net.filter(net.input(2, 6, 5, 7)))
    net.check(net.filter(y), f"Permute Convolution {layers} Convolution Permute")


@pytest.mark.parametrize(
    ("traits", "layers"),
    [({}, "Cast Roll Cast"), ({"passes_quantization": True}, "Roll Cast"), ({"has_8_bit_form": True}, "Roll")],
)
def test_between_quantizing_casts(net, traits, layers):
    net.check(net.stored(net(stating(**traits), net.real(net.image(DataType.QASYMM8)))), layers)


@pytest.mark.parametrize(("traits", "kind"), [({}, DataType.F16), ({"numbers": (1e5,)}, DataType.F32)])
def test_in_half_precision(net, traits, kind):
    nodes = net.check(net(stating(**traits), net.filter(net.image())), precision="f16", tolerance=3e-3)
    assert [node.infos[0].data_type for node in nodes if isinstance(node.operator, RollChannels)] == [kind]
