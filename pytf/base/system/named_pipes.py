"""Connections on Windows: a named pipe that only this user may open, and only on this machine.

Those of multiprocessing are open to other users and to the network.
"""

import _winapi
import contextlib
import ctypes
import functools
import re
import secrets
import sys
import threading
from collections.abc import Callable
from ctypes import wintypes
from multiprocessing import connection as connections
from typing import Any

assert sys.platform == "win32"

_ADDRESS = re.compile(r"\\\\\.\\pipe\\pytf-\w+")
_BUFFER_BYTES, _POLL_MILLISECONDS = 1 << 16, 50
# From winbase.h, winnt.h and accctrl.h
_REJECT_REMOTE_CLIENTS, _ONLY_IDENTIFY_CLIENT = 0x8, 0x0011_0000
_OWN_TOKEN_ACCESS, _TOKEN_USER, _KERNEL_OBJECT, _OWNER = 0x8, 1, 6, 1
_security, _kernel = ctypes.WinDLL("advapi32", use_last_error=True), ctypes.WinDLL("kernel32")


class _Attributes(ctypes.Structure):
    """SECURITY_ATTRIBUTES."""

    _fields_ = (("size", wintypes.DWORD), ("rights", wintypes.LPVOID), ("inherit", wintypes.BOOL))


def _call(name: str, *arguments: Any) -> None:
    if not _security[name](*arguments):
        raise ctypes.WinError(ctypes.get_last_error())


def _as_text(user: wintypes.LPVOID) -> str:
    _call("ConvertSidToStringSidW", user, ctypes.byref(text := wintypes.LPWSTR()))
    name = str(text.value)
    _kernel.LocalFree(text)
    return name


@functools.cache
def _this_user() -> str:
    process, token = wintypes.HANDLE(_winapi.GetCurrentProcess()), wintypes.HANDLE()
    _call("OpenProcessToken", process, _OWN_TOKEN_ACCESS, ctypes.byref(token))
    found, size = (wintypes.LPVOID * 32)(), wintypes.DWORD()
    _call(
        "GetTokenInformation", token, _TOKEN_USER, found, ctypes.sizeof(found), ctypes.byref(size)
    )
    _kernel.CloseHandle(token)
    return _as_text(wintypes.LPVOID(found[0]))


@functools.cache
def _only_this_user() -> _Attributes:
    rights, text = wintypes.LPVOID(), f"O:{_this_user()}D:P(A;;GA;;;{_this_user()})"
    _call(
        "ConvertStringSecurityDescriptorToSecurityDescriptorW", text, 1, ctypes.byref(rights), None
    )
    return _Attributes(ctypes.sizeof(_Attributes), rights, False)


def _owner_of(pipe: int) -> str:
    owner, rights = wintypes.LPVOID(), wintypes.LPVOID()
    if _security.GetSecurityInfo(
        wintypes.HANDLE(pipe), _KERNEL_OBJECT, _OWNER, ctypes.byref(owner), None, None, None,
        ctypes.byref(rights),
    ):  # fmt: skip
        raise PermissionError
    name = _as_text(owner)
    _kernel.LocalFree(rights)
    return name


def connect(address: str) -> Any:
    """Raises PermissionError if another user listens there, and OSError if nobody does."""
    if not _ADDRESS.fullmatch(address):
        raise FileNotFoundError
    access = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE
    flags = _winapi.FILE_FLAG_OVERLAPPED | _ONLY_IDENTIFY_CLIENT
    while True:
        try:
            pipe = _winapi.CreateFile(address, access, 0, 0, _winapi.OPEN_EXISTING, flags, 0)
            break
        except OSError as problem:
            if problem.winerror != _winapi.ERROR_PIPE_BUSY:
                raise
            _winapi.WaitNamedPipe(address, 10_000)
    connection = connections.PipeConnection(pipe)
    if _owner_of(pipe) != _this_user():
        connection.close()
        raise PermissionError
    _winapi.SetNamedPipeHandleState(pipe, _winapi.PIPE_READMODE_MESSAGE, None, None)
    return connection


class Listener:
    """Calls `serve` in a new thread for each connection to `address`, until `stop`."""

    def __init__(self, serve: Callable[[Any], None]) -> None:
        self.address = rf"\\.\pipe\pytf-{secrets.token_hex(16)}"
        self._serve, self._is_stopped, self._lock = serve, False, threading.Lock()
        self._open: set[int] = set()
        first = self._new_pipe(_winapi.FILE_FLAG_FIRST_PIPE_INSTANCE)
        self._accepter = threading.Thread(target=self._accept, args=[first], daemon=True)
        self._accepter.start()

    def _new_pipe(self, flags: int = 0) -> int:
        return _winapi.CreateNamedPipe(
            self.address,
            _winapi.PIPE_ACCESS_DUPLEX | _winapi.FILE_FLAG_OVERLAPPED | flags,
            _winapi.PIPE_TYPE_MESSAGE | _winapi.PIPE_READMODE_MESSAGE | _REJECT_REMOTE_CLIENTS,
            _winapi.PIPE_UNLIMITED_INSTANCES, _BUFFER_BYTES, _BUFFER_BYTES, 0,
            ctypes.addressof(_only_this_user()),
        )  # fmt: skip

    def _accept(self, pipe: int) -> None:
        while not self._is_stopped:
            # A client that has left already is served too, which then ends at once.
            with contextlib.suppress(OSError):
                waiting = _winapi.ConnectNamedPipe(pipe, overlapped=True)
                while _winapi.WaitForSingleObject(waiting.event, _POLL_MILLISECONDS):
                    if self._is_stopped:
                        waiting.cancel()
                waiting.GetOverlappedResult(True)
            taken, pipe = pipe, self._new_pipe()
            self._open.add(taken)
            threading.Thread(target=self._serve_one, args=[taken], daemon=True).start()
        _winapi.CloseHandle(pipe)

    def _serve_one(self, pipe: int) -> None:
        with connections.PipeConnection(pipe) as connection:
            # Whatever a client does wrong ends its own connection, and nothing else.
            with contextlib.suppress(Exception):
                self._serve(connection)
            with self._lock:
                self._open.discard(pipe)

    def stop(self) -> None:
        self._is_stopped = True
        self._accepter.join()
        with self._lock:
            for pipe in self._open:
                _kernel.DisconnectNamedPipe(wintypes.HANDLE(pipe))

    def leave_to_parent(self) -> None:
        """Windows has no fork."""
