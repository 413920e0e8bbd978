"""Whether a model treats each row of a batch alone, as splitting or merging batches needs.

A probe runs a few rows, changes all but one of them, and looks at the result of that one.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from pytf.arrays import shapes
from pytf.arrays.values import is_sparse
from pytf.base.errors import CancelledError, Error, InvalidArgumentError, listed
from pytf.binding.tensors import Array
from pytf.model.signature import Port
from pytf.runtime.effects import Effects

PROBE_ROWS = 3
# Another batch size may take another kernel, which rounds differently, perhaps in 16 bits.
_SHARE_BY_ROUNDING = 0.05
# Against random noise, only a change that is out of all proportion can be seen.
_GROWTH, _GROWTH_IF_RANDOM = 100, 1e8

# From a value for each input that has rows, to the result for each output
Run = Callable[[list[Any]], list[Any]]


def no_rows(purpose: str, port: Port, detail: str) -> InvalidArgumentError:
    return InvalidArgumentError(
        f"{purpose} needs outputs with one row for each input row, but '{port.key}' {detail}"
    )


def check_rows(purpose: str, port: Port, result: Any, rows: int) -> None:
    shape = getattr(result, "shape", None)
    if not shape or shape[0] != rows:
        given = "no plain rows" if shape is None else f"the shape {shapes.shown(shape)}"
        raise no_rows(purpose, port, f"has {given} for {rows} of them")


def _is_real(array: Array) -> bool:
    return array.dtype.kind in "fc" or array.dtype.name == "bfloat16"


def _other_values(value: Any, growth: float) -> list[Any]:
    """Four values to try in place of this one. The model may well refuse some of them."""
    rolled = value[np.roll(np.arange(value.shape[0]), 1)]
    if is_sparse(value):
        return [rolled, value * 0, value * int(growth), value * -int(growth)]
    if value.dtype.hasobject:
        return [rolled, np.full_like(value, b""), value + b" " + value, np.full_like(value, b"1")]
    with np.errstate(all="ignore"):
        if _is_real(value):
            step = growth * np.random.default_rng(0).uniform(1, 2, value.shape) * (abs(value) + 1)
        else:
            step = np.ones(value.shape, int)
        more, less = ((value + each).astype(value.dtype) for each in (step, -step))
    return [rolled, np.zeros_like(value), more, less]


def _with_row(others: Any, value: Any, row: int) -> Any:
    if is_sparse(value):
        import scipy.sparse

        return scipy.sparse.vstack([others[:row], value[[row]], others[row + 1 :]], format="csr")
    return np.concatenate([others[:row], value[[row]], others[row + 1 :]])


def _row(result: Any, row: int) -> Array:
    if not is_sparse(result):
        return result[[row]]
    # A sparse result may be as wide as its widest row.
    entries = result[[row]].tocoo()
    return np.concatenate([entries.col, entries.data])


def _largest(array: Array) -> float:
    sizes = np.abs(array.astype(complex))
    return float(sizes[np.isfinite(sizes)].max(initial=0))


class RowCheck:
    """Refuses a model that has state or mixes rows. `purpose` names the option that asks."""

    def __init__(self, purpose: str, outputs: Sequence[Port], effects: Effects) -> None:
        if effects.on_state:
            raise InvalidArgumentError(
                f"{purpose} needs a model without state, as one row would change it for the next; "
                f"this one has {listed(effects.on_state)}"
            )
        self._purpose, self._outputs, self._is_random = purpose, outputs, bool(effects.random)

    def probe(self, values: list[Any], run: Run, any_size: bool = True) -> bool:
        """Raise if the rows of these values affect each other's results.

        Returns whether that proves anything: it does not if no change of input changed any result.
        """
        rows = values[0].shape[0]
        if rows < 2 or (first := self._tried(run, values)) is None:
            return False
        is_proof = False
        for changed, row in self._changes(values):
            if (results := self._tried(run, changed)) is not None:
                self._compare(first, row, results, row, 0)
                other = (row + 1) % rows
                is_proof |= any(
                    self._differs(_row(a, other), _row(b, other), 0, 0)
                    for a, b in zip(first, results, strict=True)
                )
        # A result may also depend on a row's place, or on the number of rows.
        moved = [rows - 1] if any_size else list(reversed(range(rows)))
        if (results := self._tried(run, [value[moved] for value in values])) is not None:
            self._compare(first, rows - 1, results, 0, _SHARE_BY_ROUNDING)
        return is_proof

    def _changes(self, values: list[Any]) -> Iterator[tuple[list[Any], int]]:
        growth = _GROWTH_IF_RANDOM if self._is_random else _GROWTH
        for others in zip(*(_other_values(value, growth) for value in values), strict=True):
            for row in (0, values[0].shape[0] - 1):
                yield [_with_row(*pair, row) for pair in zip(others, values, strict=True)], row

    def _tried(self, run: Run, values: list[Any]) -> list[Any] | None:
        try:
            results = run(values)
        except CancelledError:
            raise
        except Error:
            return None  # The model does not take these values.
        for port, result in zip(self._outputs, results, strict=True):
            check_rows(self._purpose, port, result, values[0].shape[0])
        return results

    def _compare(
        self, first: list[Any], row: int, results: list[Any], place: int, share: float
    ) -> None:
        for port, before, after in zip(self._outputs, first, results, strict=True):
            whole = before.data if is_sparse(before) else before
            largest = _largest(whole) if _is_real(whole) else 0
            if self._differs(_row(before, row), _row(after, place), share, largest):
                raise InvalidArgumentError(
                    f"{self._purpose} needs a model that treats each row alone, but output "
                    f"'{port.key}' mixes the rows of a batch; run all the rows in one plain call"
                )

    def _differs(self, before: Array, after: Array, share: float, largest: float) -> bool:
        if not _is_real(before) or before.shape != after.shape:
            return not self._is_random and not np.array_equal(before, after)
        if self._is_random:
            slack = _GROWTH_IF_RANDOM**0.5 * (1 + largest)
        else:
            precision = np.finfo(np.result_type(before.dtype, np.float32)).eps
            slack = max(share, 8 * float(precision)) * largest
        return not np.allclose(
            before.astype(complex), after.astype(complex), 0, slack, equal_nan=True
        )
