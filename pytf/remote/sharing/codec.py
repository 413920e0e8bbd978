"""Python values between two Python processes: MessagePack, then each array's bytes. No pickle."""

import os
from collections.abc import Callable, Mapping
from multiprocessing.connection import Connection
from typing import Any

import msgpack
import numpy as np

from pytf.arrays import frames
from pytf.arrays.octave import OctaveArray
from pytf.arrays.values import as_array, is_sparse
from pytf.base.errors import DataLossError
from pytf.base.public import Object
from pytf.base.results import PORTABLE
from pytf.binding import dtypes

_MOST_HEAD_BYTES = 2**31 - 1
_TEXT = {"unicode_errors": "surrogateescape"}
# The plain types that a portable class may extend, each with the form in which it is sent
_BASES = {tuple: list, list: list, dict: dict, str: str, int: int}


def _base_of(kind: type) -> Any:
    return next(base for base in _BASES if issubclass(kind, base))


def encode(value: Any, refer: Callable[[Any], Any]) -> list[Any]:
    """The messages for a value. `refer` gives the plain value that stands for an object."""
    buffers: list[Any] = []

    def pack(item: Any) -> bytes:
        return msgpack.packb(item, default=special, strict_types=True, **_TEXT)

    def tagged(*fields: Any) -> Any:
        return msgpack.ExtType(0, pack(list(fields)))

    def special(item: Any) -> Any:
        if PORTABLE.get(name := type(item).__name__) is type(item):
            plain = _BASES[_base_of(type(item))](item)
            return tagged("portable", name, plain, getattr(item, "__dict__", {}))
        if isinstance(item, Object):
            return tagged("object", refer(item))
        if isinstance(item, str | os.PathLike):
            return str(item)
        if isinstance(item, Mapping | set | frozenset):
            return dict(item) if isinstance(item, Mapping) else list(item)
        if isinstance(item, np.dtype | type):
            return dtypes.from_user(item, "a type").name
        if hasattr(item, "SerializeToString"):
            return item.SerializeToString()
        if is_sparse(item):
            entries = item.tocoo()
            return tagged("sparse", entries.data, list(entries.coords), list(item.shape))
        if frame := frames.of(item):
            return tagged("frame", [[str(name), np.asarray(each)] for name, each in frame.columns])
        array = as_array(item, "an argument")
        form = dtypes.from_numpy(array.dtype).code, [*array.shape], isinstance(array, OctaveArray)
        if array.dtype.hasobject:
            return tagged("strings", array.ravel().tolist(), *form)
        is_fortran = array.flags.f_contiguous
        native = np.asarray(array, array.dtype.newbyteorder("="))
        buffers.append(native.ravel("F" if is_fortran else "C").view(np.uint8))
        return tagged("array", is_fortran, *form)

    return [pack(value), *buffers]


def send(connection: Connection, messages: list[Any]) -> None:
    connection.send_bytes(len(messages).to_bytes(4, "little") + messages[0])
    for buffer in messages[1:]:
        connection.send_bytes(buffer)


def receive(connection: Connection) -> list[bytes]:
    head = connection.recv_bytes(_MOST_HEAD_BYTES)
    count = int.from_bytes(head[:4], "little")
    return [head[4:], *(connection.recv_bytes() for _ in range(count - 1))]


def decode(messages: list[bytes], resolve: Callable[[Any], Any]) -> Any:
    buffers = iter(messages[1:])

    def unpack(data: bytes) -> Any:
        return msgpack.unpackb(data, ext_hook=special, strict_map_key=False, **_TEXT)

    def special(_: int, data: bytes) -> Any:
        match unpack(data):
            case ["object", reference]:
                return resolve(reference)
            case ["portable", name, plain, attributes]:
                base = _base_of(PORTABLE[name])
                made = base.__new__(PORTABLE[name], plain)
                base.__init__(made, plain)
                getattr(made, "__dict__", {}).update(attributes)
                return made
            case ["sparse", values, coords, shape]:
                import scipy.sparse

                return scipy.sparse.coo_array((values, tuple(coords)), shape=tuple(shape)).tocsr()
            case ["frame", columns]:
                return frames.Frame(columns)
            case ["strings", items, _, shape, from_octave]:
                array = np.fromiter(items, object, len(items)).reshape(shape)
            case ["array", is_fortran, code, shape, from_octave]:
                flat = np.frombuffer(next(buffers), dtypes.from_code(code).numpy).copy()
                array = flat.reshape(shape, order="F" if is_fortran else "C")
            case _:
                raise ValueError
        return array.view(OctaveArray) if from_octave else array

    try:
        return unpack(messages[0])
    except (ValueError, TypeError, KeyError, StopIteration, RecursionError):
        raise DataLossError("the message is damaged") from None
