"""Whether a model treats each row of a batch alone, as splitting or merging batches needs.

A probe runs some rows, changes a part of them, and looks at the results of the others.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pytf.arrays import ragged
from pytf.arrays.values import is_sparse
from pytf.base.errors import Error, InvalidArgumentError, listed
from pytf.binding.tensors import Array
from pytf.formats.signature import Field
from pytf.model.backend import Backend
from pytf.model.rows import check_rows

# At another place or in another batch, a row may meet another kernel, which rounds differently.
_ROUNDING, _ROUNDING_IN_16_BITS = 1e-3, 0.05
# How much larger the changed rows are made. More is needed to stand out against random noise.
_GROWTH, _GROWTH_IF_RANDOM = 100, 1e8

# A probe takes only a few rows that are this large.
LARGE_ROW_BYTES, LARGE_PROBE_ROWS = 1 << 16, 3

# From a value for each input that has rows, to the result for each output
Run = Callable[[list[Any]], list[Any]]


def _is_real(array: Array) -> bool:
    return array.dtype.kind in "fc" or array.dtype.name == "bfloat16"


def _other_values(value: Any, growth: float) -> list[Any]:
    """Four values to try in place of this one. The model may well refuse some of them."""
    rolled = value[np.roll(np.arange(value.shape[0]), 1)]
    if is_sparse(value):
        return [rolled, value * 0, value * int(growth), value * -int(growth)]
    if ragged.is_rows(value):
        # Rows of unequal length may be of any type, so they are only moved and shortened.
        short = [np.fromiter((row[:n] for row in value), object, len(value)) for n in (1, -1)]
        return [rolled, rolled, *short]
    if value.dtype.hasobject:
        return [rolled, np.full_like(value, b""), value + b" " + value, np.full_like(value, b"1")]
    with np.errstate(all="ignore"):
        if _is_real(value):
            step = growth * np.random.default_rng(0).uniform(1, 2, value.shape) * (abs(value) + 1)
        else:
            step = np.ones(value.shape, int)
        more, less = ((value + each).astype(value.dtype) for each in (step, -step))
    return [rolled, np.zeros_like(value), more, less]


def _mixed(value: Any, others: Any, is_kept: Array) -> Any:
    """The kept rows of `value`, and the rest from `others`."""
    rows = np.arange(len(is_kept)) + len(is_kept) * ~is_kept
    if is_sparse(value):
        import scipy.sparse

        return scipy.sparse.vstack([value, others], format="csr")[rows]
    return np.concatenate([value, others])[rows]


def _rows(result: Any, rows: Array) -> Array:
    if isinstance(result, list):
        return ragged.flattened([result[row] for row in rows])
    if not is_sparse(result):
        return result[rows]
    # A sparse result may be as wide as its widest row.
    entries = result[rows].tocoo()
    return np.concatenate([entries.row, entries.col, entries.data])


def _largest(array: Array) -> float:
    sizes = np.abs(array.astype(complex))
    return float(sizes[np.isfinite(sizes)].max(initial=0))


def refuse_effects(purpose: str, backend: Backend) -> None:
    if found := backend.effects().all:
        raise InvalidArgumentError(
            f"{purpose} needs a model without state or randomness, not {listed(found)}"
        )


class RowCheck:
    """Refuses a model that has state or mixes rows. `purpose` names the option that asks."""

    def __init__(self, purpose: str, backend: Backend, outputs: Sequence[Field]) -> None:
        effects = backend.effects()
        if state := effects.on_state:
            raise InvalidArgumentError(
                f"{purpose} needs a model without state, as one row would change it for the next; "
                f"this one has {listed(state)}"
            )
        self._purpose, self._outputs = purpose, outputs
        self._is_random = bool(effects.random)
        self._acts_outside = bool(effects.outside)
        self._rounding = _ROUNDING_IN_16_BITS if backend.may_use_16_bits() else _ROUNDING

    def probe(self, values: list[Any], run: Run) -> bool | None:
        """Raise if the rows of these values affect each other's results.

        Returns None if the model does not take the values. Otherwise it returns whether the probe
        proves anything, which it does not if no change of input changed any result.
        """
        rows = np.arange(values[0].shape[0])
        if len(rows) < 2 or (first := self._tried(run, values)) is None:
            return None
        noise = self._noise(run, values, first)
        # A result may depend on a row's place, or on the number of rows.
        for moved in (np.roll(rows, 1), rows[-1:]):
            if (results := self._tried(run, [value[moved] for value in values])) is not None:
                self._compare(first, moved, results, rows[: len(moved)], noise, self._rounding)
        # A model that may write files must not be given values that the user never gave it.
        if self._acts_outside:
            return False
        growth = _GROWTH_IF_RANDOM if self._is_random else _GROWTH
        rolled, zeros, more, less = zip(*(_other_values(v, growth) for v in values), strict=True)
        early, even = rows < len(rows) // 2, rows % 2 == 0
        is_proof = False
        for others, is_kept in [
            (more, early), (more, ~early), (less, early), (less, ~early),
            (zeros, even), (rolled, ~even),
        ]:  # fmt: skip
            changed = [_mixed(*pair, is_kept) for pair in zip(values, others, strict=True)]
            if (results := self._tried(run, changed)) is not None:
                self._compare(first, rows[is_kept], results, rows[is_kept], noise)
                is_proof |= any(
                    not np.array_equal(_rows(before, rows), _rows(after, rows))
                    for before, after in zip(first, results, strict=True)
                )
        return is_proof

    def check_overlap(self, values: list[Any], size: int, run: Run) -> None:
        """Raise if the rows that the first and the last `size` have in common differ in results."""
        start = values[0].shape[0] - size
        first, last = (self._tried(run, [v[k : k + size] for v in values]) for k in (0, start))
        if first is not None and last is not None:
            noise = self._noise(run, [value[:size] for value in values], first)
            shared = np.arange(start, size)
            self._compare(first, shared, last, shared - start, noise, self._rounding)

    def _tried(self, run: Run, values: list[Any]) -> list[Any] | None:
        try:
            results = run(values)
        except Error:
            return None  # The model does not take these values.
        for field, result in zip(self._outputs, results, strict=True):
            check_rows(self._purpose, field, result, values[0].shape[0])
        return results

    def _noise(self, run: Run, values: list[Any], first: list[Any]) -> list[float]:
        """For each output, the most that chance could change it."""
        if not self._is_random:
            return [0.0] * len(first)
        noise = []
        for one, other in zip(first, run(values), strict=True):
            is_plain = isinstance(one, np.ndarray) and _is_real(one) and one.shape == other.shape
            # Two runs may be equal by chance, and then say nothing of the next.
            seen = _largest(one - other) or 1 + _largest(one) if is_plain else math.inf
            noise.append(_GROWTH * seen)
        return noise

    def _compare(
        self,
        first: list[Any],
        rows: Array,
        results: list[Any],
        places: Array,
        noise: list[float],
        rounding: float = 1e-6,
    ) -> None:
        """Raise unless these rows of the first results are at these places in the others."""
        for field, whole, result, slack in zip(self._outputs, first, results, noise, strict=True):
            before, after = _rows(whole, rows), _rows(result, places)
            if _is_real(before) and before.shape == after.shape:
                slack += rounding * _largest(whole if isinstance(whole, np.ndarray) else before)
                pair = before.astype(complex), after.astype(complex)
                is_same = math.isinf(slack) or np.allclose(*pair, 0, slack, equal_nan=True)
            else:
                is_same = bool(slack) or np.array_equal(before, after)
            if not is_same:
                raise InvalidArgumentError(
                    f"{self._purpose} needs a model that treats each row alone, but output "
                    f"'{field.key}' mixes the rows of a batch; run all the rows in one plain call"
                )


def has_large_independent_rows(backend: Backend, arrays: list[Array]) -> bool:
    """Whether the sample's rows are large, and the model is shown to treat each alone."""
    fields = (*backend.signature.inputs, *backend.signature.outputs)
    if not arrays or any(field.parts or not field.shape or field.shape[0] for field in fields):
        return False
    if len(set(map(len, arrays))) > 1 or sum(a[1:2].nbytes for a in arrays) < LARGE_ROW_BYTES:
        return False
    check = RowCheck("optimize", backend, backend.signature.outputs)
    try:
        return bool(check.probe([a[:LARGE_PROBE_ROWS] for a in arrays], backend.reference.run))
    except Error:
        return False
