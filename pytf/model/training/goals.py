"""Each output's loss, and the targets that the loss takes."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from pytf.arrays import shapes
from pytf.arrays.specs import ArraySpec
from pytf.arrays.values import as_array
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
_WEIGHTED = re.compile(r".*(MatMul|Conv).*|Einsum|Placeholder")
# What comes after one of these may be probabilities, though what comes before is not.
_BOUNDING = re.compile(
    r"Sigmoid|Softmax|Exp|Erf|Tanh|Softsign|Relu6|ClipByValue|Minimum|(Stateless)?While|Shape|Size"
)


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


def is_unbounded(nodes: dict[str, Message], tensor: str) -> bool:
    """Whether a weighted sum reaches this tensor with no sigmoid or the like on its way."""
    passing_on = {name: node for name, node in nodes.items() if not _BOUNDING.fullmatch(node.op)}
    reached = graphdefs.upstream(passing_on, [tensor], data_only=True)
    return any(_WEIGHTED.fullmatch(nodes[name].op) for name in reached)


class Goal(NamedTuple):
    """`sample` is the output for some rows."""

    field: Field
    loss: str
    sample: Array
    is_unbounded: bool

    def _gives_logits(self) -> bool:
        values = self.sample.astype(float)
        # Logits can lie between 0 and 1 by chance, but do not add up to 1 in every row.
        adds_up = self.loss != _BINARY and np.allclose(values.sum(-1), 1, atol=1e-4)
        return not ((adds_up or not self.is_unbounded) and np.all((values >= 0) & (values <= 1)))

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
        target = as_array(target, spec.what)
        try:
            array = spec.fit(target, or_sample=rows == 1)
        except InvalidArgumentError as error:
            hints = [error.reason]
            if self.loss != _LABELS and np.size(target) == rows and self.sample.shape[-1] > 1:
                hints += [
                    f"for class labels, give {option('Loss')} 'sparse_categorical_crossentropy'"
                ]
            elif np.shape(target)[1:][-1:] == (rows,):
                hints += [
                    "if its samples are along its last axis, say so in Format, as in {'CB', 'CB'}"
                ]
            raise InvalidArgumentError("; ".join(hints)) from None
        classes = self.sample.shape[-1]
        least, most, rule = {
            _LABELS: (0, classes - 1, f"labels count from 0, and here go to {classes - 1}"),
            _BINARY: (0, 1, "labels count from 0, and here go to 1"),
            _ONE_HOT: (0, 1, "this loss takes probabilities, from 0 to 1"),
        }.get(self.loss, (-np.inf, np.inf, "targets must be finite"))
        if (is_bad := ~((array >= least) & (array <= most) & np.isfinite(array))).any():
            raise InvalidArgumentError(f"{spec.what} holds {array[is_bad][0]}, but {rule}")
        return array
