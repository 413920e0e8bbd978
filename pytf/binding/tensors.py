"""Moving values between NumPy arrays and the C API's tensors."""

import ctypes
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytf.base.errors import ResourceExhaustedError
from pytf.base.system import memory
from pytf.binding import dtypes, eager, protos
from pytf.binding.capi import Owned, buffer_of, tf, tfe, unchecked
from pytf.binding.dtypes import DataType
from pytf.binding.reordering import copy_into

Array = NDArray[Any]

# Below this many bytes, a plain copy beats any set-up that would avoid it.
LARGE_BYTES = 1 << 18
_MOST_STRING_BYTES = 2**31 - 2**20
_STRING_STRIDE = 24  # sizeof(TF_TString)
_FEW_STRINGS = 200
_HALF_AND_SINGLE = {np.dtype(np.float16), np.dtype(np.float32)}


def _dims(shape: tuple[int, ...]) -> "ctypes.Array[ctypes.c_int64]":
    return (ctypes.c_int64 * len(shape))(*shape)


# The memory from an address on, as a buffer. ctypes would make and keep a class for each size, so
# one size that is large enough serves for all.
memory_at: Any = (ctypes.c_char * 2**47).from_address


def to_proto(array: Array, dtype: DataType) -> protos.Message:
    strings = array.ravel().tolist() if dtype is dtypes.STRING else []
    if array.nbytes > _MOST_STRING_BYTES or (
        dtype is dtypes.STRING and sum(map(len, strings)) + 6 * array.size > _MOST_STRING_BYTES
    ):
        raise ResourceExhaustedError("a constant or a string tensor is limited to 2 GiB")
    proto = protos.new("TensorProto", dtype=dtype.code)
    proto.tensor_shape.SetInParent()
    for size in array.shape:
        proto.tensor_shape.dim.add(size=size)
    if dtype is dtypes.STRING:
        proto.string_val.extend(strings)
    else:
        proto.tensor_content = array.tobytes()
    return proto


def from_proto(proto: protos.Message) -> int:
    tensor = tf.AllocateTensor(dtypes.FLOAT.code, _dims((0,)), 1, 0)
    try:
        tf.TensorFromProto(buffer_of(proto.SerializeToString()), tensor)
    except BaseException:
        tf.DeleteTensor(tensor)
        raise
    return tensor


def to_tensor(array: Array, dtype: DataType) -> int:
    """A new tensor that holds a copy of `array`, which must already have the type.

    It is always a copy, since a graph may keep what it is fed, in a variable for example.
    """
    if dtype is dtypes.STRING:
        # Strings set in an allocated tensor would never be freed; a parsed tensor owns its own.
        return from_proto(to_proto(array, dtype))
    size = array.nbytes
    tensor = tf.AllocateTensor(dtype.code, _dims(array.shape), array.ndim, size)
    if not size:
        return tensor
    if not (data := tf.TensorData(tensor)):
        tf.DeleteTensor(tensor)
        raise ResourceExhaustedError(f"out of memory for a tensor of {size} bytes")
    if size < LARGE_BYTES:
        _copy_small(data, array.tobytes(), size)
        return tensor
    try:
        memory.prefer_huge_pages(data, size)
        copy_into(np.ndarray(array.shape, array.dtype, memory_at(data)), array)
    except BaseException:
        tf.DeleteTensor(tensor)
        raise
    return tensor


# Shortcut: a memmove that keeps the GIL
_copy_small = ctypes.PYFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t)(
    ctypes.cast(ctypes.memmove, ctypes.c_void_p).value or 0
)


def to_array(tensor: int) -> Array:
    """The value of a tensor, as an array that nothing else refers to. The tensor is consumed."""
    return take_array(ctypes.c_void_p(tensor), dtypes.from_code(tf.TensorType(tensor)))


def take_array(tensor: ctypes.c_void_p, dtype: DataType) -> Array:
    """As `to_array`, and the pointer is set to null."""
    api = unchecked
    try:
        shape = [api.Dim(tensor, axis) for axis in range(api.NumDims(tensor))]
        if 0 in shape:
            return np.empty(shape, dtype.numpy)
        data = api.TensorData(tensor)
        if dtype is dtypes.STRING:
            count = math.prod(shape)
            return np.fromiter(_strings(data, count), object, count).reshape(shape)
        buffer = memory_at(data)
        view: Array = np.ndarray(shape, dtype.numpy, buffer)
        # The move fails if a variable or a constant shares the buffer.
        if view.nbytes < LARGE_BYTES or not (moved := api.TensorMaybeMove(tensor)):
            return view.copy()
        tensor.value = None
        buffer.__dict__["owner"] = Owned(moved, tf.DeleteTensor)
        return view
    finally:
        # In this order, an interrupt can at worst leak the tensor, never free it twice.
        doomed, tensor.value = tensor.value, None
        tf.DeleteTensor(doomed)


def _strings(first: int, count: int) -> list[bytes]:
    if count <= _FEW_STRINGS:
        return [
            ctypes.string_at(tf.StringGetDataPointer(string), tf.StringGetSize(string))
            for string in range(first, first + count * _STRING_STRIDE, _STRING_STRIDE)
        ]
    # Serializing them all in one op is ten times as quick. The tensor for that only borrows the
    # strings, so its deallocator must do nothing. TF_Version serves, as it ignores its arguments.
    nothing = ctypes.cast(tf.Version, ctypes.c_void_p)
    borrowed = tf.NewTensor(
        dtypes.STRING.code, _dims((count,)), 1, first, count * _STRING_STRIDE, nothing, None
    )
    handle = Owned(eager.handle_of(borrowed), tfe.DeleteTensorHandle)
    (result,) = eager.Kernel("SerializeTensor", {}, 1, "/device:CPU:0").execute([handle.pointer])
    packed = to_array(eager.tensor_of(result)).item()
    return protos.parse("TensorProto", packed, "a string tensor over 2 GiB").string_val[:]


def converted(array: Array, dtype: np.dtype[Any]) -> Array:
    """As `astype`. Between half and single precision, TensorFlow is ten times as quick as NumPy."""
    if {array.dtype, dtype} != _HALF_AND_SINGLE or array.nbytes < 4 * LARGE_BYTES:
        return array.astype(dtype)
    if array.flags.f_contiguous and not array.flags.c_contiguous:
        return converted(array.T, dtype).T
    source, target = dtypes.from_numpy(array.dtype), dtypes.from_numpy(dtype)
    handle = Owned(eager.handle_of(to_tensor(array, source)), tfe.DeleteTensorHandle)
    cast = eager.Kernel("Cast", {"DstT": protos.attribute(type=target.code)}, 1, "/device:CPU:0")
    return to_array(eager.tensor_of(cast.execute([handle.pointer])[0]))


def row_major(array: Array) -> Array:
    """The same values in C order, reordered by the fastest means."""
    if array.nbytes < LARGE_BYTES or array.dtype.hasobject or array.flags.c_contiguous:
        return np.asarray(array, order="C")
    reordered = np.empty(array.shape, array.dtype)
    copy_into(reordered, array)
    return reordered
