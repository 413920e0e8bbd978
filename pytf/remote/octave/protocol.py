"""The frames between Octave and the core. inst/private/protocol.m has the same names."""

import enum
import functools
import math
import struct
from collections.abc import Collection
from typing import Any

import numpy as np

from pytf.arrays.octave import octave_size
from pytf.base.system.channel import MOST_SENT_BYTES

# serial, kind, handle, number of outputs wanted
REQUEST = struct.Struct("<4Q")
# serial, kind, rows and columns of what follows, whether the result holds objects, and the seconds
# that the call took
REPLY = struct.Struct("<6d")
_SECONDS = struct.Struct("<d")
# The handle in a call of a function or constructor. A released object's is 0.
NO_OBJECT = 1
MOST_REQUEST_BYTES = 1 << 16
MOST_REPLY_BYTES = MOST_SENT_BYTES - REPLY.size


class Request(enum.IntEnum):
    """A call is a saved cell: its name, handle, number of outputs, Octave's folder, its arguments,
    and a text that marks the end. A small one is sent so, with no head, and has the next serial.
    """

    CALL = 1
    # The head is followed by the name, NUL, the folder, and NUL.
    CALL_FROM_RAM = 2
    CALL_FROM_DISK = 3
    RELEASE = 4
    CANCEL = 5
    SYNC = 6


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
    # Several matrices, after a table with a column for each: its kind, rows and columns. For a
    # struct's fields the column goes on with the size of the name, which comes before the matrix.
    OUTPUTS = 20
    FIELDS = 21
    OBJECT = 22  # followed by its class. Its handle is in the place of "holds objects".


_MATRIX_TYPES = ["f8", "f4", "?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
_MATRIX_KINDS = {np.dtype(name): kind for kind, name in enumerate(_MATRIX_TYPES, 1)}


def reply(serial: int, kind: int, payload: bytes = b"", has_objects: int = False) -> bytes:
    """A frame whose payload is a row of bytes."""
    payload = payload[:MOST_REPLY_BYTES]
    return REPLY.pack(serial, kind, 1, len(payload), has_objects, 0) + payload


def small_matrix(serial: int, array: np.ndarray) -> bytes | None:
    """Shortcut: a frame that holds this array, if it is a matrix that fits in one."""
    kind, size = _MATRIX_KINDS.get(array.dtype), octave_size(array.shape)
    if kind and len(size) == 2 and 0 < array.nbytes <= MOST_REPLY_BYTES:
        return REPLY.pack(serial, kind, *size, False, 0) + array.tobytes("F")
    return None


@functools.lru_cache(maxsize=256)
def _table(forms: tuple[tuple[Any, Any], ...], names: tuple[str, ...]) -> bytes | None:
    """The table for arrays of these types and shapes, if they are matrices that fit in a frame."""
    columns = [[_MATRIX_KINDS.get(dtype, 0), *octave_size(shape)] for dtype, shape in forms]
    if not all(len(column) == 3 and all(column) for column in columns):
        return None
    # Octave reads other characters than these by the user's encoding.
    if not all(name and name.isascii() for name in names):
        return None
    for column, name in zip(columns, names, strict=False):
        column += [1, len(name)]
    table = np.array(columns, float).tobytes()
    size = sum(dtype.itemsize * math.prod(shape) for dtype, shape in forms)
    return table if len(table) + size + sum(map(len, names)) <= MOST_REPLY_BYTES else None


def small_matrices(serial: int, arrays: Collection[Any], names: tuple[str, ...]) -> bytes | None:
    """Shortcut: a frame that holds several outputs, or the fields of these names."""
    forms = []
    for array in arrays:
        if type(array) is not np.ndarray:
            return None
        forms.append((array.dtype, array.shape))
    if not (table := _table(tuple(forms), names)):
        return None
    parts = [array.tobytes("F") for array in arrays]
    if names:
        parts = [name.encode() + part for name, part in zip(names, parts, strict=True)]
    kind, rows = (Reply.FIELDS, 5) if names else (Reply.OUTPUTS, 3)
    return b"".join([REPLY.pack(serial, kind, rows, len(parts), False, 0), table, *parts])


def with_time(frame: bytes, seconds: float) -> bytes:
    return frame[: REPLY.size - _SECONDS.size] + _SECONDS.pack(seconds) + frame[REPLY.size :]


def sync_marker(serial: int) -> bytes:
    """Octave reads lines up to this one, to drop whatever an interrupted call left unread.

    A heartbeat follows, because fgetl looks one byte past the end of its line.
    """
    return b"\npytf sync %d\n" % serial + reply(serial, Reply.HEARTBEAT)
