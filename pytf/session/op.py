"""TF_Op: any TensorFlow op, run at once."""

import functools
import operator
import uuid
from collections.abc import Sequence
from typing import Any

import blake3
import numpy as np

from pytf.arrays.annotations import Value
from pytf.arrays.casting import cast
from pytf.arrays.octave import natural
from pytf.arrays.values import Storage, as_array
from pytf.base.checks import as_list, as_text
from pytf.base.errors import InvalidArgumentError
from pytf.base.public import Object, held_by, wrapped
from pytf.base.results import Fetched
from pytf.binding import dtypes, eager, graphdefs, protos, tensors
from pytf.binding.capi import tfe
from pytf.binding.dtypes import DataType
from pytf.binding.tensors import Array
from pytf.graph import attrs, builder, function, inference, opdefs
from pytf.graph.inference import GivenType
from pytf.session import op_help
from pytf.session.tensor import InEagerHandle, TF_Tensor

_MOST_OUTPUTS = 100_000
# TensorFlow's name for a variable that is new at each call, and is freed with its handle
_ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"
_GIVEN_TYPE = operator.itemgetter(1)


def _registered_name(definition: function.Definition) -> str:
    """Add a function to the eager context, under a name that only the same body can have."""
    holder = protos.new("GraphDef")
    holder.CopyFrom(definition.holder)
    suffix = "_" + blake3.blake3(holder.SerializeToString(deterministic=True)).hexdigest(8)
    graphdefs.rename_functions(holder, suffix)
    for each in holder.library.function:
        if not tfe.ContextHasFunction(eager.context(), each.signature.name.encode()):
            data = each.SerializeToString()
            tfe.ContextAddFunctionDef(eager.context(), data, len(data))
    return definition.name + suffix


@functools.cache
def _typed(dtype: np.dtype[Any]) -> GivenType:
    return GivenType(inference.TYPED, dtypes.from_numpy(dtype))


def _operand(value: Any) -> tuple[Any, GivenType]:
    # Shortcut: an array of numbers needs no looking into.
    if type(value) is np.ndarray and value.dtype.kind in "fiubc":
        return value, _typed(value.dtype)
    if storage := held_by(value, Storage):
        source = storage if isinstance(storage, InEagerHandle) else natural(storage.read())
        return source, GivenType(inference.TENSOR, storage.dtype)
    array = as_array(value, "an input")
    return natural(array), inference.given_type(value, array)


class TF_Op(Object[None]):
    """An op of any registered type, with its attributes, to call on arrays again and again.

    Type and length attributes are inferred at each call. Give a list where the op takes a list.
    The result is an array, or a list if the op can have several. If any input is a `TF_Tensor`,
    the results are too, and stay in TensorFlow; so does any resource or variant.

    >>> product = pytf.TF_Op("MatMul", transpose_a=True)
    >>> product([[1.0], [2.0]], [[3.0], [4.0]])
    array([[11.]])
    """

    def __init__(self, op_type: str, /, *, device: str = "", **attributes: object) -> None:
        self._spec = spec = opdefs.registered(as_text(op_type, "the op type"))
        self._device = attrs.as_device(device)
        self._given = builder.given_attrs(spec, attributes)
        for name, value in self._given.items():
            named = [value.func] if value.HasField("func") else value.list.func
            for reference, given in zip(named, as_list(attributes.get(name)), strict=False):
                reference.name = _registered_name(function.definition_of(given))
        is_list = [bool(a.number_attr or a.type_list_attr) for a in spec.definition.output_arg]
        self._single = is_list == [False]
        self._labels = [f"{spec.name} input '{arg.name}'" for arg in spec.inputs]
        self._kernels: dict[Any, tuple[eager.Kernel, list[list[DataType]]]] = {}

    def _kernel(self, given_types: Any) -> tuple[eager.Kernel, list[list[DataType]]]:
        attributes, types = inference.settle(self._spec, self._given, given_types)
        outputs = self._spec.output_offsets(attributes)[1]
        if not 0 <= outputs <= _MOST_OUTPUTS:
            raise InvalidArgumentError(
                f"an op can have 0 to {_MOST_OUTPUTS} outputs, not {outputs}"
            )
        encoded = {name: value.SerializeToString() for name, value in attributes.items()}
        is_unnamed = self._makes_unnamed_resource()
        if is_unnamed:
            name = _ANONYMOUS if self._spec.name == "VarHandleOp" else uuid.uuid4().hex
            encoded["shared_name"] = protos.attribute(s=name.encode())
        kernel = eager.Kernel(self._spec.name, encoded, outputs, self._device)
        if not is_unnamed:
            self._kernels[given_types] = kernel, types
        return kernel, types

    def _makes_unnamed_resource(self) -> bool:
        """Left without a name, every such variable, table or queue would be the same one."""
        outputs = self._spec.definition.output_arg
        return (
            "shared_name" in self._spec.attrs
            and not ("shared_name" in self._given and self._given["shared_name"].s)
            and any(output.type == dtypes.RESOURCE.code for output in outputs)
        )

    def __call__(self, *inputs: Value) -> Array | TF_Tensor | Sequence[Array | TF_Tensor]:
        groups = [list(map(_operand, group)) for group in inference.grouped(self._spec, inputs)]
        given_types = tuple([tuple(map(_GIVEN_TYPE, group)) for group in groups])
        kernel, types = self._kernels.get(given_types) or self._kernel(given_types)
        made: list[int] = []
        arguments: list[Any] = []
        keep = False
        try:
            for group, wanted, label, is_list in zip(
                groups, types, self._labels, self._spec.takes_list, strict=True
            ):
                handles = []
                for (source, given), dtype in zip(group, wanted, strict=True):
                    keep = keep or given.firmness == inference.TENSOR
                    if isinstance(source, InEagerHandle) and source.dtype is dtype:
                        handles.append(source.handle.pointer)
                        continue
                    array = cast(
                        source if isinstance(source, np.ndarray) else source.read(), dtype, label
                    )
                    made.append(eager.handle_of(tensors.to_tensor(array, dtype)))
                    handles.append(made[-1])
                arguments.append(handles if is_list else handles[0])
            outputs = kernel.execute(arguments)
        finally:
            for handle in made:
                tfe.DeleteTensorHandle(handle)
        results = [_result(handle, keep) for handle in outputs]
        return results[0] if self._single else Fetched(results)

    def call(self, *inputs: Value) -> Array | TF_Tensor | Sequence[Array | TF_Tensor]:
        """The same as calling the object.

        >>> pytf.TF_Op("ConcatV2").call([[1, 2], [3]], 0)
        array([1, 2, 3])
        """
        return self(*inputs)

    def help(self) -> str:
        """The op's inputs, outputs and attributes, from its definition.

        >>> print(pytf.TF_Op("LogicalNot").help())
        y = LogicalNot (x)
        Inputs:
          x  bool
        Outputs:
          y  bool
        """
        return op_help.describe(self._spec)

    def _summary(self) -> str:
        return op_help.usage(self._spec)


def _result(handle: int, keep: bool) -> Any:
    if keep or dtypes.from_code(tfe.TensorHandleDataType(handle)).storage is None:
        return wrapped(TF_Tensor, InEagerHandle(handle))
    return tensors.to_array(eager.tensor_of(handle))
