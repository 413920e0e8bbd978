"""Connections on Unix: a socket in a private folder."""

import contextlib
import os
import shutil
import socket
import socketserver
import struct
import sys
import tempfile
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from pytf.base.system.processes import FolderRemover

_POLL_SECONDS = 0.05


def _is_same_user(peer: socket.socket) -> bool:
    """The folder's permissions keep others out; on Linux this also tells root from the owner."""
    if sys.platform != "linux":
        return True
    credentials = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return bool(struct.unpack("iII", credentials)[1] == os.geteuid())


def connect(address: str) -> Connection:
    """Raises PermissionError if another user listens there, and OSError if nobody does."""
    with socket.socket(socket.AF_UNIX) as peer:
        peer.connect(address)
        if not _is_same_user(peer):
            raise PermissionError
        return Connection(peer.detach())


class Listener(socketserver.ThreadingUnixStreamServer):
    """Calls `serve` in a new thread for each connection to `address`, until `stop`."""

    daemon_threads, request_queue_size = True, socket.SOMAXCONN

    def __init__(self, serve: Callable[[Connection], None]) -> None:
        self._serve, self._folder = serve, tempfile.mkdtemp(prefix="pytf-")
        self._remover = FolderRemover([self._folder])
        self._peers: dict[socket.socket, Connection] = {}
        self.address = os.path.join(self._folder, "socket")
        super().__init__(self.address, socketserver.BaseRequestHandler)
        os.chmod(self.address, 0o600)
        threading.Thread(target=self.serve_forever, args=[_POLL_SECONDS], daemon=True).start()

    def verify_request(self, request: Any, _: object) -> bool:
        # This runs in the one thread that accepts, which must outlast a lack of file numbers.
        with contextlib.suppress(OSError):
            if _is_same_user(request):
                self._peers[request] = Connection(os.dup(request.fileno()))
        return request in self._peers

    def finish_request(self, request: Any, _: object) -> None:
        # Whatever a client does wrong ends its own connection, and nothing else.
        with contextlib.suppress(Exception), self._peers[request] as connection:
            self._serve(connection)
        del self._peers[request]

    def stop(self) -> None:
        self.shutdown()
        for peer in list(self._peers):
            with contextlib.suppress(OSError):
                peer.shutdown(socket.SHUT_RDWR)
        self.server_close()
        shutil.rmtree(self._folder, ignore_errors=True)
        self._remover.dismiss()

    def leave_to_parent(self) -> None:
        """A forked child that kept the sockets open would hide its parent's end from clients."""
        self.server_close()
        for peer, connection in self._peers.items():
            peer.close()
            connection.close()
