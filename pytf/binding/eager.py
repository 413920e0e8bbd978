"""The eager context, and running one op in it."""

import ctypes
import functools
import threading
from collections.abc import Mapping, Sequence
from typing import Any

from pytf.base.system import processes
from pytf.binding import protos
from pytf.binding.capi import Owned, pointer_array, tf, tfe

_lock = threading.Lock()


@functools.cache
def _context() -> Owned:
    config = protos.new("ConfigProto", gpu_options={"allow_growth": True}).SerializeToString()
    options = Owned(tfe.NewContextOptions(), tfe.DeleteContextOptions)
    tfe.ContextOptionsSetConfig(options, config, len(config))
    return Owned(tfe.NewContext(options), tfe.DeleteContext)


def context() -> Owned:
    """This process's context. A forked child makes its own."""
    with _lock:
        return _context()


discard_context = processes.after_fork(_context.cache_clear)


def handle_of(tensor: int) -> int:
    """An eager handle on a tensor's buffer. The tensor is consumed."""
    try:
        return tfe.NewTensorHandle(tensor)
    finally:
        tf.DeleteTensor(tensor)


def tensor_of(handle: int) -> int:
    """A host tensor with a handle's value. The handle is consumed."""
    try:
        return tfe.TensorHandleResolve(handle)
    finally:
        tfe.DeleteTensorHandle(handle)


class Kernel:
    """An op with its attributes settled, ready to run on any thread."""

    def __init__(self, op_type: str, attrs: Mapping[str, bytes], outputs: int, device: str) -> None:
        self.context = context()
        self._type, self._device, self._outputs = op_type.encode(), device.encode(), outputs
        self._template = Owned(tfe.NewOp(self.context, self._type), tfe.DeleteOp, self.context)
        for name, value in attrs.items():
            tfe.OpSetAttrValueProto(self._template, name.encode(), value, len(value))
        self._attrs = tfe.OpGetAttrs(self._template)

    def execute(self, inputs: Sequence[int | list[int]]) -> list[int]:
        """The handles of the results, which the caller owns. The inputs stay the caller's."""
        op = tfe.NewOp(self.context, self._type)
        try:
            if self._device:
                tfe.OpSetDevice(op, self._device)
            tfe.OpAddAttrs(op, self._attrs)
            for handles in inputs:
                if isinstance(handles, list):
                    tfe.OpAddInputList(op, pointer_array(handles), len(handles))
                else:
                    tfe.OpAddInput(op, handles)
            results: Any = (ctypes.c_void_p * self._outputs)()
            tfe.Execute(op, results, ctypes.byref(ctypes.c_int(self._outputs)))
            return results[:]
        finally:
            tfe.DeleteOp(op)
