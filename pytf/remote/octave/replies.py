"""Results and errors as replies to Octave."""

import os
from typing import Any

import numpy as np

from pytf.base.errors import InternalError, as_error
from pytf.base.public import Object
from pytf.base.results import Unsigned
from pytf.base.system.channel import MOST_SHARED_BYTES, Channel
from pytf.remote.handles import Handles
from pytf.remote.octave import protocol
from pytf.remote.octave.binary_reader import HANDLE_FIELD
from pytf.remote.octave.binary_writer import Writer
from pytf.remote.octave.protocol import Reply

# A whole frame, or the contents for the shared file
Answer = bytes | Writer


def for_error(serial: int, problem: Exception, name: str) -> bytes:
    error = as_error(problem)
    text = f"{error.identifier}\n{name}: {error.reason}"
    return protocol.reply(serial, Reply.ERROR, text.encode(errors="backslashreplace"))


def for_result(
    serial: int, result: Any, outputs: int, handles: Handles, channel: Channel
) -> Answer:
    if type(result) is np.ndarray and (frame := protocol.small_matrix(serial, result)):
        return frame
    if outputs > 1 and (frame := protocol.small_matrices(serial, result, ())):
        return frame
    if type(result) is dict and (
        frame := protocol.small_matrices(serial, result.values(), (*result,))
    ):
        return frame
    if result is None:
        return protocol.reply(serial, Reply.NOTHING)
    if isinstance(result, Object):
        number, kind = handles.hand_out(result)
        return protocol.reply(serial, Reply.OBJECT, kind.encode(), number)
    writer = Writer(result, lambda target: _stand_in(target, handles))
    return writer if writer.size <= MOST_SHARED_BYTES else _in_own_file(serial, writer, channel)


def _stand_in(target: Any, handles: Handles) -> dict[str, Any]:
    if not isinstance(target, Object):
        raise InternalError(f"Octave has no form for a {type(target).__name__}")
    number, kind = handles.hand_out(target)
    return {HANDLE_FIELD: Unsigned(number), "class": kind}


def in_shared_file(serial: int, writer: Writer, channel: Channel) -> bytes:
    try:
        if (memory := channel.shared_memory(writer.size)) is None:
            return _in_own_file(serial, writer, channel)
        writer.write_into(memory)
    except Exception as problem:
        return for_error(serial, problem, "pytf")
    return protocol.reply(serial, Reply.IN_SHARED_FILE, has_objects=writer.has_objects)


def _in_own_file(serial: int, writer: Writer, channel: Channel) -> bytes:
    path = channel.write_reply_file(serial, writer.buffers, writer.size)
    return protocol.reply(serial, Reply.IN_FILE, os.fsencode(path.as_posix()), writer.has_objects)
