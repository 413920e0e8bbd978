"""The owner's side of a shared object."""

import atexit
from multiprocessing.connection import Connection
from typing import Any

from pytf.base import caller, installation
from pytf.base.checks import as_text, wrong
from pytf.base.errors import as_error, not_found
from pytf.base.public import Object, inner_of, labelled
from pytf.base.system import processes, sockets
from pytf.remote import members
from pytf.remote.handles import Handles
from pytf.remote.sharing import codec

# The methods of inner objects that a proxy may call, besides the public members
_INNER_METHODS = ("count_inputs", "run_traced")
_MOST_NUMBER_BYTES = 32

_shares: dict[str, "_Share"] = {}


class _Client(caller.Caller):
    """The far end of a connection that carries one call at a time."""

    def __init__(self, connection: Connection, handles: Handles) -> None:
        self._connection, self._handles = connection, handles

    def has_given_up(self) -> bool:
        # In mid-call, the only thing that can arrive is the end of the connection.
        try:
            return self._connection.poll(0)
        except OSError:
            return True

    def isatty(self) -> bool:
        return False

    def answer(self, request: list[bytes]) -> list[Any]:
        def resolve(reference: Any) -> Any:
            return self._handles.get(reference) if isinstance(reference, int) else reference

        try:
            self.folder, handle, name, arguments, options = codec.decode(request, resolve)
            target = self._handles.get(handle)
            if name in _INNER_METHODS:
                result = getattr(inner_of(target), name)(*arguments)
            else:
                result = members.use(target, name, arguments, options)
            return codec.encode([0, result], self._handles.hand_out)
        except Exception as problem:
            error = as_error(problem)
            return codec.encode([error.code, [error.where, error.reason]], str)


class _Share:
    """An object on offer. A client's first connection gets a token, and then carries its releases.

    Each of its other connections starts with that token, and carries calls.
    """

    def __init__(self, shared: Object[Any]) -> None:
        self._shared: Object[Any] | None = shared
        self._handles_by_token: dict[int, Handles] = {}
        self.listener = sockets.Listener(self._serve)

    def stop(self) -> None:
        self.listener.stop()
        self._shared = None

    def _serve(self, connection: Connection) -> None:
        if token := int(connection.recv_bytes(_MOST_NUMBER_BYTES)):
            caller.serve(client := _Client(connection, self._handles_by_token[token]))
            while True:
                codec.send(connection, client.answer(codec.receive(connection)))
        handles = self._handles_by_token[token := id(connection)] = Handles()
        try:
            greeting = [installation.version(), token, handles.hand_out(self._shared)]
            codec.send(connection, codec.encode(greeting, str))
            while True:
                handles.release(int(connection.recv_bytes(_MOST_NUMBER_BYTES)))
        finally:
            self._handles_by_token.pop(token).clear()


@labelled
def share(shared: Object[Any]) -> str:
    """Offer a session or model to this user's other processes. Returns the address for `attach`.

    It stays loaded and on offer until `unshare`, or until this process ends.

    >>> address = pytf.share(pytf.TFModel(pytf.sample_model()))
    >>> pytf.attach(address).predict([1, 2, 3])
    array([[ 3.,  7., 13.]], dtype=float32)
    >>> pytf.unshare(address)
    """
    if not isinstance(shared, Object):
        raise wrong("what is shared", "one of pytf's objects", shared)
    inner_of(shared)  # It must not have been released.
    offer = _Share(shared)
    _shares[offer.listener.address] = offer
    return offer.listener.address


@labelled
def unshare(address: str) -> None:
    """Stop sharing. Each client's next call is an error.

    >>> pytf.unshare(pytf.share(pytf.TF_Graph()))
    """
    if as_text(address, "the address") not in _shares:
        raise not_found("shared address", address, _shares)
    _shares.pop(address).stop()


@atexit.register
def unshare_all() -> None:
    for address in list(_shares):
        unshare(address)


@processes.after_fork
def _leave_to_parent() -> None:
    while _shares:
        _shares.popitem()[1].listener.leave_to_parent()
