"""Octave's calls as Python's: names respelled, and Name/Value pairs made keyword arguments.

Everything is read from the signatures, so a new method needs no change here.
"""

import collections
import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from pytf.base import exports
from pytf.base.checks import wrong
from pytf.base.errors import InvalidArgumentError, NotFoundError, listed, not_found
from pytf.base.public import pascal_case, snake_case
from pytf.base.results import Fetched
from pytf.base.tables import counted
from pytf.remote import members
from pytf.remote.handles import Handles
from pytf.remote.octave.protocol import NO_OBJECT
from pytf.remote.octave.requests import Head

Parameter = inspect.Parameter
MADE_BY = {
    "TF_Callable": "TF_Session.makeCallable",
    "TF_Function": "TF_Graph.toFunction",
    "TF_Operation": "TF_Graph.op or TF_Graph.operation",
    "TF_OperationDescription": "TF_Graph.newOperation",
}
# A call looks its object up by the handle each time, so keeping it keeps no model in memory.
Call = Callable[[], Any]


class Parameters:
    """A function's parameters, and how Octave's arguments map to them."""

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
def _function(path: str) -> tuple[Callable[..., Any], Parameters]:
    """For a name such as "TFModel", "TF_Session.fromSavedModel" or "pytf.share"."""
    owner, _, member = path.removeprefix("pytf.").partition(".")
    if owner in MADE_BY:
        raise InvalidArgumentError(f"it cannot be made directly; use {MADE_BY[owner]}")
    if (function := exports.find(owner)) is None:
        raise NotFoundError(f"pytf has no '{path[:80]}'")
    function = members.find(function, snake_case(member)) if member else function
    if inspect.isclass(function):
        return function, Parameters(function.__init__, is_method=True)
    return function, Parameters(function, is_method=False)


@functools.cache
def _member(kind: type, path: str) -> tuple[str, Parameters | None]:
    """The Python name for "Class.member", and its parameters unless it is a property."""
    name = snake_case(path.rpartition(".")[2])
    name = {"call": "__call__", "disp": "__repr__"}.get(name, name)
    member = members.find(kind, name)
    return name, None if isinstance(member, property) else Parameters(member, is_method=True)


def prepare(head: Head, arguments: list[Any], handles: Handles, extras: Mapping[str, Any]) -> Call:
    """The call that a request asks for, ready to make."""
    handle, wanted = head.handle, head.outputs
    if head.name in extras:
        return functools.partial(extras[head.name], *arguments)
    if handle == NO_OBJECT:
        function, declared = _function(head.name)
        given, options = declared.split(None, arguments)
        return lambda: _as_outputs(function(*given, **options), wanted)
    target = handles.get(handle)
    name, parameters = _member(target.__class__, head.name)
    given, options = parameters.split(target, arguments) if parameters else (arguments, {})
    # Python asks for a second result by this option, and Octave by its number of outputs.
    if wanted > 1 and parameters and "withoutput" in parameters.options:
        options["with_output"] = True
    return lambda: _as_outputs(members.use(handles.get(handle), name, given, options), wanted)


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
