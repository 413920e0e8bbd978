"""The core as a child of a plain Octave: `python -m pytf.remote.octave.core_process OCTAVE_PID`.

It greets Octave on standard output with its version and folders, or says why it cannot start.
"""

import os
import sys
import tempfile

from pytf.base.errors import Error
from pytf.base.system import processes
from pytf.base.system.channel import Channel
from pytf.binding import library


def main(octave: int) -> None:
    processes.detach()
    try:
        library.wheel_folder()
    except Error as error:
        sys.exit(error.reason)
    # Without TensorFlow, NumPy may be missing too, and the message above is the clearer one.
    from pytf.remote.octave.server import Server

    channel = Channel()
    try:
        # Whoever removes the link's folder then removes every temporary file too.
        tempfile.tempdir = str(channel.disk)
        os.environ["PYTF_LOG"] = str(channel.disk / "log")
        greeting = Server(channel, is_hosted=False).greeting()
        os.write(1, b"\0".join([b"", b"pytf core", *greeting, b""]))
        processes.log_to(channel.disk / "log")
        # Other children of Octave may hold its pipes open, so their end would prove nothing.
        processes.wait_for_end(octave)
    finally:
        channel.remove()
        processes.end_with_children()


if __name__ == "__main__":
    main(int(sys.argv[1]))
