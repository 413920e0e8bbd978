"""An Octave, run by oct2py, whose shims call back into this process.

oct2py goes one way only and loses types, so objects and arrays travel on pytf's own link, and
oct2py carries a numbered slot in place of each. inst/hosted/__pytf_relay__.m is the other end.
"""

import functools
import inspect
import os
import sys
import weakref
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from pytf import resetting
from pytf.base import installation
from pytf.base.checks import wrong
from pytf.base.errors import InvalidArgumentError, UnavailableError, not_found
from pytf.base.public import Object, labelled
from pytf.base.system.channel import Janitor, Spool
from pytf.binding.library import silenced
from pytf.remote.octave.server import Server

_SLOT = "pytf_slot__"
# If Python is killed, Octave would leave a file of its variables in the current folder.
_NO_DUMP = "crash_dumps_octave_core (false);"


def _mapped(value: Any, swap: Callable[[Any], Any]) -> Any:
    """Nested containers with `swap` applied to each part, before looking inside it.

    A container in which nothing is swapped is returned itself, so oct2py sees what it always did.
    """
    if (swapped := swap(value)) is not value:
        return swapped
    if isinstance(value, dict) and (changes := _changes(value.items(), swap)):
        from oct2py import Struct

        value = (Struct if isinstance(value, Struct) else dict)({**value, **changes})
    elif isinstance(value, list | tuple | set) and (changes := _changes(enumerate(value), swap)):
        items = [changes.get(position, item) for position, item in enumerate(value)]
        value = tuple(items) if isinstance(value, tuple) else items
    elif isinstance(value, np.ndarray) and value.dtype.hasobject:
        value = value.copy()
        plain = value.view(np.ndarray)
        for cells in [plain[name] for name in plain.dtype.names or ()] or [plain]:
            for index, item in _changes(np.ndenumerate(cells), swap).items():
                cells[index] = item
    return value


def _changes(items: Iterable[tuple[Any, Any]], swap: Callable[[Any], Any]) -> dict[Any, Any]:
    return {key: new for key, item in items if (new := _mapped(item, swap)) is not item}


def _holds_object(value: Any) -> bool:
    found: list[bool] = []

    def look(part: Any) -> Any:
        found.append(isinstance(part, Object))
        return part

    _mapped(value, look)
    return any(found)


def _for_link(value: Any, settings: Any, converts_integers: bool) -> Any:
    """The value in the form for the link, or None if it is left to oct2py."""
    if _is_number_list(value):
        numbers = np.array(value, object)
        is_logical = numbers.size and all(isinstance(number, bool) for number in numbers.flat)
        return _for_link(numbers.astype(bool), settings, False) if is_logical else None
    if isinstance(value, bytes):
        return np.array(value, object)
    if isinstance(value, np.ndarray | np.generic):
        kind = "f" if value.dtype.name == "bfloat16" else value.dtype.kind
        is_strings = kind == "O" and value.size and all(isinstance(s, bytes) for s in value.flat)
        is_carried = is_strings or kind in ("fbc" if converts_integers else "fbciu")
        if not is_carried or isinstance(value, np.ma.MaskedArray):
            return None
        return value.reshape(-1, 1) if value.ndim == 1 and settings.oned_as == "column" else value
    if isinstance(value, str):
        return None if value.isascii() and "\0" not in value else value
    if isinstance(value, int) and 2**53 < abs(value) < 2**63 and not converts_integers:
        return np.int64(value)
    return value if isinstance(value, Object | bool) else None


def _is_number_list(value: Any) -> bool:
    """oct2py makes a matrix of such a list, so its items must stay as they are."""
    return isinstance(value, list) and all(
        isinstance(item, int | float | complex) or _is_number_list(item) for item in value
    )


class _Link:
    def __init__(self, temporary: list[str]) -> None:
        spool = Spool()
        self.greeting = (
            installation.version(),
            str(os.getpid()),
            bytes(spool.disk),
            bytes(spool.ram),
        )
        self.janitor = Janitor([*spool.folders, *temporary])
        self.server = Server(spool)
        self.to_octave: list[Any] = []
        self.from_octave: list[Any] = []
        self.server.extras |= {
            "host.take": self._take,
            "host.put": self._put,
            "pytf.reset": self._reset,
        }
        self._process = os.getpid()

    def _take(self) -> tuple[Any, ...]:
        return tuple(self.to_octave)

    def _put(self, *values: Any) -> None:
        self.from_octave = [
            np.array(v, order="K") if isinstance(v, np.ndarray) else v for v in values
        ]

    def _reset(self) -> None:
        self.server.handles.clear()
        resetting.give_back_memory()

    def close(self) -> None:
        if self._process == os.getpid():
            self.server.stop()
            self.server.spool.remove()
            self.janitor.dismiss()


def _temporary_folders(session: Any) -> list[str]:
    """oct2py removes these at exit, but not if Python is killed."""
    folders = [session._engine.tmp_dir] if session._engine else []
    return [*folders, session.settings.temp_dir] if session._temp_dir_owner else folders


@functools.cache
def _hosted_class(base: Any) -> type:
    class Hosted(base):
        _pytf: _Link | None = None
        # Only a session that pytf started keeps the types in calls that make no use of pytf.
        _always_keeps_types = _converts_integers = False

        def _connect(self) -> None:
            if self._pytf is None:
                self._pytf = _Link(_temporary_folders(self))
                self._pytf_closer = weakref.finalize(self, self._pytf.close)
            self._pytf.server.handles.clear()
            # Paths go as bytes, since oct2py cuts short a string that is not ASCII.
            shims = installation.OCTAVE_PACKAGE / "inst"
            super()._feval("addpath", [bytes(shims), bytes(shims / "hosted")])
            super()._feval("__pytf__", ["host", 2.0, self._pytf.greeting], nout=1)

        def restart(self) -> None:
            super().restart()
            self._connect()

        def exit(self) -> None:
            super().exit()
            if self._pytf:
                self._pytf_closer()
                self._pytf = None

        def _feval(self, func_name: str, func_args: Any = (), **options: Any) -> Any:
            link = self._pytf
            if link is None:
                return super()._feval(func_name, func_args, **options)

            keeps_types = self._always_keeps_types or _holds_object(func_args)
            carried: list[Any] = []

            def to_slot(value: Any) -> Any:
                if (item := _for_link(value, self.settings, self._converts_integers)) is None:
                    # A new list keeps the search from going on into its items.
                    return list(value) if _is_number_list(value) else value
                carried.append(item)
                return {_SLOT: len(carried)}

            def from_slot(value: Any) -> Any:
                if not (isinstance(value, dict) and _SLOT in value):
                    return value
                found = link.from_octave[int(np.ravel(value[_SLOT])[0]) - 1]
                is_scalar = isinstance(found, np.ndarray) and found.size == 1
                return (
                    found.flat[0] if is_scalar and not self.settings.keep_matlab_shapes else found
                )

            arguments = [_mapped(each, to_slot) if keeps_types else each for each in func_args]
            call = {
                "name": func_name,
                "count": len(carried),
                "keeps_types": float(keeps_types),
                "goes_to_python": float(not options.get("store_as") and options.get("nout") != -1),
            }
            # oct2py makes a call within this one to read a pointer that is inside a container.
            outer, link.to_octave = link.to_octave, carried
            try:
                result = super()._feval("__pytf_relay__", [call, *arguments], **options)
                return _mapped(result, from_slot) if link.from_octave else result
            finally:
                link.to_octave, link.from_octave = outer, []

    Hosted.__name__ = Hosted.__qualname__ = base.__name__
    return Hosted


@functools.cache
def _tidy_after_default_session(is_ours: bool) -> Janitor:
    """Importing oct2py starts an Octave of its own."""
    import oct2py

    default = getattr(oct2py, "octave", None)
    if is_ours and default:
        default.eval(_NO_DUMP)
    return Janitor(_temporary_folders(default) if default else [])


def _connected(session: Any) -> Any:
    if not hasattr(type(session), "_pytf"):
        session.__class__ = _hosted_class(session.__class__)
        session._connect()
    return session


def _started(options: dict[str, Any]) -> Any:
    import oct2py

    known = list(inspect.signature(oct2py.Oct2Py).parameters)
    for name in options.keys() - known:
        raise not_found("option", name, known)
    try:
        with silenced():
            session = oct2py.Oct2Py(**options)
    except oct2py.Oct2PyError as problem:
        raise UnavailableError(f"cannot start Octave; is it on the PATH? ({problem})") from None
    session.eval(_NO_DUMP)
    session._always_keeps_types = True
    session._converts_integers = bool(options.get("convert_to_float"))
    return _connected(session)


@labelled
def octave(existing: Any = None, **options: Any) -> Any:
    """An `oct2py.Oct2Py` that shares this process's models; or `existing`, made to.

    `push`, `pull` and function calls pass pytf objects by reference. A new session takes the
    `options` of `oct2py.Oct2Py`, and passes arrays with their types. An existing one does so only
    in calls that use pytf, and is otherwise unchanged.

    >>> with pytf.octave() as oc:
    ...     oc.push("model", pytf.TFModel(pytf.sample_model()))
    ...     oc.eval("model.predict ([1 2 3]);", nout=1)
    array([[ 3.,  7., 13.]], dtype=float32)
    """
    is_first = "oct2py" not in sys.modules
    # Without a screen, Octave complains each time that oct2py asks for its version.
    with silenced():
        import oct2py

    _tidy_after_default_session(is_first)
    if existing is None:
        return _started(options)
    if not isinstance(existing, oct2py.Oct2Py):
        raise wrong("the argument", "an oct2py.Oct2Py", existing)
    if options:
        raise InvalidArgumentError("options are for a new session, not for an existing one")
    return _connected(existing)
