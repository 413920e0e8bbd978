"""Each output's loss, and the targets that the loss takes."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from pytf.arrays import shapes
from pytf.arrays.specs import ArraySpec
from pytf.base.checks import as_text, wrong
from pytf.base.errors import InvalidArgumentError, not_found
from pytf.base.public import option, snake_case
from pytf.binding import dtypes, graphdefs
from pytf.binding.protos import Message
from pytf.binding.tensors import Array
from pytf.formats.signature import Field, position_of

_BINARY, _ONE_HOT, _LABELS = (
    "BinaryCrossentropy", "CategoricalCrossentropy", "SparseCategoricalCrossentropy",
)  # fmt: skip
_CLASSES = ("MeanSquaredError", "MeanAbsoluteError", "Huber", _BINARY, _ONE_HOT, _LABELS)
# Keras's class for each of its names
_LOSSES = {"mse": _CLASSES[0], "mae": _CLASSES[1]} | {snake_case(name): name for name in _CLASSES}
_REARRANGING = re.compile(r"Identity|Reshape|Squeeze|ExpandDims|Transpose|Cast|StridedSlice")
_LINEAR = re.compile(r"BiasAdd|Add(V2)?|.*MatMul.*|.*Conv.*|Einsum")


def losses_for(keys: list[str], outputs: list[Field], given: Any) -> list[str]:
    """Keras's class for each of the outputs that have targets."""
    names = [given] * len(keys)
    if isinstance(given, Mapping):
        by_key = {outputs[position_of(outputs, k, "output")].key: n for k, n in given.items()}
        names = [by_key[key] for key in keys] if set(by_key) == set(keys) else []
    elif isinstance(given, list | tuple):
        names = list(given)
    if len(names) != len(keys):
        raise wrong("Loss", "a name, or a cell (list) or struct with one for each target", given)
    for name in (name for name in names if snake_case(as_text(name, "Loss")) not in _LOSSES):
        raise not_found("loss", name, _LOSSES)
    return [_LOSSES[snake_case(name)] for name in names]


def last_op(nodes: dict[str, Message], tensor: str) -> str:
    """The type of the op that computes a tensor's values."""
    while _REARRANGING.fullmatch((node := nodes[graphdefs.node_name(tensor)]).op):
        tensor = node.input[0]
    return str(node.op)


class Goal(NamedTuple):
    """`sample` is the output for some rows, and `op` the type of the last op on its way."""

    field: Field
    loss: str
    sample: Array
    op: str

    def _gives_logits(self) -> bool:
        if self.op in ("Softmax", "Sigmoid"):
            return False
        values = self.sample.astype(float)
        # Logits can lie between 0 and 1 by chance, but do not add up to 1 in every row.
        is_like_probabilities = (
            not _LINEAR.fullmatch(self.op)
            if self.loss == _BINARY
            else np.allclose(values.sum(-1), 1, atol=0.01 if self.sample.itemsize == 2 else 1e-4)
        )
        return not (is_like_probabilities and np.all((values >= 0) & (values <= 1)))

    def _target_spec(self, rows: int) -> ArraySpec:
        sizes, what = self.sample.shape[1:], f"the target for '{self.field.key}'"
        if self.loss in (_ONE_HOT, _LABELS) and (not sizes or sizes[-1] < 2):
            raise InvalidArgumentError(
                f"output '{self.field.key}' has no column for each class; for two classes in one "
                "column, use the loss 'binary_crossentropy'"
            )
        if self.loss == _LABELS:
            return ArraySpec(what, dtypes.INT64, shapes.Shape((rows, *sizes[:-1])))
        dtype = self.field.dtype if self.sample.itemsize > 2 else dtypes.FLOAT
        return ArraySpec(what, dtype, shapes.Shape((rows, *sizes)))

    def for_converter(self) -> dict[str, Any]:
        spec, last = self._target_spec(0), self.sample.shape[1:][-1:]
        shape = [None] * (self.sample.ndim - len(last)) + list(last)
        settings = {"from_logits": self._gives_logits()} if "Crossentropy" in self.loss else {}
        target = [shape[:-1] if self.loss == _LABELS else shape, spec.dtype.name]
        return {"loss": self.loss, "settings": settings, "shape": shape, "target": target}

    def fitted(self, target: Any, rows: int) -> Array:
        spec = self._target_spec(rows)
        try:
            array = spec.fit(target, or_sample=rows == 1)
        except InvalidArgumentError as error:
            is_of_classes = self.loss == _ONE_HOT or self.op == "Softmax"
            hint = f"; for class labels, give {option('Loss')} 'sparse_categorical_crossentropy'"
            raise InvalidArgumentError(
                error.reason + (hint if is_of_classes and self.loss != _LABELS else "")
            ) from None
        classes = self.sample.shape[-1]
        least, most, rule = {
            _LABELS: (0, classes - 1, f"labels count from 0, and here go to {classes - 1}"),
            _BINARY: (0, 1, "labels count from 0, and here go to 1"),
            _ONE_HOT: (0, 1, "this loss takes probabilities, from 0 to 1"),
        }.get(self.loss, (-np.inf, np.inf, "targets must be finite"))
        if (is_bad := ~((array >= least) & (array <= most) & np.isfinite(array))).any():
            raise InvalidArgumentError(f"{spec.what} holds {array[is_bad][0]}, but {rule}")
        return array
