"""The arguments of `fit` as inputs and targets, checked and ready to be cut into batches."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from pytf.arrays import formats, frames, shapes
from pytf.arrays.casting import cast
from pytf.arrays.octave import Cell
from pytf.arrays.specs import ArraySpec
from pytf.arrays.values import as_array
from pytf.base.errors import InvalidArgumentError, listed
from pytf.base.tables import counted
from pytf.binding import dtypes
from pytf.binding.tensors import Array, row_major
from pytf.formats.signature import Field, position_of
from pytf.model import feeding
from pytf.model.feeding import Feed, Inputs
from pytf.model.rows import Rows


def _unpacked(value: Any, count: int) -> Sequence[Any]:
    """Several arrays may come in one cell (list)."""
    is_packed = count > 1 and isinstance(value, list | tuple) and len(value) == count
    return value if is_packed else [value]


def _targets(outputs: list[Field], given: Sequence[Any]) -> dict[str, Any]:
    first = given[0] if len(given) == 1 else None
    if len(outputs) > 1 and (frame := frames.of(first)):
        first = frame.by_name(field.key for field in outputs)
    if isinstance(first, Mapping) and first:
        return {outputs[position_of(outputs, key, "output")].key: y for key, y in first.items()}
    values = _unpacked(first, len(outputs)) if len(given) == 1 else given
    if len(values) != len(outputs) or isinstance(first, Mapping):
        raise InvalidArgumentError(
            f"the model has {counted(len(outputs), 'output')} "
            f"({listed(field.key for field in outputs)}); after the inputs, give a target for "
            "each, or a struct (dict) of targets by key for some"
        )
    return dict(zip((field.key for field in outputs), values, strict=True))


def matched(
    inputs: Inputs, outputs: list[Field], given: Sequence[Any], format: Any
) -> tuple[list[Feed], dict[str, Any]]:
    """The feeds, and the targets by the keys of their outputs."""
    required = sum(field.default is None for field in inputs.fields)
    if len(given) < 2 or isinstance(given[1], str):
        raise InvalidArgumentError("it needs inputs and then targets, as in fit (x, y)")
    is_packed = isinstance(given[0], Cell) and len(given[0]) == required > 1
    if len(given) == 2 or is_packed or inputs.is_by_key(given[:1]):
        values, targets = _unpacked(given[0], required), _targets(outputs, given[1:])
    else:
        if len(given) > len(inputs.fields) + len(outputs):
            raise InvalidArgumentError(
                f"it takes {counted(required, 'input')} and {counted(len(outputs), 'target')}, "
                f"not {len(given)} arrays"
            )
        count = len(outputs) if len(given) - len(outputs) >= required else 1
        values, targets = given[:-count], _targets(outputs, given[-count:])
    labels: dict[str, Any] = {}
    if isinstance(format, Mapping):
        labels = {key: each for key, each in format.items() if key in targets}
        format = {key: each for key, each in format.items() if key not in targets}
    elif isinstance(format, list | tuple) and len(format) == required + len(targets):
        format, labels = format[:required], dict(zip(targets, format[required:], strict=True))
    for key in (key for key in labels if len(labels[key])):
        what = f"the target for '{key}'"
        targets[key] = formats.arranged(as_array(targets[key], what), labels[key], what)
    return inputs.feeds(values, format), targets


def row_weights(given: Any, total: int) -> Array:
    if given is None:
        return np.ones(total, np.float32)
    weights = ArraySpec("SampleWeights", dtypes.FLOAT, shapes.Shape([total])).fit(given)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InvalidArgumentError("SampleWeights must be finite, and zero or more")
    return weights


class Data(NamedTuple):
    """`arrays` has the targets and then the weights. `chosen` numbers the rows to use."""

    rows: Rows
    arrays: list[Array]
    chosen: Array

    @classmethod
    def of(cls, rows: Rows, targets: list[Array], weights: Array) -> Self:
        # Each array is cast once, and laid out so that its rows can be picked quickly.
        for position, value in rows.values.items():
            if isinstance(value, np.ndarray) and not (feed := rows.feeds[position]).field.parts:
                rows.values[position] = row_major(
                    cast(value, feed.specs[0].dtype, feed.specs[0].what)
                )
        return cls(rows, [*map(row_major, targets), weights], np.arange(rows.total))

    @property
    def is_plain(self) -> bool:
        """Whether each input is an array as the model takes it, and neither sparse nor ragged."""
        are_arrays = all(isinstance(value, np.ndarray) for value in self.rows.values.values())
        return are_arrays and not any(feed.field.parts for feed in self.rows.feeds)

    def batch(self, numbers: Array) -> list[Array]:
        inputs = feeding.to_arrays(self.rows.take(numbers))
        return inputs + [array[numbers] for array in self.arrays]

    def stacks(self, numbers: Array) -> list[Array]:
        """For a matrix of numbers, a batch for each of its rows. Only if `is_plain`."""
        inputs = [
            self.rows.values[k][numbers]
            if k in self.rows.values
            else np.stack([feed.specs[0].fit(feed.value, or_sample=True)] * len(numbers))
            for k, feed in enumerate(self.rows.feeds)
        ]
        return inputs + [array[numbers] for array in self.arrays]

    def extremes(self) -> Array:
        """The numbers of the rows that hold the least or the largest value of an input's column."""
        tables = (value.reshape(len(value), -1) for value in self.rows.values.values())
        return np.unique(
            np.concatenate([f(table, 0) for table in tables for f in (np.argmin, np.argmax)])
        )
