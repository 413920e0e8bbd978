"""The core as a child of a plain Octave: `python -m pytf.remote.octave.core_process OCTAVE_PID`.

It greets Octave on standard output with its version and folders, or says why it cannot start.
"""

import faulthandler
import os
import signal
import sys
import tempfile
import time

from pytf.base import installation
from pytf.base.errors import Error
from pytf.binding import library

_POLL_SECONDS = 0.1


def _detach() -> None:
    # Octave's children start with signals blocked, and with the user's files open.
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    # In a session of its own, the core is out of reach of Ctrl-C, and can end with its converters.
    os.setsid()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])


def _is_running(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError:
        return False
    return True


def main(octave: int) -> None:
    parent = os.getppid()
    _detach()
    try:
        library.wheel_folder()
    except Error as error:
        sys.exit(error.reason)
    from pytf.base.system.channel import Spool
    from pytf.diagnosis import doctor
    from pytf.remote.octave.server import Server

    spool = Spool()
    try:
        for stop in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(stop, lambda *_: sys.exit())
        # Whoever removes the link's folder then removes every temporary file too.
        tempfile.tempdir = str(spool.disk)
        doctor.this_core.update(log=str(spool.disk / "log"), reason=os.environ["PYTF_CHOSEN_AS"])
        log = os.open(spool.disk / "log", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        server = Server(spool, watched="PYTF_WATCHED" in os.environ)
        server.follows_octave = True
        fields = ["pytf core", installation.version(), os.getpid(), spool.disk, spool.ram, ""]
        os.write(1, os.fsencode("\0" + "\0".join(map(str, fields))))
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(log, 1)
        os.dup2(log, 2)
        faulthandler.enable(all_threads=False)
        # Other children of Octave may hold its pipes open, so their end proves nothing.
        while os.getppid() == parent and _is_running(octave):
            time.sleep(_POLL_SECONDS)
    finally:
        spool.remove()
        os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main(int(sys.argv[1]))
