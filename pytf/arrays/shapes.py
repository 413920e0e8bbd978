"""Giving an array the rank of the tensor being fed. Values never move to fit."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from pytf.arrays.octave import natural
from pytf.base.checks import as_integer, is_empty, wrong
from pytf.base.errors import InvalidArgumentError
from pytf.base.public import option
from pytf.base.results import portable
from pytf.binding import protos
from pytf.binding.tensors import Array

Size = tuple[int, ...]

UNKNOWN_RANK = "unknown"
MOST_AXES = 32


@portable
class Shape(tuple[int | None, ...]):
    """A declared shape, with None for a free dimension. Octave sees a row, with -1 for those."""


def from_sizes(sizes: Any) -> Shape:
    return Shape(None if size < 0 else int(size) for size in sizes)


def from_proto(proto: protos.Message) -> Shape | None:
    return None if proto.unknown_rank else from_sizes(dim.size for dim in proto.dim)


def to_proto(shape: Shape | None) -> protos.Message:
    if shape is None:
        return protos.new("TensorShapeProto", unknown_rank=True)
    dims = [{"size": -1 if size is None else size} for size in shape]
    return protos.new("TensorShapeProto", dim=dims)


def from_user(value: Any, what: str) -> Shape | None:
    """A shape with None, -1 or NaN for a free dimension; None or "unknown" for any rank."""
    if value is None or (isinstance(value, str) and value == UNKNOWN_RANK):
        return None
    sizes = value if isinstance(value, list | tuple) else [value]
    if isinstance(value, np.ndarray):
        sizes = value.ravel().tolist()
    if len(sizes) > MOST_AXES:
        raise wrong(what, f"a shape of at most {MOST_AXES} dimensions", value)
    return from_sizes(
        -1
        if is_empty(size) or (isinstance(size, float) and np.isnan(size))
        else as_integer(size, f"each dimension of {what}", -1, 2**53)
        for size in sizes
    )


def shown(shape: tuple[int | None, ...] | None) -> str:
    if shape is None:
        return "[any rank]"
    return "[" + ",".join("?" if size is None else str(size) for size in shape) + "]"


def compatible(one: tuple[int | None, ...] | None, other: tuple[int | None, ...] | None) -> bool:
    if one is None or other is None:
        return True
    pairs = zip(one, other, strict=False)
    return len(one) == len(other) and all(a == b or None in (a, b) for a, b in pairs)


def misfit(size: Size, declared: Shape | None, what: str) -> InvalidArgumentError:
    given = f"{'x'.join(map(str, size))} array, shape {shown(size)}" if size else "scalar"
    return InvalidArgumentError(f"{what} takes shape {shown(declared)}, not a {given}")


def _at_rank(size: Size, declared: tuple[int | None, ...]) -> Size | None:
    """The shape that an array of this size has at the declared rank, if it fits."""
    rank = len(declared)
    if len(size) <= rank:
        size += (1,) * (rank - len(size))
    elif rank == 1 and len(size) == 2 and (1 in size or size == (0, 0)):
        size = (size[0] * size[1],)
    elif rank == 0 and len(size) <= 2 and set(size) == {1}:
        size = ()
    else:
        return None
    return size if compatible(size, declared) else None


def fit(array: Array, declared: Shape | None, what: str) -> Array:
    """The array at the declared rank. Only axes of length 1 are added or dropped."""
    if declared is None:
        return natural(array)
    shape = _at_rank(array.shape, declared)
    if shape is None:
        raise misfit(array.shape, declared, what)
    return array.reshape(shape)


def _readings(size: Size, declared: Shape) -> Iterable[tuple[Size, str]]:
    """Each shape that labels can make of this size, if it fits, with the shortest such labels."""
    rank = len(declared)
    usual = "BTC" if rank == 3 else f"B{'S' * (rank - 2)}C"
    sizes, found = (*size, *[1] * rank)[:rank], dict[Size, str]()
    # The batch axis may be anywhere, and the channels first or last among the others.
    for others in (usual[1:], usual[-1] + usual[1:-1]):
        for place in (rank - 1, *range(rank - 1)):
            labels = f"{others[:place]}B{others[place:]}"
            shape = tuple(
                sizes[k] for k in sorted(range(rank), key=lambda k: usual.index(labels[k]))
            )
            if compatible(shape, declared):
                found.setdefault(shape, labels.removesuffix("B"))
    return found.items()


def fit_batch(array: Array, declared: Shape | None, what: str) -> Array:
    """As `fit`, but one sample may come without its batch axis."""
    if not declared or array.ndim > len(declared) or declared[0] not in (None, 1):
        return fit(array, declared, what)
    batch = _at_rank(array.shape, declared)
    sample = _at_rank(array.shape, declared[1:]) if array.ndim < len(declared) else None
    if sample is None and batch is not None:
        return array.reshape(batch)
    if sample is None:
        hint = f"; if its axes are in another order, label them with {option('Format')}"
        is_only_a_vector = len(declared) <= 2 and array.size == max(array.shape, default=1)
        would_help = len(declared) > 1 and not is_only_a_vector and _readings(array.shape, declared)
        raise InvalidArgumentError(
            misfit(array.shape, declared, what).reason + hint * bool(would_help)
        )
    if batch not in (None, (1, *sample)):
        ways = (
            f"'{labels}' for {shown(size)}" for size, labels in _readings(array.shape, declared)
        )
        raise InvalidArgumentError(
            f"{what} takes shape {shown(declared)}, and this array could be the batch "
            f"{shown(batch)} or the one sample {shown((1, *sample))}; label its axes with "
            f"{option('Format')}: {' or '.join(ways)}"
        )
    return array.reshape(1, *sample)
