"""Forking, and the life and end of processes."""

import contextlib
import faulthandler
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

_POLL_SECONDS = 0.1


def after_fork(function: Callable[[], None]) -> Callable[[], None]:
    """Have each forked child call this first. A child has none of its parent's threads."""
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=function)
    return function


def not_in_forks(function: Callable[..., object]) -> Callable[..., object]:
    """The same function, but in a forked child it leaves its parent's things alone."""
    process = os.getpid()

    def guarded(*arguments: Any) -> object:
        return function(*arguments) if os.getpid() == process else None

    return guarded


def command_line(words: list[str]) -> str:
    """For a user to paste into this system's shell."""
    if sys.platform == "win32":
        return " ".join(f'"{word}"' if re.search(r"[\s<>&|^,;]", word) else word for word in words)
    return shlex.join(words)


def cause_of_end(status: int) -> str:
    """For the `returncode` of a child that has failed."""
    if sys.platform == "win32":
        return f"status {status:#x}"
    if status == -signal.SIGKILL:
        return "it was killed, perhaps for lack of memory"
    return f"signal {-status}, {signal.strsignal(-status)}" if status < 0 else f"status {status}"


def wait_for_end(process: int) -> None:
    """Return when that process has ended."""
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            import _winapi

            handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, process)
            _winapi.WaitForSingleObject(handle, _winapi.INFINITE)
            return _winapi.CloseHandle(handle)
        # A parent that has ended still counts as running until its own parent asks for its status.
        parent = os.getppid()
        while process != parent or os.getppid() == parent:
            os.kill(process, 0)
            time.sleep(_POLL_SECONDS)


def ignore_interrupts() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def detach() -> None:
    """Make a child of Octave independent of Octave's files, signals and terminal."""
    ignore_interrupts()
    if sys.platform == "win32":
        return
    # The limit on their number may be infinite, or take seconds to count to.
    os.closerange(3, max(map(int, os.listdir("/dev/fd"))) + 1)
    # In a session of its own, it is out of reach of Ctrl-C, and can end with its converters.
    os.setsid()
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda *_: sys.exit())
    signal.pthread_sigmask(signal.SIG_SETMASK, [])


def log_to(file: Path) -> None:
    """From now on, read nothing, and write all output and any crash report to this file."""
    log = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    for stream, source in enumerate([os.open(os.devnull, os.O_RDONLY), log, log]):
        os.dup2(source, stream)
    # Octave for Windows may have had no standard error to pass on.
    sys.stderr = sys.stderr or open(2, "w", closefd=False)  # noqa: SIM115
    faulthandler.enable(all_threads=False)


def end_with_children() -> None:
    """End a process that has called `detach`, and all that it started."""
    if sys.platform == "win32":
        os._exit(0)  # Converters end with their input.
    os.killpg(0, signal.SIGKILL)


_REMOVING = """
import os, shutil, sys, time
if not sys.stdin.read():
    if os.path.exists(sys.argv[1]):
        os.remove(sys.argv[1])
        time.sleep(1)
    for folder in sys.argv[2:]:
        shutil.rmtree(folder, ignore_errors=True)
"""


class FolderRemover:
    """Removes folders when this process ends, however it ends, unless it is dismissed first.

    The file `first` goes a second before the rest.
    """

    def __init__(self, folders: list[str], first: str = "") -> None:
        paths = [path and os.path.abspath(path) for path in (first, *folders)]
        apart: dict[str, Any] = {"start_new_session": True}
        if sys.platform == "win32":
            apart = {"creationflags": subprocess.CREATE_NO_WINDOW}
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _REMOVING, *paths],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            **apart,
        )

    def dismiss(self) -> None:
        self._process.communicate(b"\n")
