"""`Format`: labels that say what each axis of an array means."""

from pytf.arrays.shapes import shown
from pytf.base.checks import wrong
from pytf.base.errors import InvalidArgumentError
from pytf.binding.tensors import Array

_ORDER = "BTSC"


def _labels(value: object) -> str:
    labels = value.upper() if isinstance(value, str) else "?"
    if set(labels) - set(_ORDER) or any(labels.count(label) > 1 for label in "BTC"):
        wanted = "letters from S (space), C (channel), B (batch) and T (time), only S repeated"
        raise wrong("Format", wanted, value)
    return labels if "B" in labels else labels + "B"


def _axes(labels: str) -> list[int]:
    return sorted(range(len(labels)), key=lambda axis: _ORDER.index(labels[axis]))


def arranged(array: Array, format: str, what: str) -> Array:
    """A view with the axes in the order batch, time, space, channel."""
    labels = _labels(format)
    size = array.shape
    if len(format) == 1 and len(size) == 2 and 1 in size:
        size = (array.size,)
    if any(length != 1 for length in size[len(format) :]):
        raise InvalidArgumentError(
            f"Format '{format}' has too few labels for {what}, of shape {shown(size)}"
        )
    size = (*size, *[1] * len(labels))[: len(labels)]
    return array.reshape(size).transpose(_axes(labels))


def restored(array: Array, format: str) -> Array:
    """Undo `arranged` for an array of the same shape, give or take trailing 1s."""
    axes = _axes(_labels(format))
    array = array.reshape((*array.shape, *[1] * len(axes))[: len(axes)])
    return array.transpose([axes.index(axis) for axis in range(len(axes))])
