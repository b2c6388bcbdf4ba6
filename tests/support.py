"""What the tests share. Without an OpenCL device, whatever needs one fails.

`ACLPY_TEST_EXAMPLES` multiplies the number of random examples.
"""

import math
import os

import numpy as np
from hypothesis import Phase, settings

import aclpy as acl
from aclpy import DataLayout, DataType, HostTensor, TensorInfo
from aclpy.plan import Effort
from aclpy.runtime.engine import plans_of_all_families
from aclpy.runtime.executable import Executable
from aclpy.runtime.trial import Trial

NCHW, NHWC = LAYOUTS = DataLayout.NCHW, DataLayout.NHWC
TYPES = DataType.F32, DataType.F16, DataType.QASYMM8, DataType.QASYMM8_SIGNED, DataType.QSYMM16


def scaled(count):
    return math.ceil(count * float(os.environ.get("ACLPY_TEST_EXAMPLES", "1")))


def examples(count):
    """Failures are not shrunk: a smaller seed is no simpler a case, and each try may build kernels."""
    return settings(max_examples=scaled(count), phases=[Phase.explicit, Phase.generate])


def in_layout(array, layout):
    """From NCHW or OIHW order."""
    return np.moveaxis(array, -3, -1) if layout is NHWC else np.asarray(array)


def planar(array, layout):
    return np.moveaxis(array, -1, -3) if layout is NHWC else array


def stored(values, data_type=DataType.F32, quantization=None, layout=NCHW):
    """A tensor that stores these values, which come in NCHW order."""
    return HostTensor.from_numpy(in_layout(values, layout), data_type, quantization, layout)


def real(values, data_type=DataType.F32, quantization=None, layout=NCHW):
    """As `stored`, for the numbers that the elements stand for."""
    if not data_type.is_quantized:
        return stored(values, data_type, None, layout)
    return stored(quantization.quantize(values, data_type.dtype), data_type, quantization, layout)


def inferred(quantization=None):
    """The info of an output that the function fills in."""
    return TensorInfo(quantization_info=quantization)


def upload(tensor):
    info = tensor.info
    return acl.CLTensor.from_numpy(tensor.array, info.data_type, info.quantization_info, info.data_layout)


def on_device(kind, *arguments, **keywords):
    """A `CL*` function's outputs. The arguments are `configure`'s: inputs as HostTensors, outputs as infos."""
    outputs = {i: acl.CLTensor(a) for i, a in enumerate(arguments) if isinstance(a, TensorInfo)}
    function = kind()
    given = [upload(a) if isinstance(a, HostTensor) else outputs.get(i, a) for i, a in enumerate(arguments)]
    function.configure(*given, **keywords)
    for output in outputs.values():
        output.allocator.allocate()
    function.run()
    return [output.numpy() for output in outputs.values()]


def work_of(kind, *arguments, **keywords):
    """The operator and its inputs' infos, then the outputs' infos, that `configure` would arrive at."""

    class Recorder(kind):
        def _configure(self, inputs, outputs, *rest):
            self.resolved = self._resolve(inputs, outputs, rest)

    recorder = Recorder()
    recorder.configure(*(a.info if isinstance(a, HostTensor) else a for a in arguments), **keywords)
    return recorder.resolved


def _operands(infos, arguments):
    arrays = (a.array for a in arguments if isinstance(a, HostTensor))
    return [info and HostTensor(next(arrays).reshape(info.shape), info) for info in infos]


def by_reference(kind, *arguments, **keywords):
    """As `on_device`, by the operator's reference."""
    (operator, infos), outputs = work_of(kind, *arguments, **keywords)
    arrays = operator.reference(_operands(infos, arguments))
    return [array.reshape(info.shape) for array, info in zip(arrays, outputs, strict=True)]


def on_every_plan(kind, *arguments, **keywords):
    """As `by_reference`, once every plan has matched it."""
    (operator, infos), _ = work_of(kind, *arguments, **keywords)
    check_plans(operator, _operands(infos, arguments))
    return by_reference(kind, *arguments, **keywords)


def check_plans(operator, operands, wanted=lambda plan: True):
    """Each family's best guess at each technique must match the reference and stay in its buffers."""
    engine = acl.CLScheduler.get().engine
    trial = Trial(engine.context, operator, operands)
    plans = list(plans_of_all_families(operator, trial.infos, engine.target))
    assert any(map(is_general, plans))
    for plan in plans:
        if plan.effort is Effort.RAPID and wanted(plan):
            fault = trial.fault(Executable(engine.context, plan, trial.infos))
            assert fault is None, f"{plan.name}: {fault}\n{operator!r}\n{trial.infos}"


def is_general(plan):
    return plan.name.startswith("general")


def assert_same(actual, expected):
    """Equal in shape and in every value, where NaN equals NaN."""
    assert actual.shape == np.shape(expected)
    np.testing.assert_array_equal(actual, expected)
