"""Calling TF_SessionRun.

Shortcut: its arguments and input tensors are kept from one run to the next, because a small model
takes less time to run than they take to make.
"""

import ctypes
from collections.abc import Sequence

import numpy as np

from pytf.binding import capi, tensors
from pytf.binding.capi import Output, Owned, output_array, pointer_array, tf, unchecked
from pytf.binding.dtypes import STRING, DataType
from pytf.binding.reordering import copy_into
from pytf.binding.tensors import Array

_MOST_KEPT_BYTES = 1 << 25


def _items(array: "ctypes.Array[ctypes.c_void_p]") -> list[ctypes.c_void_p]:
    """Live views of an array's pointers."""
    size = ctypes.sizeof(ctypes.c_void_p)
    return [ctypes.c_void_p.from_buffer(array, size * index) for index in range(len(array))]


def _delete_all(pointers: list[ctypes.c_void_p]) -> None:
    for pointer in pointers:
        doomed, pointer.value = pointer.value, None
        tf.DeleteTensor(doomed)


class RunBuffers:
    """The C arguments of one kind of run, for one thread at a time. Drop it after an error."""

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
        self._kept: list[Array | None] = [None] * len(feeds)
        self.is_large = False
        self._status = Owned(tf.NewStatus(), tf.DeleteStatus)
        held = self._fed + _items(fetched)
        self._cleaner = Owned(0, lambda _: _delete_all(held))

    def run(
        self, session: Owned, options: Owned, metadata: Owned | None, arrays: Sequence[Array]
    ) -> list[Array]:
        api = unchecked
        not_kept = []
        for position, tensor in enumerate(self._fed):
            array, kept = arrays[position], self._kept[position]
            # The move fails if the graph has held on to the last value.
            if (
                kept is not None
                and kept.shape == array.shape
                and (moved := api.TensorMaybeMove(tensor))
            ):
                tensor.value = moved
                if kept.nbytes < tensors.LARGE_BYTES:
                    kept[...] = array  # Shortcut: `copy_into` takes longer to choose its way.
                else:
                    copy_into(kept, array)
            elif not self._replace(position, array):
                not_kept.append(tensor)
        try:
            api.SessionRun(session, options, *self._arguments, metadata, self._status)
        finally:
            if not_kept:
                _delete_all(not_kept)
        if api.GetCode(self._status):
            capi.raise_status(self._status)
        results = []
        for tensor, dtype in self._fetched:
            results.append(tensors.take_array(tensor, dtype))
        return results

    def _replace(self, position: int, array: Array) -> bool:
        """Feed a new tensor, and say whether it is one to keep."""
        tensor, dtype = self._fed[position], self._feed_types[position]
        self._kept[position] = None
        _delete_all([tensor])
        tensor.value = tensors.to_tensor(array, dtype)
        if dtype is STRING or not 0 < array.nbytes <= _MOST_KEPT_BYTES:
            return False
        self.is_large |= array.nbytes >= tensors.LARGE_BYTES
        memory = tensors.memory_at(unchecked.TensorData(tensor))
        self._kept[position] = np.ndarray(array.shape, dtype.numpy, memory)
        return True
