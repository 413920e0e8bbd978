"""Calling TF_SessionRun. Its arguments are kept between runs, as a small model takes less time
to run than they take to make.
"""

import ctypes
from collections.abc import Sequence

import numpy as np

from pytf.binding import tensors
from pytf.binding.capi import (
    Output,
    Owned,
    output_array,
    pointer_array,
    raise_status,
    tf,
    unchecked,
)
from pytf.binding.dtypes import STRING, DataType
from pytf.binding.reordering import copy_into
from pytf.binding.tensors import Array

_MOST_KEPT_BYTES = 1 << 25
_SMALL_BYTES = 1 << 18
_NOTHING = np.empty((0,) * 9)


def _items(array: "ctypes.Array[ctypes.c_void_p]") -> list[ctypes.c_void_p]:
    """Live views of an array's pointers."""
    size = ctypes.sizeof(ctypes.c_void_p)
    return [ctypes.c_void_p.from_buffer(array, size * index) for index in range(len(array))]


def _delete_all(pointers: list[ctypes.c_void_p]) -> None:
    for pointer in pointers:
        doomed, pointer.value = pointer.value, None
        tf.DeleteTensor(doomed)


class Lane:
    """Fixed feeds, fetches and targets, for one thread at a time. Drop it after an error."""

    def __init__(
        self,
        feeds: Sequence[tuple[Output, DataType]],
        fetches: Sequence[tuple[Output, DataType]],
        targets: Sequence[int],
    ) -> None:
        fed, fetched = (pointer_array([0] * len(ends)) for ends in (feeds, fetches))
        self._arguments = (
            output_array([output for output, _ in feeds]), fed, len(feeds),
            output_array([output for output, _ in fetches]), fetched, len(fetches),
            pointer_array(targets), len(targets),
        )  # fmt: skip
        self._fed, self._feed_types = _items(fed), [dtype for _, dtype in feeds]
        self._fetched = list(zip(_items(fetched), (dtype for _, dtype in fetches), strict=True))
        # Views of the fed tensors, which the next run fills again without page faults
        self._kept: list[Array] = [_NOTHING] * len(feeds)
        self.keeps_much = False
        self._status = Owned(tf.NewStatus(), tf.DeleteStatus)
        held = self._fed + _items(fetched)
        self._cleaner = Owned(0, lambda _: _delete_all(held))

    def run(
        self, session: Owned, options: Owned, metadata: Owned | None, arrays: Sequence[Array]
    ) -> list[Array]:
        api = unchecked
        passing = []
        for position, tensor in enumerate(self._fed):
            array, kept = arrays[position], self._kept[position]
            same_shape = array.shape == kept.shape and kept is not _NOTHING
            # The move fails if the graph has held on to the last value.
            if same_shape and (moved := api.TensorMaybeMove(tensor)):
                tensor.value = moved
                if kept.nbytes < _SMALL_BYTES:
                    kept[...] = array
                else:
                    copy_into(kept, array)
            elif not self._replace(position, array):
                passing.append(tensor)
        try:
            api.SessionRun(session, options, *self._arguments, metadata, self._status)
        finally:
            if passing:
                _delete_all(passing)
        if api.GetCode(self._status):
            raise_status(self._status)
        results = []
        for tensor, dtype in self._fetched:
            results.append(tensors.take_array(tensor, dtype))
        return results

    def _replace(self, position: int, array: Array) -> bool:
        """Feed a new tensor, and say whether it is one to keep."""
        tensor, dtype = self._fed[position], self._feed_types[position]
        self._kept[position] = _NOTHING
        _delete_all([tensor])
        tensor.value = tensors.to_tensor(array, dtype)
        if dtype is STRING or not 0 < array.nbytes <= _MOST_KEPT_BYTES:
            return False
        self.keeps_much |= array.nbytes >= _SMALL_BYTES
        memory = tensors.memory_at(unchecked.TensorData(tensor))
        self._kept[position] = np.ndarray(array.shape, dtype.numpy, memory)
        return True
