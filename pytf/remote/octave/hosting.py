"""An Octave, run by oct2py, whose shims call back into this process.

oct2py goes one way only and loses types, so objects and arrays travel on pytf's own link, and
oct2py carries a numbered slot in place of each. inst/hosted/__pytf_relay__.m is the other end.
"""

import functools
import inspect
import os
import sys
import threading
import weakref
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from pytf.base import installation
from pytf.base.checks import wrong
from pytf.base.errors import InvalidArgumentError, UnavailableError, not_found
from pytf.base.public import labelled
from pytf.base.system import links, memory, processes
from pytf.binding.library import silenced
from pytf.remote.octave.hosted_values import for_link, holds_object, is_number_list, mapped
from pytf.remote.octave.server import Server

if TYPE_CHECKING:
    from oct2py import Oct2Py

_SLOT = "pytf_slot__"
# If Python is killed, Octave would leave a file of its variables in the current folder.
_NO_DUMP = "crash_dumps_octave_core (false);"


def _temporary_folders(session: Any) -> list[str]:
    """oct2py removes these at exit, but not if Python is killed. Nothing public names them."""
    engine, made_own = session._engine, session._temp_dir_owner  # noqa: SLF001
    return ([engine.tmp_dir] if engine else []) + ([session.settings.temp_dir] if made_own else [])


class _Link:
    """The core's end for one run of a hosted Octave. It closes when that Octave ends."""

    def __init__(self, octave_process: int, temporary: list[str]) -> None:
        channel, address = links.to_hosted()
        self._remover = processes.FolderRemover([*channel.folders, *temporary])
        self.server = Server(channel, is_hosted=True)
        # With an address, Octave needs a Python and this package to reach it.
        way = (sys.executable, str(installation.PACKAGE.parent), address) if address else ()
        self.greeting = *self.server.greeting(), *map(os.fsencode, way)
        # The values that bypass oct2py in this call. A slot is a position in one of these lists.
        self.to_octave: list[Any] = []
        self.from_octave: list[Any] = []
        self.server.extras |= {"host.take": lambda: tuple(self.to_octave), "host.put": self._put}
        self.server.extras["pytf.reset"] = self._reset
        threading.Thread(target=self._close_after, args=[octave_process], daemon=True).start()

    def _put(self, *values: Any) -> None:
        self.from_octave = [np.array(v) if isinstance(v, np.ndarray) else v for v in values]

    def _reset(self) -> None:
        self.server.handles.clear()
        memory.give_back_unused()

    def _close_after(self, octave_process: int) -> None:
        processes.wait_for_end(octave_process)
        self.server.stop()
        self.server.channel.remove()
        self._remover.dismiss()


class _Relay:
    """Stands in for a session's `_feval`, through which oct2py makes every call.

    That method is private, but the public ones also check and split the function's name.
    """

    def __init__(self, session: Any, is_ours: bool, converts_integers: bool) -> None:
        # A strong reference would keep Octave running after the user has dropped the session.
        self._session, self._feval = weakref.ref(session), type(session)._feval  # noqa: SLF001
        # Only a session that pytf started keeps the types in calls that make no use of pytf.
        self._always_keeps_types, self._converts_integers = is_ours, converts_integers
        self._link = self._connect()

    def _connect(self) -> _Link:
        session = self._session()
        octave_process = int(np.ravel(self._feval(session, "getpid", nout=1))[0])
        link = _Link(octave_process, _temporary_folders(session))
        # Paths go as bytes, since oct2py cuts short a string that is not ASCII.
        shims = installation.OCTAVE_PACKAGE / "inst"
        self._feval(session, "addpath", [bytes(shims), bytes(shims / "hosted")])
        self._feval(session, "__pytf__", ["host", "command", link.greeting], nout=1)
        return link

    def restart(self) -> None:
        session = cast(Any, self._session())
        type(session).restart(session)
        self._link = self._connect()

    def __call__(self, func_name: str, func_args: Any = (), **options: Any) -> Any:
        link, session = self._link, cast(Any, self._session())
        settings = session.settings
        keeps_types = self._always_keeps_types or holds_object(func_args)
        carried: list[Any] = []

        def to_slot(value: Any) -> Any:
            if (item := for_link(value, settings, self._converts_integers)) is None:
                # A new list keeps the search from going on into its items.
                return list(value) if is_number_list(value) else value
            carried.append(item)
            return {_SLOT: len(carried)}

        def from_slot(value: Any) -> Any:
            if not (isinstance(value, dict) and _SLOT in value):
                return value
            found = link.from_octave[int(np.ravel(value[_SLOT])[0]) - 1]
            is_scalar = isinstance(found, np.ndarray) and found.size == 1
            return found.flat[0] if is_scalar and not settings.keep_matlab_shapes else found

        arguments = [mapped(each, to_slot) if keeps_types else each for each in func_args]
        call = {
            "name": func_name,
            "count": len(carried),
            "keeps_types": float(keeps_types),
            "goes_to_python": float(not options.get("store_as") and options.get("nout") != -1),
        }
        # oct2py makes a call within this one to read a pointer that is inside a container.
        outer, link.to_octave = link.to_octave, carried
        try:
            result = self._feval(session, "__pytf_relay__", [call, *arguments], **options)
            return mapped(result, from_slot) if link.from_octave else result
        finally:
            link.to_octave, link.from_octave = outer, []


@functools.cache
def _oct2py() -> tuple[Any, processes.FolderRemover]:
    """Importing oct2py starts an Octave. The cache keeps the remover of its folders alive."""
    is_first = "oct2py" not in sys.modules
    # Without a screen, Octave complains each time that oct2py asks for its version.
    with silenced():
        import oct2py

    default = getattr(oct2py, "octave", None)
    if is_first and default:
        default.eval(_NO_DUMP)
    return oct2py, processes.FolderRemover(_temporary_folders(default) if default else [])


def _started(oct2py: Any, options: dict[str, Any]) -> Any:
    known = list(inspect.signature(oct2py.Oct2Py).parameters)
    for name in options.keys() - known:
        raise not_found("option", name, known)
    try:
        with silenced():
            session = oct2py.Oct2Py(**options)
    except oct2py.Oct2PyError as problem:
        raise UnavailableError(f"cannot start Octave; is it on the PATH? ({problem})") from None
    session.eval(_NO_DUMP)
    return session


@labelled
def octave(existing: "Oct2Py | None" = None, **options: object) -> "Oct2Py":
    """An `oct2py.Oct2Py` that shares this process's models; or `existing`, made to.

    `push`, `pull` and function calls pass pytf objects by reference. A new session takes the
    `options` of `oct2py.Oct2Py`, and passes arrays with their types. An existing one does so only
    in calls that use pytf, and is otherwise unchanged.

    >>> with pytf.octave() as oc:
    ...     oc.push("model", pytf.TFModel(pytf.sample_model()))
    ...     oc.eval("model.predict ([1 2 3]);", nout=1)
    array([[ 3.,  7., 13.]], dtype=float32)
    """
    oct2py, _ = _oct2py()
    session = _started(oct2py, options) if existing is None else existing
    if not isinstance(session, oct2py.Oct2Py):
        raise wrong("the argument", "an oct2py.Oct2Py", existing)
    if options and existing is not None:
        raise InvalidArgumentError("options are for a new session, not for an existing one")
    if "_feval" not in vars(session):
        relay = _Relay(session, existing is None, bool(options.get("convert_to_float")))
        vars(session).update(_feval=relay, restart=relay.restart)
    return session


def connect_magics(shell: Any) -> None:
    """IPython's `%%octave` cells run in oct2py's default session."""
    octave(_oct2py()[0].octave)
    shell.extension_manager.load_extension("oct2py.ipython")
