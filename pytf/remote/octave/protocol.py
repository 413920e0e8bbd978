"""The frames between Octave and the core. inst/__pytf__.m is the other end."""

import enum
import struct

import numpy as np

from pytf.arrays.octave import octave_size

# serial, kind, handle, size of the arguments
REQUEST = struct.Struct("<4Q")
# The handle in a call of a function or constructor. A released object's is 0.
NO_OBJECT = 1
# serial, kind, rows, columns, and an array's true size if it has more than two dimensions
MOST_INLINE_AXES = 6
REPLY = struct.Struct(f"<{4 + MOST_INLINE_AXES}d")

MOST_REQUEST_BYTES = 1 << 16
# A write of this size to a FIFO is atomic, so Octave never reads half an array.
MOST_REPLY_BYTES = 4096 - REPLY.size


class Request(enum.IntEnum):
    CALL = 1  # then name, NUL, Octave's folder, NUL and the saved arguments
    CALL_FROM_RAM = 2  # the last six letters of a file's name, in place of the arguments
    CALL_FROM_DISK = 3
    RELEASE = 4
    CANCEL = 5
    SYNC = 6
    # Not a frame's own field: saved arguments with no header repeat the last call, with the next
    # serial. They have the same size as its arguments had.
    REPEAT = 7


class Reply(enum.IntEnum):
    # 1 to 11 are inline arrays, of the classes in INLINE_KINDS.
    HEARTBEAT = 12
    NOTHING = 13
    IN_SHARED_FILE = 14
    IN_FILE = 15  # followed by the file's path; Octave deletes it
    ERROR = 16  # identifier, newline, message
    NOTICE = 17
    SEND_IN_FULL = 18
    SEND_ON_DISK = 19
    # 21 to 31 are inline arrays of more than two dimensions.
    MORE_AXES = 20


INLINE_KINDS = {
    np.dtype(name): kind
    for kind, name in enumerate(
        ["f8", "f4", "?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"], 1
    )
}
_NO_SIZE = (0,) * MOST_INLINE_AXES


def reply(serial: int, kind: int, payload: bytes = b"", has_objects: bool = False) -> bytes:
    """A frame whose payload is a row of bytes."""
    payload = payload[:MOST_REPLY_BYTES]
    return REPLY.pack(serial, kind, 1, len(payload), has_objects, *_NO_SIZE[1:]) + payload


def inline_array(serial: int, array: np.ndarray) -> bytes | None:
    """The frame for a small array that is not empty, if its type and rank allow one."""
    kind = INLINE_KINDS.get(array.dtype)
    size = array.shape if array.ndim == 2 else octave_size(array.shape)
    if kind is None or len(size) > MOST_INLINE_AXES:
        return None
    if len(size) == 2:
        return REPLY.pack(serial, kind, *size, *_NO_SIZE) + array.tobytes("F")
    padded = (*size, *[1] * MOST_INLINE_AXES)[:MOST_INLINE_AXES]
    return REPLY.pack(serial, kind + Reply.MORE_AXES, 1, array.size, *padded) + array.tobytes("F")


def sync_marker(serial: int) -> bytes:
    """Octave reads lines up to this one, to drop whatever an interrupted call left unread.

    A heartbeat follows, because fgetl looks one byte past the end of its line.
    """
    return b"\npytf sync %d\n" % serial + reply(serial, Reply.HEARTBEAT)
