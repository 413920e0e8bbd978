"""The owner's side of a shared object: a Unix socket in a private folder."""

import atexit
import contextlib
import os
import shutil
import socket
import struct
import sys
import tempfile
import threading
from multiprocessing.connection import Connection
from typing import Any

from pytf.base import caller, installation
from pytf.base.checks import as_instance, as_text
from pytf.base.errors import NotFoundError, as_error, not_found
from pytf.base.public import Object, labelled
from pytf.base.system.channel import Janitor
from pytf.remote.handles import Handles
from pytf.remote.sharing import codec

# What a proxy may call besides public members
FORWARDED = {"__call__", "__repr__", "_input_count", "_run_traced"}

_shares: dict[str, "_Share"] = {}


def is_same_user(peer: socket.socket) -> bool:
    """The folder's permissions keep others out; on Linux this also tells root from the owner."""
    if sys.platform != "linux":
        return True
    credentials = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return bool(struct.unpack("iII", credentials)[1] == os.geteuid())


class _Client(caller.Caller):
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    @property
    def gave_up(self) -> bool:  # type: ignore[override]
        # In mid-call, the only thing that can arrive is the end of the connection.
        return self._connection.poll(0)

    def isatty(self) -> bool:
        return False


class _Share:
    """Each connection has a thread. A client's first one stands for the client itself, and carries
    only releases; each of its others carries one call at a time.
    """

    def __init__(self, shared: Object) -> None:
        self._shared: Object | None = shared
        folder = tempfile.mkdtemp(prefix="pytf-")
        self._janitor = Janitor([folder])
        self.address = os.path.join(folder, "socket")
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(self.address)
        os.chmod(self.address, 0o600)
        self._listener.listen(socket.SOMAXCONN)
        self.sockets = {self._listener}
        self._clients: dict[int, Handles] = {}
        threading.Thread(target=self._accept, name="pytf-share", daemon=True).start()

    def stop(self) -> None:
        self._shared = None
        for open_socket in list(self.sockets):
            with contextlib.suppress(OSError):
                open_socket.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        shutil.rmtree(os.path.dirname(self.address), ignore_errors=True)
        self._janitor.dismiss()

    def _accept(self) -> None:
        while self._shared is not None:
            with contextlib.suppress(OSError):
                peer, _ = self._listener.accept()
                self.sockets.add(peer)
                threading.Thread(
                    target=self._serve, args=[peer], name="pytf-client", daemon=True
                ).start()

    def _serve(self, peer: socket.socket) -> None:
        # Whatever a client does wrong ends its own connection, and nothing else.
        with peer, contextlib.suppress(Exception), Connection(os.dup(peer.fileno())) as connection:
            if is_same_user(peer) and self._shared is not None:
                client = int(connection.recv_bytes(32))
                self._serve_calls(connection, self._clients[client]) if client else self._anchor(
                    connection
                )
        self.sockets.discard(peer)

    def _anchor(self, connection: Connection) -> None:
        handles = self._clients[id(connection)] = Handles()
        try:
            greeting = [installation.version(), id(connection), _referrer(handles)(self._shared)]
            codec.send(connection, codec.encode(greeting, str))
            while True:
                handles.release(int(connection.recv_bytes(32)))
        finally:
            del self._clients[id(connection)]
            handles.clear()

    def _serve_calls(self, connection: Connection, handles: Handles) -> None:
        client = _Client(connection)
        caller.serve(client)
        while True:
            codec.send(connection, _answer(codec.receive(connection), client, handles))


def _referrer(handles: Handles) -> Any:
    return lambda target: [handles.hand_out(target), target.__class__.__name__]


def _answer(request: list[bytes], client: _Client, handles: Handles) -> list[Any]:
    def resolve(reference: Any) -> Any:
        return handles.get(reference) if isinstance(reference, int) else reference

    try:
        client.folder, handle, name, arguments, options = codec.decode(request, resolve)
        target = handles.get(handle)
        member = getattr(target.__class__, name, None)
        if member is None or name == "close" or (name.startswith("_") and name not in FORWARDED):
            raise NotFoundError(f"{target.__class__.__name__} has no '{name}'")
        if isinstance(member, property):
            result = (setattr if arguments else getattr)(target, name, *arguments)
        else:
            result = getattr(target, name)(*arguments, **options)
        return codec.encode([0, result], _referrer(handles))
    except Exception as problem:
        error = as_error(problem)
        return codec.encode([error.code, [error.where, error.reason]], str)


@labelled
def share(shared: Any) -> str:
    """Offer a session or model to this user's other processes. Returns the address for `attach`.

    It stays loaded and on offer until `unshare`, or until this process ends.

    >>> address = pytf.share(pytf.TFModel(pytf.sample_model()))
    >>> pytf.attach(address).predict([1, 2, 3])
    array([[ 3.,  7., 13.]], dtype=float32)
    >>> pytf.unshare(address)
    """
    as_instance(shared, Object, "what is shared")._summary()
    offer = _Share(shared)
    _shares[offer.address] = offer
    return offer.address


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


def _forget_after_fork() -> None:
    # A child that kept the sockets open would hide its parent's end from the clients.
    for offer in _shares.values():
        for inherited in list(offer.sockets):
            inherited.close()
    _shares.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_after_fork)
