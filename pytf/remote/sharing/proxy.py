"""The client's side of a shared object: one proxy class that stands for any of the others."""

import contextlib
import functools
import os
import socket
import weakref
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

import pytf
from pytf.base import caller, installation
from pytf.base.checks import as_path
from pytf.base.errors import (
    BY_CODE,
    Error,
    FailedPreconditionError,
    InvalidArgumentError,
    PermissionDeniedError,
    UnavailableError,
)
from pytf.base.public import Object, labelled
from pytf.remote.sharing import codec, server

CONNECT_SECONDS = 10


def _gone(address: str) -> Error:
    return UnavailableError(f"nothing is shared at '{address}'; its owner has stopped or exited")


class _Owner:
    """The connections to one owner. When they close, the owner releases all that was held."""

    def __init__(self, address: str) -> None:
        self.address, self._process = address, os.getpid()
        self._idle: list[Connection] = []
        self._anchor = self._connect(0)
        try:
            if not self._anchor.poll(CONNECT_SECONDS):
                raise UnavailableError(f"the owner of '{address}' does not answer")
            version, self._token, self.root = codec.decode(codec.receive(self._anchor), str)
        except (OSError, EOFError):
            raise _gone(address) from None
        if version != installation.version():
            raise FailedPreconditionError(
                f"the owner has pytf {version}, not {installation.version()}"
            )

    def _connect(self, token: int) -> Connection:
        with socket.socket(socket.AF_UNIX) as peer:
            try:
                peer.connect(self.address)
                if not server.is_same_user(peer):
                    raise PermissionError
                connection = Connection(peer.detach())
                connection.send_bytes(b"%d" % token)
            except PermissionError:
                raise PermissionDeniedError(f"'{self.address}' is shared by another user") from None
            except OSError:
                raise _gone(self.address) from None
        return connection

    def release(self, handle: int) -> None:
        if self._process == os.getpid():
            with contextlib.suppress(OSError):
                self._anchor.send_bytes(b"%d" % handle)

    def _refer(self, target: Any) -> Any:
        is_proxy = type(target) is Proxy
        if is_proxy and target._owner is self:
            return target._handle
        if isinstance(target, pytf.TF_Tensor):
            return target.value() if is_proxy else target._as_input()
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


class _Lease:
    """A handle, which is released with the last reference to this."""

    def __init__(self, owner: _Owner, handle: int) -> None:
        weakref.finalize(self, owner.release, handle)


class Proxy(Object):
    """An object in another process. It has that object's methods and properties."""

    def __init__(self, owner: _Owner, handle: int, kind: str) -> None:
        state = {"_owner": owner, "_handle": handle, "_lease": _Lease(owner, handle)}
        self.__dict__.update(state, _kind=getattr(pytf, kind))

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self.__dict__.get("_kind", Proxy)

    def _forward(self, name: str, /, *arguments: Any, **options: Any) -> Any:
        if name == "run" and arguments and type(arguments[0]) is pytf.TF_SessionRunArgs:
            return arguments[0]._run_on(self)
        try:
            return self._owner.call(self._handle, name, arguments, options)
        except Error as error:
            error.where = error.where or f"{self.__class__.__name__}.{name.strip('_')}"
            raise

    def __getattr__(self, name: str) -> Any:
        if self._gone and not name.endswith("_"):
            raise FailedPreconditionError(f"this attached object {self._gone}")
        member = getattr(self.__class__, name, None)
        if isinstance(member, property):
            return self._forward(name)
        if member and (name in server.FORWARDED or not name.startswith("_")):
            return functools.wraps(member)(functools.partial(self._forward, name))
        if name in ("_core", "_storage", "_definition"):
            raise InvalidArgumentError(f"this {self.__class__.__name__} belongs to another process")
        raise AttributeError(f"{self.__class__.__name__} has no attribute '{name}'")

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(getattr(self.__class__, name, None), property):
            self._forward(name, value)
        else:
            super().__setattr__(name, value)

    def __call__(self, *arguments: Any) -> Any:
        return self._forward("__call__", *arguments)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(self._forward("value"), dtype)

    def __dir__(self) -> list[str]:
        return dir(self.__class__)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        if self._handle != self._owner.root[0]:
            raise TypeError("only the attached object itself can be pickled, not its parts")
        return attach, (self._owner.address,)

    def _summary(self) -> str:
        return self._forward("__repr__")

    def __repr__(self) -> str:
        try:
            return f"Attached {self._summary()}"
        except Error:
            return "Attached object (released)"


@labelled
def attach(address: str) -> Any:
    """The session or model that `share` offers at `address`, with the same methods and live state.

    >>> address = pytf.share(pytf.TF_Session.from_saved_model(pytf.sample_model()))
    >>> pytf.attach(address).get_variable("scale")
    array([2., 3., 4.], dtype=float32)
    >>> pytf.unshare(address)
    """
    owner = _Owner(str(as_path(address, "the address")))
    return Proxy(owner, *owner.root)
