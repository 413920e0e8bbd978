"""The frames between Octave and the core. inst/private/protocol.m has the same names."""

import enum
import struct

import numpy as np

from pytf.arrays.octave import octave_size
from pytf.base.system.channel import MOST_SENT_BYTES

# serial, kind, handle, number of outputs wanted, size of the arguments
REQUEST = struct.Struct("<5Q")
# serial, kind, rows and columns of what follows, whether the result holds objects, and the seconds
# that the call took
REPLY = struct.Struct("<6d")
_SECONDS = struct.Struct("<d")
# The handle in a call of a function or constructor. A released object's is 0.
NO_OBJECT = 1
MOST_REQUEST_BYTES = 1 << 16
MOST_REPLY_BYTES = MOST_SENT_BYTES - REPLY.size


class Request(enum.IntEnum):
    """A call's head is followed by its name, NUL, Octave's folder, NUL, and its arguments."""

    CALL = 1
    CALL_FROM_RAM = 2  # the last six letters of a file's name, in place of the arguments
    CALL_FROM_DISK = 3
    RELEASE = 4
    CANCEL = 5
    SYNC = 6
    # Arguments with no head repeat the last call, with the next serial and the same size.
    REPEAT = 7


class Reply(enum.IntEnum):
    """The kinds below HEARTBEAT are matrices that come in the frame, as in `_MATRIX_KINDS`."""

    HEARTBEAT = 12
    NOTHING = 13
    IN_SHARED_FILE = 14
    IN_FILE = 15  # followed by the file's path; Octave deletes it
    ERROR = 16  # identifier, newline, message
    NOTICE = 17
    # The call has not run, as its arguments could not be read. Octave sends them again.
    SEND_EXPANDED = 18
    SEND_ON_DISK = 19


_MATRIX_TYPES = ["f8", "f4", "?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
_MATRIX_KINDS = {np.dtype(name): kind for kind, name in enumerate(_MATRIX_TYPES, 1)}


def reply(serial: int, kind: int, payload: bytes = b"", has_objects: bool = False) -> bytes:
    """A frame whose payload is a row of bytes."""
    payload = payload[:MOST_REPLY_BYTES]
    return REPLY.pack(serial, kind, 1, len(payload), has_objects, 0) + payload


def small_matrix(serial: int, array: np.ndarray) -> bytes | None:
    """Shortcut: a frame that holds this array, if it is a matrix that fits in one."""
    kind, size = _MATRIX_KINDS.get(array.dtype), octave_size(array.shape)
    if kind and len(size) == 2 and 0 < array.nbytes <= MOST_REPLY_BYTES:
        return REPLY.pack(serial, kind, *size, False, 0) + array.tobytes("F")
    return None


def with_time(frame: bytes, seconds: float) -> bytes:
    return frame[: REPLY.size - _SECONDS.size] + _SECONDS.pack(seconds) + frame[REPLY.size :]


def sync_marker(serial: int) -> bytes:
    """Octave reads lines up to this one, to drop whatever an interrupted call left unread.

    A heartbeat follows, because fgetl looks one byte past the end of its line.
    """
    return b"\npytf sync %d\n" % serial + reply(serial, Reply.HEARTBEAT)
