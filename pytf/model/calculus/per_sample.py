"""Each sample's Jacobian and Hessian.

One run gives one row or column of those for the whole batch. If the model treats each sample
alone, one run on many copies of the batch gives many.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pytf.arrays import shapes
from pytf.base import caller
from pytf.base.errors import Error, InvalidArgumentError, listed
from pytf.binding.tensors import Array
from pytf.graph import effects
from pytf.model.calculus.derivatives import Derivative, Run

# A run on copies has at most this many rows, and this many values in its inputs and output.
_MOST_ROWS, _MOST_VALUES = 2048, 1 << 18
_PROBE_ROWS, _PROBE_COPIES = 4, 3
_MOST_PROOFS = 100
# An array's shape and type
Form = tuple[tuple[int, ...], np.dtype[Any]]


class _Leak(Exception):
    """A copy of the batch affected another."""


class _Batch(NamedTuple):
    """`is_copied` says which inputs have rows. It is empty if the batch may not be copied."""

    arrays: list[Array]
    xs: list[Array]
    y: Array
    is_copied: list[bool]

    def copied(self, count: int, rows: int | None = None) -> list[Array]:
        if count == 1:
            return self.arrays
        pairs = zip(self.arrays, self.is_copied, strict=True)
        return [_repeated(array[:rows], count) if has_rows else array for array, has_rows in pairs]


def _repeated(array: Array, count: int) -> Array:
    return array[None].repeat(count, 0).reshape(-1, *array.shape[1:])


def _width(array: Array) -> int:
    return math.prod(array.shape[1:])


def _one_hots(forms: tuple[Form, ...], start: int, stop: int, idle: int) -> list[Array]:
    """For each form: `idle` copies that are zero, and then one with a 1 for each choice."""
    widths = [math.prod(shape[1:]) for shape, _ in forms]
    arrays = []
    for (shape, dtype), places in zip(
        forms, np.unravel_index(range(start, stop), widths), strict=True
    ):
        hot = np.zeros((idle + stop - start, shape[0], math.prod(shape[1:])), dtype)
        hot[np.arange(idle, len(hot)), :, places] = 1
        arrays.append(hot.reshape(-1, *shape[1:]))
    return arrays


# A loop of small calls needs the same ones each time.
_small_one_hots = functools.lru_cache(maxsize=4)(_one_hots)


def _sweep(run: Run, batch: _Batch, axes: Sequence[Array], likes: Sequence[Array]) -> list[Array]:
    """The results, shaped as `likes`, for each choice of one value in each of `axes`.

    Each comes as rows x choices x values.
    """
    forms, rows = tuple((axis.shape, axis.dtype) for axis in axes), len(batch.y)
    total = math.prod(map(_width, axes))
    values = sum(array.size for array in (*batch.arrays, *batch.xs, batch.y))
    room = min(_MOST_ROWS // max(rows, 1), _MOST_VALUES // max(values, 1))
    # One copy gets no weight. It shows any mixing that these very values bring about.
    idle = int(bool(batch.is_copied) and min(room - 1, total) > 1)
    count = room - 1 if idle else 1
    gathered = [np.empty((rows, total, _width(like)), like.dtype) for like in likes]
    for start in range(0, total if rows else 0, count):
        caller.checkpoint()
        stop = min(start + count, total)
        hot = (_small_one_hots if idle else _one_hots)(forms, start, stop, idle)
        copies = idle + stop - start
        for whole, result in zip(gathered, run([*batch.copied(copies), *hot]), strict=False):
            by_copy = result.reshape(copies, rows, whole.shape[2])
            if idle and (np.abs(by_copy[0]) > 0).any():
                raise _Leak
            whole[:, start : start + count] = by_copy[idle:].swapaxes(0, 1)
    return gathered


def _is_close(one: Array, other: Array) -> bool:
    one, other = one.astype(float), other.astype(float)
    slack = 1e-4 * np.abs(other).max(initial=0)
    return one.shape == other.shape and bool(np.all(np.abs(one - other) <= slack))


def _moved(array: Array, random: np.random.Generator) -> Array:
    if array.dtype.kind != "f":
        return array
    step = 0.1 * float(np.abs(array).max(initial=0)) + 0.1
    return np.asarray(array + step * random.uniform(0.5, 1, array.shape), array.dtype)


class PerSample:
    """Gives an array for each source of a derivative, and then the output."""

    def __init__(self, derivative: Derivative) -> None:
        self._derivative, live = derivative, derivative.live
        if random := [op for op in live.effects.random if op != effects.KERAS_SEED]:
            raise InvalidArgumentError(
                f"the model draws new random numbers at each run ({listed(random)}), and a "
                "Jacobian takes many runs; use gradient, which takes one"
            )
        for source in (each for each in derivative.sources if each.kind == "variable"):
            raise InvalidArgumentError(
                f"the variable '{source.name}' has no rows for the samples; use gradient"
            )
        # For each number of rows and revision of the weights: whether the batch may be copied
        self._proofs: dict[tuple[int, int], bool] = {}
        self._goes_forward: dict[int, bool] = {}

    def jacobian(self, arrays: list[Array]) -> list[Array]:
        return self._computed(self._jacobians, arrays)

    def hessian(self, arrays: list[Array]) -> list[Array]:
        return self._computed(self._hessians, arrays)

    def _computed(
        self, compute: Callable[[_Batch], list[Array]], arrays: list[Array]
    ) -> list[Array]:
        *xs, y = self._derivative.ends(arrays)
        for x in (x for x in xs if not (x.ndim and y.ndim and len(x) == len(y))):
            raise InvalidArgumentError(
                f"a derivative for each sample needs one output row for each input row, but the "
                f"input is {shapes.shown(x.shape)} and the output {shapes.shown(y.shape)}; "
                "use gradient with Weights"
            )
        live = self._derivative.live
        has_rows = [
            array.shape[:1] == y.shape[:1] and (spec.shape or (None,))[0] is None
            for array, spec in zip(arrays, live.specs, strict=True)
        ]
        batch, key = _Batch(arrays, xs, y, has_rows), (len(y), live.revision())
        if not self._proofs.get(key):
            self._refuse_mixing(arrays, y)
        if key not in self._proofs:
            if len(self._proofs) > _MOST_PROOFS:
                self._proofs.clear()
            self._proofs[key] = self._may_copy(batch)
        try:
            return [*compute(batch if self._proofs[key] else batch._replace(is_copied=[])), y]
        except _Leak:
            self._proofs[key] = False
            return self._computed(compute, arrays)

    def _jacobians(self, batch: _Batch) -> list[Array]:
        xs, y = batch.xs, batch.y
        if 2 * sum(map(_width, xs)) < _width(y) and self._can_go_forward(batch):
            pairs = zip(self._derivative.changes, xs, strict=True)
            found = [_sweep(run, batch, [x], [y])[0].swapaxes(1, 2) for run, x in pairs]
        else:
            found = _sweep(self._derivative.weighted, batch, [y], xs)
        return [each.reshape(*y.shape, *x.shape[1:]) for each, x in zip(found, xs, strict=True)]

    def _hessians(self, batch: _Batch) -> list[Array]:
        y = batch.y
        return [
            _sweep(run, batch, [y, x], [x])[0].reshape(*y.shape, *x.shape[1:], *x.shape[1:])
            for run, x in zip(self._derivative.curvatures, batch.xs, strict=True)
        ]

    def _can_go_forward(self, batch: _Batch) -> bool:
        """Whether derivatives along directions exist, and agree with the gradient."""
        derivative, revision = self._derivative, self._derivative.live.revision()
        if revision not in self._goes_forward and not derivative.has_loops:
            random, agrees = np.random.default_rng(0), True
            weights = random.normal(size=batch.y.shape).astype(batch.y.dtype)
            slopes = derivative.weighted([*batch.arrays, weights])
            try:
                # Along the slope, the weighted output grows by the slope's square.
                for run, slope in zip(derivative.changes, slopes, strict=False):
                    growth = np.vdot(run([*batch.arrays, slope])[0].astype(float), weights)
                    agrees &= 0.999 * growth < np.square(slope, dtype=float).sum() < 1.001 * growth
            except Error:
                agrees = False
            self._goes_forward = {revision: bool(agrees)}
        return self._goes_forward.get(revision, False)

    def _may_copy(self, batch: _Batch) -> bool:
        live = self._derivative.live
        if live.effects.on_state or any(field.parts for field in live.signature.inputs):
            return False
        # The proof is kept for other values, and a solver's first ones are often all zero.
        random = np.random.default_rng(0)
        batch = batch._replace(arrays=[_moved(array, random) for array in batch.arrays])
        copies = _PROBE_COPIES + (len(batch.y) == _PROBE_COPIES * _PROBE_ROWS)
        arrays = batch.copied(copies, _PROBE_ROWS)
        try:
            *xs, y = self._derivative.ends(arrays)
            alone = self._derivative.ends(batch.arrays)[-1]
            is_same = _is_close(y, _repeated(alone[:_PROBE_ROWS], copies))
            is_same = is_same and all(len(x) == len(y) for x in xs)
            return is_same and not self._mixes(arrays, y)
        except Error:
            return False  # The model takes only certain values, or numbers of rows.

    def _refuse_mixing(self, arrays: list[Array], y: Array) -> None:
        if self._mixes(arrays, y):
            raise InvalidArgumentError(
                f"output '{self._derivative.result.name}' mixes the samples of a batch, so they "
                "have no Jacobians of their own; pass one sample, or use gradient"
            )

    def _mixes(self, arrays: list[Array], y: Array) -> bool:
        """Weigh the outputs of half the samples; the other half must then get no gradient.

        The halves go by each bit of the index in turn, so that any two samples are apart once.
        """
        random, rows = np.random.default_rng(0), len(y)
        for bit in range(max(rows - 1, 0).bit_length()):
            for side in (0, 1):
                caller.checkpoint()
                probed = (np.arange(rows) >> bit) % 2 == side
                weights = random.uniform(0.5, 1.5, y.shape).astype(y.dtype)
                weights[~probed] = 0
                *slopes, _ = self._derivative.weighted([*arrays, weights])
                if any((np.abs(slope[~probed]) > 0).any() for slope in slopes):
                    return True
        return False
