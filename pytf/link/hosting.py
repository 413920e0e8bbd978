"""An Octave, run by oct2py, whose shims call back into this process.

oct2py goes one way only and loses types, so objects and arrays travel on pytf's own link, and
oct2py carries a numbered slot in place of each. inst/__pytf_relay__.m is the other end.
"""

import functools
import os
import sys
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from pytf.base import installation
from pytf.base.checks import wrong
from pytf.base.errors import UnavailableError
from pytf.base.public import Object, labelled
from pytf.binding.library import silenced
from pytf.link import resetting
from pytf.link.server import Server
from pytf.link.spool import Janitor, Spool

_SLOT = "pytf_slot__"
# If Python is killed, Octave would leave a file of its variables in the current folder.
_NO_DUMP = "crash_dumps_octave_core (false);"


def _mapped(value: Any, swap: Callable[[Any], Any]) -> Any:
    """A copy of nested containers, with `swap` applied to each part before looking inside it."""
    if (swapped := swap(value)) is not value:
        return swapped
    if isinstance(value, dict):
        return type(value)({key: _mapped(item, swap) for key, item in value.items()})
    if isinstance(value, list | tuple):
        items = [_mapped(item, swap) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, np.ndarray) and value.dtype.hasobject:
        value = value.copy()
        plain = value.view(np.ndarray)
        for cells in [plain[name] for name in plain.dtype.names or ()] or [plain]:
            for index in np.ndindex(cells.shape):
                cells[index] = _mapped(cells[index], swap)
    return value


def _for_link(value: Any) -> Any:
    """The value in the form for the link, or None if oct2py carries it faithfully."""
    if isinstance(value, bytes):
        return np.array(value, object)
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.hasobject:
            is_strings = value.size and all(isinstance(item, bytes) for item in value.flat)
            return value if is_strings else None
        return value if value.dtype.kind in "fiubc" or value.dtype.name == "bfloat16" else None
    if isinstance(value, str):
        return None if value.isascii() and "\0" not in value else value
    if isinstance(value, int) and 2**53 < abs(value) < 2**63:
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

        def _connect(self) -> None:
            if self._pytf is None:
                self._pytf = _Link(_temporary_folders(self))
                self._pytf_closer = weakref.finalize(self, self._pytf.close)
            self._pytf.server.handles.clear()
            # Paths go as bytes, since oct2py cuts short a string that is not ASCII.
            super()._feval("addpath", [bytes(installation.OCTAVE_PACKAGE / "inst")])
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

            def to_slot(value: Any) -> Any:
                if _is_number_list(value):
                    numbers = np.array(value, object)
                    is_logical = numbers.size and all(isinstance(n, bool) for n in numbers.flat)
                    return to_slot(numbers.astype(bool)) if is_logical else list(value)
                if (carried := _for_link(value)) is None:
                    return value
                link.to_octave.append(carried)
                return {_SLOT: len(link.to_octave)}

            def from_slot(value: Any) -> Any:
                if not (isinstance(value, dict) and _SLOT in value):
                    return value
                found = link.from_octave[int(np.ravel(value[_SLOT])[0]) - 1]
                is_scalar = isinstance(found, np.ndarray) and found.size == 1
                return (
                    found.flat[0] if is_scalar and not self.settings.keep_matlab_shapes else found
                )

            try:
                arguments = [_mapped(argument, to_slot) for argument in func_args]
                relayed = [func_name, float(len(link.to_octave)), *arguments]
                return _mapped(super()._feval("__pytf_relay__", relayed, **options), from_slot)
            finally:
                link.to_octave, link.from_octave = [], []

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


@labelled
def octave(existing: Any = None) -> Any:
    """An `oct2py.Oct2Py` that shares this process's models; or `existing`, made to.

    `push`, `pull` and function calls pass pytf objects by reference, and arrays with their types.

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
    session = existing
    if existing is None:
        try:
            with silenced():
                session = oct2py.Oct2Py()
        except oct2py.Oct2PyError as problem:
            raise UnavailableError(f"cannot start Octave; is it on the PATH? ({problem})") from None
        session.eval(_NO_DUMP)
    elif not isinstance(existing, oct2py.Oct2Py):
        raise wrong("the argument", "an oct2py.Oct2Py", existing)
    if not hasattr(type(session), "_pytf"):
        session.__class__ = _hosted_class(session.__class__)
        session._connect()
    return session
