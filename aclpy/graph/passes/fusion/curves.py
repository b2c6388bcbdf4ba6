"""Recognizes hard-swish, swish and GELU. Each is a product of x, a gate of x, and numbers, in any association."""

from __future__ import annotations

import itertools
import math

from aclpy.graph.ir import Node
from aclpy.graph.passes.fusion.algebra import affine_in, affine_step, as_clamp, curve_of, number, with_formula
from aclpy.graph.passes.fusion.chains import float_formula
from aclpy.graph.passes.rewriting import Replacement, Sweep
from aclpy.ops.common.activation import Activation, ActivationFunction
from aclpy.ops.elementwise.formula import Apply, Binary, Formula, Unary, apply

_F = ActivationFunction


def recognize_curve(sweep: Sweep, node: Node) -> Replacement:
    """Looks only at a formula's last step, which each product is for a moment while its chain merges."""
    formula = float_formula(node)
    if not isinstance(formula, Apply) or formula.function not in (Binary.MUL, Binary.DIV):
        return None
    gain, factors = _product(formula)
    for i, j in itertools.permutations(range(len(factors)), 2):
        if found := _gated(factors[i], factors[j]):
            product, gain = apply(found[0], factors[i]), gain * found[1]
            for other in (factor for k, factor in enumerate(factors) if k not in (i, j)):
                product *= other
            return with_formula(node, product if _close(gain, 1) else product * gain, node.operands)
    # The 1/6 or the 1/2 may come a layer after the product.
    if len(factors) == 1 and curve_of(factors[0]) in (_F.HARD_SWISH, _F.GELU) and _close(gain, 1):
        return with_formula(node, factors[0], node.operands)
    return None


def _product(formula: Formula) -> tuple[float, list[Formula]]:
    """The formula as a number times its other factors."""
    if (value := number(formula)) is not None:
        return value, []
    if isinstance(formula, Apply) and formula.function is Binary.MUL:
        (a, left), (b, right) = map(_product, formula.arguments)
        return a * b, left + right
    if isinstance(formula, Apply) and formula.function is Binary.DIV and (divisor := number(formula.arguments[1])):
        gain, factors = _product(formula.arguments[0])
        return gain / divisor, factors
    return 1.0, [formula]


def _gated(x: Formula, gate: Formula) -> tuple[Activation, float] | None:
    """The activation and the number whose product is `x * gate`."""
    if not isinstance(gate, Apply):
        return None
    inner, low, high = as_clamp(gate)
    if low == 0 and (line := _line(inner, x)):
        a, b = line
        return (Activation(_F.HARD_SWISH), high) if a > 0 and _close(b, 3 * a) and _close(high, 6 * a) else None
    if curve_of(gate) is _F.LOGISTIC and (line := _line(gate.arguments[0], x)):
        return (Activation(_F.SWISH, line[0]), 1.0) if line[1] == 0 else None
    erf = gate
    while erf.function is not Unary.ERF:
        under = [part for part in erf.arguments if isinstance(part, Apply) and affine_step(erf, part)]
        if not under:
            return None
        erf = under[0]
    line, outer = _line(erf.arguments[0], x), _line(gate, erf)
    if line and outer and line[1] == 0 and _close(line[0], math.sqrt(0.5)) and _close(*outer):
        return Activation(_F.GELU), 2 * outer[0]
    return None


def _line(formula: Formula, x: Formula) -> tuple[float, float] | None:
    line = affine_in(formula, x)
    return line and (float(line[0]), float(line[1]))


def _close(a: float, b: float) -> bool:
    """Files hold 1/6 and the root of 2 to six or seven digits."""
    return math.isclose(a, b, rel_tol=3e-6)
