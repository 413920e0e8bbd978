"""Choosing the kind of channel to Octave."""

import os
import sys

from pytf.base.system.channel import Channel
from pytf.base.system.fifo_channel import FifoChannel
from pytf.base.system.pipe_channel import PipeChannel


def _uses_pipes() -> bool:
    return sys.platform == "win32" or os.environ.get("PYTF_TRANSPORT") == "pipes"


def to_parent(output: int, temporary: str) -> Channel:
    """For the Octave that started this process, and that reads `output`."""
    if not _uses_pipes():
        return FifoChannel()
    (channel := PipeChannel(temporary)).serve_parent(os.dup(0), output)
    return channel


def to_hosted() -> tuple[Channel, str]:
    """With the address at which Octave must hand over its pipes, if it needs any."""
    return ((channel := PipeChannel()), channel.listen()) if _uses_pipes() else (FifoChannel(), "")
