"""Plain values with a little more to them, such as a dict that Octave sees as a struct."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

if TYPE_CHECKING:
    from numpy.typing import NDArray

Class = TypeVar("Class", bound=type)

# The classes that are kept as a value passes from one Python to another, by name
PORTABLE: dict[str, Any] = {"tuple": tuple}


def portable(kind: Class) -> Class:
    """Add a subclass of tuple, list, dict, str or int to `PORTABLE`."""
    PORTABLE[kind.__name__] = kind
    return kind


@portable
class Record(dict[str, Any]):
    """A dict whose keys are also attributes. Octave sees a struct with PascalCase fields."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


@portable
class Records(list[Record]):
    """Records with the same keys. Octave sees a struct array, with its fields even if empty."""

    def __init__(self, keys: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        super().__init__(Record(zip(keys, row, strict=True)) for row in rows)
        self.fields = list(keys)


@portable
class Fetched(list[Any]):
    """The results of a run. Octave sees a lone one as an array, not as a cell."""


@portable
class Gradient(NamedTuple):
    """What `TFModel.gradient` returns. Octave sees a named tuple as several outputs."""

    gradient: "NDArray[Any] | list[NDArray[Any]]"
    output: "NDArray[Any]"


@portable
class Unsigned(int):
    """An integer that Octave sees as uint64, since a double could not hold it."""


@portable
class Text(str):
    """A report, which the Python prompt shows as it would be printed."""

    __repr__ = str.__str__
