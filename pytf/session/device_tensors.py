"""Tensors that stay on a device between runs, as TensorFlow's session tensor handles."""

import contextlib

import numpy as np

from pytf.base.errors import Error, not_found
from pytf.binding import dtypes
from pytf.binding.capi import Owned
from pytf.binding.dtypes import DataType
from pytf.binding.tensors import Array
from pytf.graph.native import Endpoint
from pytf.session.native import SessionCore
from pytf.session.prepared_run import Plan


def whole_device_name(core: SessionCore, partial: str) -> str:
    names = [device.name for device in core.devices()]
    for name in names:
        if set(partial.split("/")) <= set(name.split("/")):
            return name
    raise not_found("device", partial, names)


class Shelf:
    """The hidden operations that keep, read and drop tensors of one type on one device."""

    def __init__(self, core: SessionCore, device: str, dtype: DataType) -> None:
        self.core, self.device, self.dtype = core, device, dtype
        graph = core.graph
        handle, value = self.add_reader()
        self.reading = Plan(graph, [handle], [value])
        dropper = graph.add_helper("DeleteSessionTensor", [graph.endpoint(handle)], device)
        self._dropping = Plan(graph, [handle], [], [dropper])
        source = graph.add_helper("Placeholder", dtype={"type": dtype.code})
        self._keeping = Plan(graph, [source], self.add_keeper(graph.endpoint(source)))

    def add_reader(self) -> tuple[str, str]:
        """A placeholder for a handle, and the tensor that the handle stands for."""
        graph = self.core.graph
        handle = graph.add_helper("Placeholder", dtype={"type": dtypes.STRING.code})
        value = graph.add_helper(
            "GetSessionTensor",
            [graph.endpoint(handle)],
            self.device,
            dtype={"type": self.dtype.code},
        )
        return f"{handle}:0", f"{value}:0"

    def add_keeper(self, tensor: Endpoint) -> list[str]:
        """What to fetch to keep a tensor: its handle and its shape."""
        graph = self.core.graph
        return [
            graph.add_helper("GetSessionHandle", [tensor], self.device) + ":0",
            graph.add_helper("Shape", [tensor], out_type={"type": dtypes.INT64.code}) + ":0",
        ]

    def drop(self, handle: Array) -> None:
        with contextlib.suppress(Error):  # A remote session's server may have gone.
            self.core.run(self._dropping, [handle])

    def put(self, array: Array) -> "Resident":
        return Resident(self, *self.core.run(self._keeping, [array]))


class Resident:
    """A TF_Tensor's storage on a device. It keeps the native session alive."""

    def __init__(self, shelf: Shelf, handle: Array, dims: Array) -> None:
        self.shelf, self.handle = shelf, handle
        self.dtype, self.device = shelf.dtype, shelf.device
        self.dims: tuple[int, ...] = tuple(np.ravel(dims).tolist())
        self._dropper = Owned(0, lambda _: shelf.drop(handle))

    def read(self) -> Array:
        return self.shelf.core.run(self.shelf.reading, [self.handle])[0]
