"""Forking, and the life and end of processes."""

import faulthandler
import os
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
    os.register_at_fork(after_in_child=function)
    return function


def not_in_forks(function: Callable[..., object]) -> Callable[..., object]:
    """The same function, but in a forked child it leaves its parent's things alone."""
    process = os.getpid()

    def guarded(*arguments: Any) -> object:
        return function(*arguments) if os.getpid() == process else None

    return guarded


def is_running(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError:
        return False
    return True


def cause_of_end(status: int) -> str:
    """For the `returncode` of a child that has failed."""
    if status == -signal.SIGKILL:
        return "it was killed, perhaps for lack of memory"
    return f"signal {-status}, {signal.strsignal(-status)}" if status < 0 else f"status {status}"


def wait_for_end(process: int) -> None:
    """Return when that process has ended."""
    # A parent that has ended still counts as running until its own parent asks for its status.
    parent = os.getppid()
    while is_running(process) and (process != parent or os.getppid() == parent):
        time.sleep(_POLL_SECONDS)


def detach() -> None:
    """Make a child of Octave independent of Octave's files, signals and terminal."""
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    # In a session of its own, it is out of reach of Ctrl-C, and can end with its converters.
    os.setsid()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda *_: sys.exit())
    signal.pthread_sigmask(signal.SIG_SETMASK, [])


def log_to(file: Path) -> None:
    """From now on, read nothing, and write all output and any crash report to this file."""
    log = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    for stream, source in enumerate([os.open(os.devnull, os.O_RDONLY), log, log]):
        os.dup2(source, stream)
    faulthandler.enable(all_threads=False)


def end_with_children() -> None:
    """End a process that has called `detach`, and all that it started."""
    os.killpg(0, signal.SIGKILL)


class FolderRemover:
    """Removes folders when this process ends, however it ends, unless it is dismissed first."""

    def __init__(self, folders: list[str]) -> None:
        self._process = subprocess.Popen(
            ["sh", "-c", 'read _ || rm -rf -- "$@"', "pytf-remover", *folders],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )

    def dismiss(self) -> None:
        self._process.communicate(b"\n")
