"""What the tests share. Without an OpenCL device, whatever needs one fails.

`ACLPY_TEST_EXAMPLES` multiplies the number of random examples.
"""

import math
import os
import random
import subprocess
import sys
from dataclasses import is_dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, settings

import aclpy as acl
from aclpy import DataLayout, DataType, HostTensor, TensorInfo
from aclpy.acl.signature import inputs_in
from aclpy.core.plan import Effort
from aclpy.runtime.compilation.sources import kernel_files
from aclpy.runtime.engine import plans_of_all_families
from aclpy.runtime.executable import Executable
from aclpy.runtime.memory.buffer import Memory
from aclpy.runtime.tuning.trial import Trial, mismatch

ROOT = Path(__file__).parents[1]
KERNEL_FILES = kernel_files()
NCHW, NHWC = LAYOUTS = DataLayout.NCHW, DataLayout.NHWC
TYPES = DataType.F32, DataType.F16, DataType.QASYMM8, DataType.QASYMM8_SIGNED, DataType.QSYMM16

each_layout = pytest.mark.parametrize("layout", LAYOUTS, ids=str)
general = pytest.mark.usefixtures("general_plans")


def python(*arguments, **variables):
    """What a new interpreter prints."""
    command = [sys.executable, *arguments]
    child = subprocess.run(command, cwd=ROOT, env=os.environ | variables, capture_output=True, text=True, timeout=120)
    assert child.returncode == 0, child.stderr
    return child.stdout.strip()


def scaled(count):
    return math.ceil(count * float(os.environ.get("ACLPY_TEST_EXAMPLES", "1")))


def examples(count):
    """Failures are not shrunk: a smaller seed is no simpler a case, and each try may build kernels."""
    return settings(max_examples=scaled(count), phases=[Phase.explicit, Phase.generate])


def pick(rng, *options):
    return options[rng.integers(len(options))]


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def f32(*shape, layout=NCHW):
    return TensorInfo(shape, DataType.F32, data_layout=layout)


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


def model_of(build, *shapes, dynamic_axes=(), **options):
    """The model whose output "y" is `build` of the F32 inputs "x", "x1" and so on. The options are `compile`'s."""
    network = acl.Network()
    inputs = [network.input(f"x{i or ''}", f32(*shape), dynamic_axes=dynamic_axes) for i, shape in enumerate(shapes)]
    network.output("y", build(*inputs))
    return network.compile(**options)


def _each(convert, arguments):
    """Converts the arguments, the members of those that are lists, and the tensors in descriptors."""

    def converted(argument):
        if is_dataclass(argument) and (held := inputs_in(argument)):
            return replace(argument, **{name: convert(tensor) for name, tensor in held.items()})
        return _each(convert, argument) if isinstance(argument, list) else convert(argument)

    return list(map(converted, arguments))


def _info_of(argument):
    return argument.info if isinstance(argument, HostTensor) else argument


def info_arguments(arguments):
    return _each(_info_of, arguments)


def on_device(kind, *arguments, **keywords):
    """A `CL*` function's outputs. The arguments are `configure`'s: inputs as HostTensors, outputs as infos."""
    function, outputs = kind(), []

    def tensor_for(argument):
        if isinstance(argument, TensorInfo):
            outputs.append(acl.CLTensor(argument))
            return outputs[-1]
        return upload(argument) if isinstance(argument, HostTensor) else argument

    function.configure(*_each(tensor_for, arguments), **keywords)
    for output in outputs:
        output.allocator.allocate()
    function.run()
    return [output.numpy() for output in outputs]


def graph_of(kind, *arguments, **keywords):
    """The graph that `configure` would arrive at."""
    return kind._resolve(kind._signature.bind(info_arguments(arguments), keywords))


def work_of(kind, *arguments, **keywords):
    """The operator and its inputs' infos, then the outputs' infos, that `configure` would arrive at."""
    graph = graph_of(kind, *arguments, **keywords)
    (node,) = graph.nodes
    return (node.operator, tuple(node.infos)), [value.info for value in graph.outputs.values()]


def _operands(infos, arguments):
    arrays = (a.array for a in arguments if isinstance(a, HostTensor))
    return [info and HostTensor(next(arrays).reshape(info.shape), info) for info in infos]


def by_reference(kind, *arguments, **keywords):
    """As `on_device`, by the operators' references."""
    inputs, outputs = kind._tensors(kind._signature.bind(arguments, keywords), lambda _, tensor: _info_of(tensor))
    graph = graph_of(kind, *arguments, **keywords)
    arrays = graph.evaluate({name: (inputs | outputs)[name].array for name in graph.inputs})
    return [arrays[name] for name in outputs]


def on_every_plan(kind, *arguments, **keywords):
    """As `by_reference`, once every plan has matched it."""
    (operator, infos), _ = work_of(kind, *arguments, **keywords)
    check_plans(operator, _operands(infos, arguments))
    return by_reference(kind, *arguments, **keywords)


def host_tensors(*inputs, quantization=None):
    """Arrays become HostTensors. Those that are already, and None, stay."""
    return [
        HostTensor.from_numpy(x, None, quantization) if isinstance(x, np.ndarray | np.generic) else x for x in inputs
    ]


def checked(operator, *inputs, quantization=None, wanted=lambda plan: True):
    """The reference's first output, once the plans have matched it."""
    operands = host_tensors(*inputs, quantization=quantization)
    check_plans(operator, operands, wanted)
    return operator.reference(operands)[0]


def check_sample(operator, *infos, wanted=lambda plan: True):
    """As `check_plans`, on random operands."""
    check_plans(operator, operator.sample(infos, 1), wanted)


def check_plans(operator, operands, wanted=lambda plan: True):
    """As `assert_right`, for each family's best guess at each technique: the default, the general one, and a sample."""
    target, infos = acl.CLScheduler.get().engine.target, [tensor and tensor.info for tensor in operands]
    plans = best_guesses(plans_of_all_families(operator, infos, target))
    assert any(map(is_general, plans))
    plans = list(filter(wanted, plans))
    assert_right([*plans[:1], *filter(_is_sampled, plans[1:])], operator, operands)


def _is_sampled(plan):
    """An eighth, or with more `ACLPY_TEST_EXAMPLES` all. Its kernels decide, so that a build serves many tests."""
    kernels = [(launch.file, sorted(launch.defines.items())) for launch in plan.launches]
    return is_general(plan) or random.Random(repr(kernels)).randrange(8) < scaled(1)


def assert_right(plans, operator, operands, context=None):
    """There is a plan, and each matches the reference and stays in its buffers."""
    assert plans, f"no plan to check\n{operator!r}"
    context = context or acl.CLScheduler.get().engine.context
    trial = Trial(context, operator, operands)
    faults = {plan.name: fault for plan in plans if (fault := trial.fault(Executable(context, plan, trial.infos)))}
    assert not faults, f"{faults}\n{operator!r}\n{trial.infos}"


def best_guesses(plans):
    return [plan for plan in plans if plan.effort is Effort.RAPID]


def is_general(plan):
    return plan.name.startswith("general")


def is_for_cpus(plan):
    return plan.name.startswith("cpu.")


def by_best_plan(operator, *operands):
    """The only output, by the plan that the scheduler would choose."""
    engine, infos = acl.CLScheduler.get().engine, [each.info for each in operands]
    (info,) = operator.infer(infos)
    output = Memory.allocate(engine.context, info.total_size)
    engine.build(operator, infos).run([Memory.holding(engine.context, each.array) for each in operands], [output])
    return output.read(info)


def assert_gives(expected, operator, *inputs):
    """Exactly, by the reference and by the best plan."""
    operands = host_tensors(*inputs)
    assert_same(operator.reference(operands)[0], expected)
    assert_same(by_best_plan(operator, *operands), expected)


def assert_same(actual, expected):
    """Equal in shape and in every value, where NaN equals NaN."""
    assert actual.shape == np.shape(expected)
    np.testing.assert_array_equal(actual, expected)


def assert_near(actual, expected):
    """Of one shape and type, and no further apart than a plan may be from the reference."""
    assert mismatch(actual, expected) is None
