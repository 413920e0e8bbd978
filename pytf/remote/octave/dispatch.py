"""Octave's calls as Python's: names respelled, and Name/Value pairs made keyword arguments.

Everything is read from the signatures, so a new method needs no change here.
"""

import collections
import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from numpy import ndarray

import pytf
from pytf.base.checks import wrong
from pytf.base.errors import InvalidArgumentError, NotFoundError, listed, not_found
from pytf.base.public import Fetched, pascal_case, snake_case
from pytf.base.tables import counted
from pytf.remote.handles import Handles
from pytf.remote.octave.protocol import NO_OBJECT

Parameter = inspect.Parameter
_MADE_BY = {
    "TF_Callable": "TF_Session.makeCallable",
    "TF_Function": "TF_Graph.toFunction",
    "TF_Operation": "TF_Graph.op or TF_Graph.operation",
    "TF_OperationDescription": "TF_Graph.newOperation",
}
# A call holds no object, only its handle, so it can be kept without keeping a model in memory.
Call = Callable[[Handles], Any]


class Entry:
    """How to call one public function, or one member of a public class, with Octave's arguments."""

    def __init__(self, function: Callable[..., Any], is_method: bool) -> None:
        parameters = list(inspect.signature(function).parameters.values())[int(is_method) :]
        by_kind = collections.defaultdict(list)
        for parameter in parameters:
            by_kind[parameter.kind].append(parameter)
        positional = by_kind[Parameter.POSITIONAL_ONLY] + by_kind[Parameter.POSITIONAL_OR_KEYWORD]
        self.names = [p.name for p in positional]
        self.least = sum(p.default is p.empty for p in positional)
        self.most = 2**31 if by_kind[Parameter.VAR_POSITIONAL] else len(positional)
        self.options = {p.name.replace("_", ""): p.name for p in by_kind[Parameter.KEYWORD_ONLY]}
        self.takes_any_option = bool(by_kind[Parameter.VAR_KEYWORD])
        self.options_start = getattr(function, "options_start", None)

    def split(self, target: Any, arguments: list[Any]) -> tuple[list[Any], dict[str, Any]]:
        count = len(arguments)
        if self.options_start:
            count = min(count, self.options_start(target, arguments))
        elif (self.options or self.takes_any_option) and count > self.least:
            # Options come in pairs, so what is left over is the one optional argument.
            count = min(self.least + (count - self.least) % 2, self.most)
        if not self.least <= count <= self.most:
            raise InvalidArgumentError(
                f"got {counted(count, 'argument')}, but takes "
                f"({', '.join(name.upper() for name in self.names)})"
            )
        if count == len(arguments):
            return arguments, {}
        return arguments[:count], self._options(arguments[count:])

    def _options(self, pairs: list[Any]) -> dict[str, Any]:
        known = [pascal_case(name) for name in self.options.values()]
        options = {}
        for position in range(0, len(pairs), 2):
            name = pairs[position]
            if not isinstance(name, str):
                raise wrong("an extra argument", f"an option's name ({listed(known)})", name)
            keyword = self.options.get(name.lower(), name if self.takes_any_option else None)
            if keyword is None:
                raise not_found("option", name, known)
            if position + 1 == len(pairs):
                raise InvalidArgumentError(f"option '{name}' has no value")
            if keyword in self.names:
                raise InvalidArgumentError(f"'{name}' is an argument, not an option")
            options[keyword] = pairs[position + 1]
        return options


@functools.cache
def _function(path: str) -> tuple[Callable[..., Any], Entry]:
    """Such as "TFModel", "TF_Session.fromSavedModel" or "pytf.share"."""
    owner, _, member = path.removeprefix("pytf.").partition(".")
    function = getattr(pytf, owner) if owner in pytf.__all__ else None
    if member and not member.startswith("_"):
        function = getattr(function, snake_case(member), None)
    if inspect.isclass(function) and function.__name__ in _MADE_BY:
        raise InvalidArgumentError(f"it cannot be made directly; use {_MADE_BY[function.__name__]}")
    if not callable(function):
        raise NotFoundError(f"pytf has no '{path[:80]}'")
    if inspect.isclass(function):
        return function, Entry(function.__init__, is_method=True)
    return function, Entry(function, is_method=False)


@functools.cache
def _member(kind: type, path: str) -> tuple[str, Entry | None]:
    """The Python name for "Class.member", and its entry unless it is a property."""
    name = path.rpartition(".")[2]
    python_name = {"call": "__call__", "disp": "__repr__"}.get(name) or snake_case(name)
    member = None if name.startswith("_") else getattr(kind, python_name, None)
    if member is None:
        raise NotFoundError(f"{kind.__name__} has no '{name[:80]}'")
    return python_name, None if isinstance(member, property) else Entry(member, is_method=True)


def prepare(
    path: str, handle: int, arguments: list[Any], handles: Handles, extras: Mapping[str, Any]
) -> Call:
    """A call such as "TFModel.predict", or "TFModel.predict 2" for two outputs, ready to make."""
    path, _, count = path.partition(" ")
    wanted = int(count) if count.isdecimal() else 1
    if handle == NO_OBJECT:
        function, entry = (extras[path], None) if path in extras else _function(path)
        positional, options = entry.split(None, arguments) if entry else (arguments, {})
        return lambda _: _as_outputs(function(*positional, **options), wanted)
    target = handles.get(handle)
    # A proxy answers with the class that it stands for.
    name, entry = _member(target.__class__, path)
    if entry is None:
        access = setattr if arguments else getattr
        return lambda handles: access(handles.get(handle), name, *arguments)
    positional, options = entry.split(target, arguments)

    def call(handles: Handles) -> Any:
        result = getattr(handles.get(handle), name)(*positional, **options)
        return result if wanted == 1 and type(result) is ndarray else _as_outputs(result, wanted)

    return call


def _as_outputs(result: Any, wanted: int) -> Any:
    """What Octave gets when it asks for `wanted` outputs: one value, or a tuple of several."""
    if wanted > 1:
        several = result if isinstance(result, tuple | Fetched) else [result]
        if len(several) < wanted:
            raise InvalidArgumentError(f"{wanted} outputs were asked for, of {len(several)}")
        return tuple(several[:wanted])
    if isinstance(result, Fetched) and len(result) == 1:
        return result[0]
    # A named tuple is a list of return values, of which Octave takes the first.
    return result[0] if hasattr(result, "_fields") else result
