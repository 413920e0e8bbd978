"""The client's side of a shared object: one proxy class that stands for any of the others."""

import contextlib
import functools
import os
import weakref
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from pytf.arrays.values import as_array
from pytf.base import caller, exports, installation
from pytf.base.checks import as_text
from pytf.base.errors import (
    BY_CODE,
    Error,
    FailedPreconditionError,
    InvalidArgumentError,
    PermissionDeniedError,
    UnavailableError,
)
from pytf.base.public import Object, held_by, labelled
from pytf.base.system import processes, sockets
from pytf.remote.sharing import codec
from pytf.session.run_args import RunArguments

if TYPE_CHECKING:
    from pytf.model.model import TFModel
    from pytf.session.session import TF_Session

CONNECT_SECONDS = 10


def _gone(address: str) -> Error:
    return UnavailableError(f"nothing is shared at '{address}'; its owner has stopped or exited")


class _Owner:
    """The connections to one owner. When they close, the owner releases all that was held."""

    def __init__(self, address: str) -> None:
        self.address = address
        self._idle: list[Connection] = []
        # This one gets the token, and carries releases.
        self._control = self._connect(0)
        try:
            if not self._control.poll(CONNECT_SECONDS):
                raise UnavailableError(f"the owner of '{address}' does not answer")
            version, self._token, self.root = codec.decode(codec.receive(self._control), str)
        except (OSError, EOFError):
            raise _gone(address) from None
        if version != installation.version():
            raise FailedPreconditionError(
                f"the owner has pytf {version}, not {installation.version()}"
            )

    def _connect(self, token: int) -> Connection:
        try:
            connection = sockets.connect(self.address)
            connection.send_bytes(b"%d" % token)
        except PermissionError:
            raise PermissionDeniedError(f"'{self.address}' is shared by another user") from None
        except OSError:
            raise _gone(self.address) from None
        return connection

    def release(self, handle: int) -> None:
        with contextlib.suppress(OSError):
            self._control.send_bytes(b"%d" % handle)

    def _refer(self, target: Any) -> Any:
        """An object of this owner's goes as its handle, and any other tensor as its value."""
        if (remote := held_by(target, _Remote)) and remote.owner is self:
            return remote.handle
        if target.__class__.__name__ == "TF_Tensor":
            return as_array(target, "the tensor")
        raise InvalidArgumentError(f"this {target.__class__.__name__} belongs to another process")

    def call(self, handle: int, name: str, arguments: Any, options: dict[str, Any]) -> Any:
        folder = caller.current().folder or os.getcwd()
        request = codec.encode([folder, handle, name, list(arguments), options], self._refer)
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self._connect(self._token)
        try:
            codec.send(connection, request)
            while not connection.poll(0.1):
                caller.checkpoint()
            reply = codec.receive(connection)
        except BaseException as problem:
            # An interrupted connection is out of step. Closing it also tells the owner.
            connection.close()
            raise (
                _gone(self.address) if isinstance(problem, OSError | EOFError) else problem
            ) from None
        self._idle.append(connection)
        code, result = codec.decode(reply, lambda reference: Proxy(self, *reference))
        if code:
            error = BY_CODE[code](result[1])
            error.where = result[0]
            raise error
        return result


class _Remote:
    """An object in its owner's process, which is released with the last reference to this.

    Its two methods stand for those of the owner's Backend and NativeSession.
    """

    def __init__(self, owner: _Owner, handle: int) -> None:
        self.owner, self.handle = owner, handle
        weakref.finalize(self, processes.not_in_forks(owner.release), handle)

    def count_inputs(self, *arguments: Any) -> Any:
        return self.owner.call(self.handle, "count_inputs", arguments, {})

    def run_traced(self, *arguments: Any) -> Any:
        return self.owner.call(self.handle, "run_traced", arguments, {})


class Proxy(Object[_Remote]):
    """An object in another process. It has that object's methods and properties."""

    def __init__(self, owner: _Owner, handle: int, kind: str) -> None:
        vars(self).update(_inner=_Remote(owner, handle), _kind=exports.find(kind))

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return vars(self).get("_kind", Proxy)

    def _forward(self, name: str, /, *arguments: Any, **options: Any) -> Any:
        try:
            # A TF_SessionRunArgs of this process must get its results here.
            if name == "run" and arguments and (here := held_by(arguments[0], RunArguments)):
                return here.run_with(self._inner.run_traced)
            return self._inner.owner.call(self._inner.handle, name, arguments, options)
        except Error as error:
            error.where = error.where or f"{self.__class__.__name__}.{name.strip('_')}"
            raise

    def __getattr__(self, name: str) -> Any:
        if self._gone and not name.endswith("_"):
            raise FailedPreconditionError(f"this attached object {self._gone}")
        if name.startswith("_") or not hasattr(self.__class__, name):
            raise AttributeError(f"{self.__class__.__name__} has no attribute '{name}'")
        if isinstance(member := getattr(self.__class__, name), property):
            return self._forward(name)
        return functools.wraps(member)(functools.partial(self._forward, name))

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(getattr(self.__class__, name, None), property):
            self._forward(name, value)
        else:
            super().__setattr__(name, value)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._forward("__call__", *arguments, **options)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(self._forward("value"), dtype)

    def __dir__(self) -> list[str]:
        return dir(self.__class__)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        if self._inner.handle != self._inner.owner.root[0]:
            raise TypeError("only the attached object itself can be pickled, not its parts")
        return attach, (self._inner.owner.address,)

    def __repr__(self) -> str:
        try:
            return f"Attached {self._forward('__repr__')}"
        except Error:
            return "Attached object (released)"


@labelled
def attach(address: str) -> "TFModel | TF_Session":
    """The session or model that `share` offers at `address`, with the same methods and live state.

    >>> address = pytf.share(pytf.TF_Session.from_saved_model(pytf.sample_model()))
    >>> pytf.attach(address).get_variable("scale")
    array([2., 3., 4.], dtype=float32)
    >>> pytf.unshare(address)
    """
    owner = _Owner(
        as_text(os.fspath(address) if isinstance(address, os.PathLike) else address, "the address")
    )
    return cast(Any, Proxy(owner, *owner.root))
