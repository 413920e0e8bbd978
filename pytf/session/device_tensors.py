"""Tensors that stay on a device between runs, as TensorFlow's session tensor handles."""

import contextlib

import numpy as np

from pytf.arrays.values import Storage
from pytf.base.errors import Error, not_found
from pytf.binding import dtypes
from pytf.binding.capi import Owned
from pytf.binding.dtypes import DataType
from pytf.binding.tensors import Array
from pytf.graph.native import Endpoint
from pytf.session.native import NativeSession
from pytf.session.prepared_run import PreparedRun


def _whole_name(session: NativeSession, partial: str) -> str:
    names = [device.name for device in session.devices()]
    for name in names:
        if set(partial.split("/")) <= set(name.split("/")):
            return name
    raise not_found("device", partial, names)


class DeviceStore:
    """The hidden operations that keep, read and drop tensors of one type on one device."""

    def __init__(self, session: NativeSession, device: str, dtype: DataType) -> None:
        self.session, self.device, self.dtype = session, device, dtype
        graph = session.graph
        handle, value = self.add_reader()
        self.reading = PreparedRun(graph, [handle], [value])
        dropper = graph.add_helper("DeleteSessionTensor", [graph.endpoint(handle)], device)
        self._dropping = PreparedRun(graph, [handle], [], [dropper])
        source = graph.add_placeholder(dtype)
        self._keeping = PreparedRun(graph, [source.name], self.add_keeper(source))

    def add_reader(self) -> tuple[str, str]:
        """A placeholder for a handle, and the tensor that the handle stands for."""
        graph, dtype = self.session.graph, {"type": self.dtype.code}
        handle = graph.add_placeholder(dtypes.STRING)
        value = graph.add_helper("GetSessionTensor", [handle], self.device, dtype=dtype)
        return handle.name, f"{value}:0"

    def add_keeper(self, tensor: Endpoint) -> list[str]:
        """What to fetch to keep a tensor: its handle and its shape."""
        graph = self.session.graph
        return [
            graph.add_helper("GetSessionHandle", [tensor], self.device) + ":0",
            graph.add_helper("Shape", [tensor], out_type={"type": dtypes.INT64.code}) + ":0",
        ]

    def drop(self, handle: Array) -> None:
        with contextlib.suppress(Error):  # A remote session's server may have gone.
            self.session.run(self._dropping, [handle])

    def put(self, array: Array) -> "OnDevice":
        return OnDevice(self, *self.session.run(self._keeping, [array]))


class DeviceStores:
    """The stores of one session, each made at its first use."""

    def __init__(self, session: NativeSession) -> None:
        self._session = session
        self._stores: dict[tuple[str, DataType], DeviceStore] = {}

    def on(self, device: str, dtype: DataType) -> DeviceStore:
        key = _whole_name(self._session, device), dtype
        if key not in self._stores:
            self._stores[key] = DeviceStore(self._session, *key)
        return self._stores[key]


class OnDevice(Storage):
    """A TF_Tensor's storage on a device. It keeps the native session alive."""

    def __init__(self, store: DeviceStore, handle: Array, dims: Array) -> None:
        self.store, self.handle = store, handle
        self.dtype, self.device = store.dtype, store.device
        self.dims: tuple[int, ...] = tuple(np.ravel(dims).tolist())
        self._dropper = Owned(0, lambda _: store.drop(handle))

    def read(self) -> Array:
        return self.store.session.run(self.store.reading, [self.handle])[0]
