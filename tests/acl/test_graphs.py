"""A `CL*` function may be a small graph with any number of inputs, and users may subclass one."""

from dataclasses import dataclass

import numpy as np
import pytest

import aclpy as acl
from aclpy import CLTensor
from aclpy.acl.function import CLFunction, InPlaceFunction
from aclpy.acl.signature import In, Out, Translation, Work
from aclpy.core.plan import Plan
from aclpy.graph.ir import Graph, Value
from aclpy.ops.conv.depthwise import DepthwiseConvolution
from aclpy.ops.elementwise.elementwise import Elementwise
from aclpy.ops.elementwise.formula import X, Y
from aclpy.ops.movement.movement import Reshape
from tests.acl.function_support import IMAGE, WEIGHTS, assert_filters_with, nhwc_tensor
from tests.support import assert_same, f32, general

V = np.float32([1, 2, 3, 4, 5])
ADD = Elementwise(X + Y)


class Range(CLFunction):
    def _translate(cls, output: Out, start: float = 0.0) -> Translation[In, Out]:
        return Graph(outputs={"output": Value.constant(np.arange(output.size, dtype=np.float32) + start)})


@dataclass(frozen=True)
class Nothing:
    """An operator of no inputs."""

    def infer(self, inputs):
        assert not inputs
        return (f32(1, 5),)

    def plans(self, inputs, target):
        yield Plan("general", ())


class Unspecified(CLFunction):
    def _translate(cls, output: Out) -> Translation[In, Out]:
        return Work(Nothing(), ())


class Cell(InPlaceFunction):
    """Adds twice the input to the state, and gives the new state twice."""

    def _translate(cls, input: In, state_in: In, state_out: Out, output: Out) -> Translation[In, Out]:
        graph = Graph()
        x, state = graph.input("input", input), graph.input("state_in", state_in)
        (doubled,) = graph.add("double", ADD, x, x)
        (state,) = graph.add("add", ADD, state, doubled)
        graph.outputs = {"state_out": state, "output": state}
        return graph


class Accumulate(CLFunction):
    def _translate(cls, input: In, total: Out) -> Translation[In, Out]:
        graph = Graph()
        (graph.outputs["total"],) = graph.add("add", ADD, graph.input("input", input), graph.input("total", total))
        return graph


class Filter(CLFunction):
    """The weights that are packed are given, or else a temporary."""

    def _translate(cls, input: In, weights: In, output: Out, through_copy: bool) -> Translation[In, Out]:
        graph = Graph()
        x, w = graph.input("input", input), graph.input("weights", weights)
        if through_copy:
            (w,) = graph.add("copy", Reshape(w.shape), w)
        operator = DepthwiseConvolution(padding=((1, 1), (1, 1)), weight_order="IHWO")
        (graph.outputs["output"],) = graph.add("filter", operator, x, w, None)
        return graph


@general
def test_a_function_of_no_inputs():
    function, output = Range(), CLTensor(f32(5))
    function.configure(output, start=1)
    output.allocator.allocate()
    function.run()
    assert_same(output.numpy(), V)
    assert function.scratch_bytes == 0
    assert Range.validate(f32(5), "1").error_description == "Range: start is '1', but must be a number"


def test_an_operator_of_no_inputs_gives_its_own_shape():
    function, output = Unspecified(), CLTensor()
    function.configure(output)
    output.allocator.allocate()
    function.run()
    assert (output.shape, function.plan_name) == ((1, 5), "general")


@general
@pytest.mark.parametrize("in_place", [False, True])
def test_several_operators_with_temporaries(in_place):
    function, state, output = Cell(), CLTensor.from_numpy(10 * V), CLTensor()
    state_out = state if in_place else CLTensor.from_numpy(0 * V)
    function.configure(CLTensor.from_numpy(V), state, state_out, output)
    output.allocator.allocate()
    function.prepare()
    for _ in range(2):
        function.run()
    for tensor in (state_out, output):
        assert_same(tensor.numpy(), (14 if in_place else 12) * V)
    assert function.scratch_bytes == (1 + in_place) * V.nbytes
    assert len(function.events) == 3 + in_place


@general
def test_a_graphs_plans_are_forced_by_one_name_or_by_its_plan_name():
    def name_with(plan):
        function = Cell(plan=plan)
        function.configure(CLTensor(f32(5)), CLTensor(f32(5)), CLTensor(), CLTensor())
        return function.plan_name

    name = name_with("general")
    assert name.count(" + ") == 2
    assert name_with(name) == name
    with pytest.raises(acl.PlanError, match="Cell: plan is 'fast'"):
        name_with("general + fast + general")


def test_a_graph_checks_each_output():
    status = Cell.validate(f32(5), f32(5), f32(5), f32(4))
    assert status.error_description == "Cell: output has shape (4,), but must have shape (5,)"
    x = CLTensor(f32(5))
    with pytest.raises(acl.ArgumentError, match="output aliases state_out"):
        Cell().configure(x, x, x, x)


@general
def test_a_graph_may_read_its_output():
    function, total = Accumulate(), CLTensor.from_numpy(10 * V)
    function.configure(CLTensor.from_numpy(V), total)
    function.run()
    assert_same(total.numpy(), 11 * V)


@pytest.mark.parametrize("through_copy", [False, True])
def test_a_graph_packs_changed_weights_again(through_copy):
    function, weights, output = Filter(), nhwc_tensor(WEIGHTS), nhwc_tensor(IMAGE)
    function.configure(nhwc_tensor(IMAGE), weights, output, through_copy)
    assert not function.plan_name.endswith("general")
    function.prepare()
    for factor in (1, 2):
        weights.write(factor * WEIGHTS)
        assert_filters_with(function, output, factor * WEIGHTS)


@general
def test_a_subclass_may_override_configure_and_validate():
    class Doubling(acl.CLArithmeticAddition):
        def configure(self, input, output):
            super().configure(input, input, output, policy=acl.ConvertPolicy.WRAP)

        @classmethod
        def validate(cls, input, output):
            return super().validate(input, input, output, acl.ConvertPolicy.WRAP)

    class Inheriting(Doubling):
        pass

    function, output = Inheriting(), CLTensor.from_numpy(V)
    function.configure(CLTensor.from_numpy(V), output)
    function.run()
    assert_same(output.numpy(), 2 * V)
    assert Inheriting.validate(f32(5), f32(4)).error_description.startswith("Inheriting: output has shape (4,)")
