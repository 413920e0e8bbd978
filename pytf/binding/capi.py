"""The C API as a table. `tf.Name(...)` calls `TF_Name`, and `tfe.Name(...)` calls `TFE_Name`."""

import ctypes
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from pytf.base.system import processes
from pytf.binding import library
from pytf.binding.status import error_from


class Output(ctypes.Structure):
    """TF_Output, and TF_Input, which has the same layout."""

    _fields_ = (("operation", ctypes.c_void_p), ("index", ctypes.c_int))


class _Buffer(ctypes.Structure):
    """TF_Buffer."""

    _fields_ = (("data", ctypes.c_void_p), ("length", ctypes.c_size_t), ("free", ctypes.c_void_p))


_TYPES: dict[str, Any] = {
    "void": None,
    "ptr": ctypes.c_void_p,
    "status": ctypes.c_void_p,
    "text": ctypes.c_char_p,
    "bool": ctypes.c_ubyte,
    "int": ctypes.c_int,
    "i64": ctypes.c_int64,
    "u64": ctypes.c_uint64,
    "size": ctypes.c_size_t,
    "output": Output,
}

# "result: arguments", from c_api.h, tf_tensor.h and eager/c_api*.h. A `status` argument is
# supplied and checked here. Calls that may take long or wait on a lock are marked "slow": they
# release the GIL. Shortcut: the others keep it, as releasing takes longer than their own work.
_SIGNATURES = {
    "TF_Version": "text:",
    "TF_NewStatus": "ptr:",
    "TF_DeleteStatus": "void: ptr",
    "TF_GetCode": "int: ptr",
    "TF_Message": "text: ptr",
    "TF_NewBuffer": "ptr:",
    "TF_NewBufferFromString": "ptr: text size",
    "TF_DeleteBuffer": "void: ptr",
    "TF_AllocateTensor": "ptr: int ptr int size",
    "TF_NewTensor": "slow ptr: int ptr int ptr size ptr ptr",
    "TF_TensorFromProto": "slow void: ptr ptr status",
    "TF_TensorMaybeMove": "ptr: ptr",
    "TF_DeleteTensor": "void: ptr",
    "TF_TensorType": "int: ptr",
    "TF_NumDims": "int: ptr",
    "TF_Dim": "i64: ptr int",
    "TF_TensorData": "ptr: ptr",
    "TF_StringGetDataPointer": "ptr: ptr",
    "TF_StringGetSize": "size: ptr",
    "TF_GetAllOpList": "ptr:",
    "TF_GetRegisteredKernelsForOp": "ptr: text status",
    "TF_NewGraph": "ptr:",
    "TF_DeleteGraph": "slow void: ptr",
    "TF_GraphOperationByName": "slow ptr: ptr text",
    "TF_GraphNextOperation": "slow ptr: ptr ptr",
    "TF_GraphGetTensorNumDims": "slow int: ptr output status",
    "TF_GraphGetTensorShape": "slow void: ptr output ptr int status",
    "TF_GraphGetOpDef": "slow void: ptr text ptr status",
    "TF_GraphToGraphDef": "slow void: ptr ptr status",
    "TF_NewImportGraphDefOptions": "ptr:",
    "TF_DeleteImportGraphDefOptions": "void: ptr",
    "TF_ImportGraphDefOptionsSetPrefix": "void: ptr text",
    "TF_ImportGraphDefOptionsAddInputMapping": "void: ptr text int output",
    "TF_ImportGraphDefOptionsRemapControlDependency": "void: ptr text ptr",
    "TF_ImportGraphDefOptionsSetValidateColocationConstraints": "void: ptr bool",
    "TF_GraphImportGraphDef": "slow void: ptr ptr ptr status",
    "TF_AddGradientsWithPrefix": "slow void: ptr text ptr int ptr int ptr status ptr",
    "TF_GraphToFunction": "slow ptr: ptr text bool int ptr int ptr int ptr ptr ptr text status",
    "TF_FunctionToFunctionDef": "void: ptr ptr status",
    "TF_DeleteFunction": "void: ptr",
    "TF_NewOperation": "slow ptr: ptr text text",
    "TF_SetDevice": "void: ptr text",
    "TF_AddInput": "void: ptr output",
    "TF_AddInputList": "void: ptr ptr int",
    "TF_AddControlInput": "void: ptr ptr",
    "TF_SetAttrValueProto": "void: ptr text text size status",
    "TF_FinishOperation": "slow ptr: ptr status",
    "TF_OperationName": "text: ptr",
    "TF_OperationOpType": "text: ptr",
    "TF_OperationNumOutputs": "int: ptr",
    "TF_OperationOutputType": "int: output",
    "TF_OperationToNodeDef": "void: ptr ptr status",
    "TF_NewSessionOptions": "ptr:",
    "TF_DeleteSessionOptions": "void: ptr",
    "TF_SetTarget": "void: ptr text",
    "TF_SetConfig": "void: ptr text size status",
    "TF_NewSession": "slow ptr: ptr ptr status",
    "TF_CloseSession": "slow void: ptr status",
    "TF_DeleteSession": "slow void: ptr status",
    "TF_SessionRun": "slow void: ptr ptr ptr ptr int ptr ptr int ptr int ptr status",
    "TF_SessionListDevices": "slow ptr: ptr status",
    "TF_DeleteDeviceList": "void: ptr",
    "TF_DeviceListCount": "int: ptr",
    "TF_DeviceListName": "text: ptr int status",
    "TF_DeviceListType": "text: ptr int status",
    "TF_DeviceListMemoryBytes": "i64: ptr int status",
    "TF_DeviceListIncarnation": "u64: ptr int status",
    "TFE_NewContextOptions": "ptr:",
    "TFE_DeleteContextOptions": "void: ptr",
    "TFE_ContextOptionsSetConfig": "void: ptr text size status",
    "TFE_NewContext": "slow ptr: ptr status",
    "TFE_DeleteContext": "slow void: ptr",
    "TFE_ContextAddFunctionDef": "slow void: ptr text size status",
    "TFE_ContextHasFunction": "bool: ptr text",
    "TFE_NewOp": "ptr: ptr text status",
    "TFE_DeleteOp": "void: ptr",
    "TFE_OpSetDevice": "void: ptr text status",
    "TFE_OpSetAttrValueProto": "void: ptr text text size status",
    "TFE_OpGetAttrs": "ptr: ptr",
    "TFE_OpAddAttrs": "void: ptr ptr",
    "TFE_OpAddInput": "void: ptr ptr status",
    "TFE_OpAddInputList": "void: ptr ptr int status",
    "TFE_Execute": "slow void: ptr ptr ptr status",
    "TFE_NewTensorHandle": "ptr: ptr status",
    "TFE_DeleteTensorHandle": "void: ptr",
    "TFE_TensorHandleDataType": "int: ptr",
    "TFE_TensorHandleNumDims": "int: ptr status",
    "TFE_TensorHandleDim": "i64: ptr int status",
    "TFE_TensorHandleBackingDeviceName": "text: ptr status",
    "TFE_TensorHandleResolve": "slow ptr: ptr status",
}

# Shortcut: statuses that hold no error are used again. A finalizer may need one while another is
# in use, so there can be several.
_spare_statuses: list[int] = []


def raise_status(status: "Owned") -> NoReturn:
    raise error_from(tf.GetCode(status), tf.Message(status).decode(errors="replace"))


def _checked(function: Callable[..., Any], after_status: int) -> Callable[..., Any]:
    new_status, get_code = tf.NewStatus, tf.GetCode

    def call(*arguments: Any) -> Any:
        try:
            status = _spare_statuses.pop()
        except IndexError:
            status = new_status()
        if after_status:
            result = function(*arguments[:-after_status], status, *arguments[-after_status:])
        else:
            result = function(*arguments, status)
        if get_code(status):
            raise_status(Owned(status, tf.DeleteStatus))
        _spare_statuses.append(status)
        return result

    return call


class _Functions:
    """Binds each function at its first use, so the library loads only when it is needed."""

    def __init__(self, prefix: str, checks: bool = True) -> None:
        self._prefix, self._checks = prefix, checks

    def __getattr__(self, name: str) -> Any:
        if self._prefix + name not in _SIGNATURES:
            raise AttributeError(name)
        result, arguments = (part.split() for part in _SIGNATURES[self._prefix + name].split(":"))
        releasing, keeping = library.load()
        function: Any = (releasing if "slow" in result else keeping)[self._prefix + name]
        function.restype = _TYPES[result[-1]]
        if self._checks:
            function.argtypes = [_TYPES[argument] for argument in arguments]
        if self._checks and "status" in arguments:
            function = _checked(function, arguments[::-1].index("status"))
        setattr(self, name, function)
        return function


tf = _Functions("TF_")
tfe = _Functions("TFE_")
# Shortcut: without ctypes's checks, a call is twice as quick. A pointer must then be a c_void_p or
# an Owned, never an int, and the caller supplies any status.
unchecked = _Functions("TF_", checks=False)


class Owned:
    """A native pointer that is freed with its last reference. Pass it wherever one is wanted."""

    __slots__ = ("_as_parameter_", "_free", "_needs", "pointer")

    def __init__(self, pointer: int, free: Callable[[int], None], needs: object = None) -> None:
        """`needs` is kept alive until the pointer has been freed."""
        self.pointer, self._as_parameter_ = pointer, ctypes.c_void_p(pointer)
        self._free, self._needs = processes.not_in_forks(free), needs

    def __del__(self, is_exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        if not is_exiting():
            self._free(self.pointer)


def buffer_of(data: bytes) -> Owned:
    return Owned(tf.NewBufferFromString(data, len(data)), tf.DeleteBuffer)


def empty_buffer() -> Owned:
    return Owned(tf.NewBuffer(), tf.DeleteBuffer)


def contents(buffer: Owned) -> bytes:
    fields = _Buffer.from_address(buffer.pointer)
    return ctypes.string_at(fields.data, fields.length) if fields.length else b""


def serialized(function: Callable[..., None], *arguments: Any) -> bytes:
    """What `function` writes into the buffer that is its last argument."""
    buffer = empty_buffer()
    function(*arguments, buffer)
    return contents(buffer)


def output_array(outputs: Sequence[Output]) -> "ctypes.Array[Output]":
    return (Output * len(outputs))(*outputs)


def pointer_array(pointers: Sequence[int]) -> "ctypes.Array[ctypes.c_void_p]":
    return (ctypes.c_void_p * len(pointers))(*pointers)
