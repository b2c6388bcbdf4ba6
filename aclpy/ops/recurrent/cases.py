"""Cases of recurrent cells."""

from aclpy.core.info import DataLayout, DataType, TensorInfo
from aclpy.core.plan import Operator
from aclpy.core.quantization import QuantizationInfo
from aclpy.ops.case import F16, F32, NCHW, NHWC, QS8, QS16, QU8, Case
from aclpy.ops.common.activation import Activation, ActivationFunction
from aclpy.ops.recurrent.lstm import LstmCell
from aclpy.ops.recurrent.quantized_lstm import QuantizedLstmCell
from aclpy.ops.recurrent.recurrence import GRU, RNN, Recurrence

_BIASES, _ALL, _COUPLED = "bbbb", "bbbb pp-p nnnn", "-bbb ---- -nnn"
_SCALES = {"c": 2**-11, "p": 3e-5, "n": 5e-5}


def _case(
    feature: str, cell: Operator, kind: DataType, layout: DataLayout, rows: int, units: int, vectors: str
) -> Case:
    """`vectors` has a letter for each bias, peephole and normalization's weights, or a dash for None.

    A cell with nothing but biases gets one product.
    """

    def info(role: str, *shape: int) -> TensorInfo:
        if kind.is_float or role not in _SCALES:
            return TensorInfo(shape, kind if kind.is_float else DataType.S32, None, layout)
        return TensorInfo(shape, kind, QuantizationInfo(_SCALES[role]), layout)

    sums = info("s", rows, (3 if vectors[0] == "-" else 4) * units)
    others = [None if role == "-" else info(role, units) for role in vectors.replace(" ", "")]
    return Case.of(feature, cell, sums, None if vectors == _BIASES else sums, info("c", rows, units), *others)


def _quantized(kind: DataType, zero: int, limit: float) -> QuantizedLstmCell:
    scales = (2e-5, 1e-5, 3e-5, 2.5e-5), (7e-4, 6e-4, 8e-4, 5e-4), (3e-4, 2e-4, 4e-4, 5e-4)
    return QuantizedLstmCell(*scales, kind, QuantizationInfo(0.009, zero), limit)


def _sequences(
    feature: str, layer: Recurrence, layout: DataLayout, directions: int, units: int, width: int = 0
) -> Case:
    """Three sequences of up to 11 steps. With a `width`, an LSTM has a projection and peepholes."""
    columns, rows = len(layer.gates) * units, (3, directions) if layer.batch_first else (directions, 3)
    sums = TensorInfo((*((3, 11) if layer.batch_first else (11, 3)), directions, columns), F32, None, layout)
    shapes = [(directions, columns, width or units), (directions, columns), (*rows, width or units)]
    extras = [(directions, columns - units), (directions, width, units), (directions, width)] if width else []
    cell, lengths = TensorInfo((*rows, units), F32) if layer.is_lstm else None, TensorInfo((3,), DataType.S32)
    first, last = ([TensorInfo(shape, F32) for shape in each] for each in (shapes, extras))
    return Case.of(feature, layer, sums, *first, cell, lengths, *last)


_CLAMP = Activation(ActivationFunction.LU_BOUNDED_RELU, 0.5, -0.25)

CASES = (
    _case("plain", LstmCell(), F32, NCHW, 3, 44, _BIASES),
    _case("all_options", LstmCell(limit=0.6, keeps_gates=True), F32, NCHW, 5, 268, _ALL),
    _case("coupled", LstmCell(keeps_gates=True), F32, NHWC, 7, 19, _COUPLED),
    _case("clamped", LstmCell(_CLAMP), F16, NHWC, 2, 37, "-bbb -p-p"),
    _case("plain", _quantized(QU8, 128, 20.0), QS16, NCHW, 3, 44, _BIASES),
    _case("all_options", _quantized(QS8, -5, 1.5), QS16, NCHW, 5, 268, _ALL),
    _case("coupled", _quantized(QS8, 7, 20.0), QS16, NHWC, 7, 19, _COUPLED),
    _sequences("lstm", Recurrence("fco", batch_first=True, cell_limit=0.6, projection_limit=0.9), NCHW, 2, 20, 12),
    _sequences("gru", Recurrence(GRU), NHWC, 2, 19),
    _sequences("gru_with_idle_work_items", Recurrence(GRU), NCHW, 1, 5),
    _sequences("rnn", Recurrence(RNN, is_reversed=True), NHWC, 1, 28),
)
