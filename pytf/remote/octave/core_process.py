"""The core as a child of a plain Octave. Its arguments are Octave's pid and temporary folder.

It greets Octave on standard output with its version and folders, or says why it cannot start.
"""

import os
import sys
import tempfile

from pytf.base.errors import Error
from pytf.base.system import links, processes
from pytf.binding import library


def main(octave: str, temporary: str = "") -> None:
    processes.detach()
    try:
        library.wheel_folder()
    except Error as error:
        sys.exit(error.reason)
    # Without TensorFlow, NumPy may be missing too, and the message above is the clearer one.
    from pytf.remote.octave.server import Server

    output = os.dup(1)
    channel = links.to_parent(output, temporary)
    try:
        # Whoever removes the link's folder then removes every temporary file too.
        tempfile.tempdir = str(channel.disk.absolute())
        os.environ["PYTF_LOG"] = str(channel.disk / "log")
        processes.log_to(channel.disk / "log")
        greeting = Server(channel, is_hosted=False).greeting()
        os.write(output, b"\0".join([b"", b"pytf core", *greeting, b""]))
        channel.wait_for_end_of(int(octave))
    finally:
        channel.remove()
        processes.end_with_children()


if __name__ == "__main__":
    main(*sys.argv[1:3])
