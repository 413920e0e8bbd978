"""TensorFlow's protobuf messages, read from the wheel's generated modules without running them."""

import ast
import functools
import re
import threading
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from pytf.base.errors import DataLossError, Error
from pytf.binding import library

Message = Any

_FILES = {
    "AttrValue": "framework/attr_value",
    "CallableOptions": "protobuf/config",
    "ConfigProto": "protobuf/config",
    "Example": "example/example",
    "FunctionDef": "framework/function",
    "GraphDef": "framework/graph",
    "KernelList": "framework/kernel_def",
    "MetaGraphDef": "protobuf/meta_graph",
    "AssetFileDef": "protobuf/meta_graph",
    "NodeDef": "framework/node_def",
    "OpDef": "framework/op_def",
    "OpList": "framework/op_def",
    "RunMetadata": "protobuf/config",
    "RunOptions": "protobuf/config",
    "SavedModel": "protobuf/saved_model",
    "TensorProto": "framework/tensor",
    "TensorShapeProto": "framework/tensor_shape",
    "VariableDef": "framework/variable",
}
# Private, so that a later `import tensorflow` can register the same files.
_pool = descriptor_pool.DescriptorPool()
_added: set[str] = set()
_lock = threading.Lock()


def _add(proto_file: str) -> None:
    if proto_file in _added:
        return
    module = proto_file.removesuffix(".proto") + "_pb2.py"
    wheel = library.wheel_folder()
    # The wheel keeps XLA's and TSL's files in folders of its own.
    roots = (wheel.parent, wheel, wheel / "compiler")
    source = next(root / module for root in roots if (root / module).is_file()).read_text("utf-8")
    data = ast.literal_eval(re.findall(r"AddSerializedFile\((b'.*')\)", source)[0])
    for dependency in descriptor_pb2.FileDescriptorProto.FromString(data).dependency:
        _add(dependency)
    _pool.AddSerializedFile(data)
    _added.add(proto_file)


@functools.cache
def message_class(name: str) -> Any:
    with _lock:
        _add(f"tensorflow/core/{_FILES[name]}.proto")
    return message_factory.GetMessageClass(_pool.FindMessageTypeByName(f"tensorflow.{name}"))


def new(name: str, /, **fields: Any) -> Message:
    return message_class(name)(**fields)


def attribute(**fields: Any) -> bytes:
    """A serialized AttrValue."""
    return new("AttrValue", **fields).SerializeToString()


def parse(
    name: str,
    data: bytes,
    what: str = "the data",
    *,
    text: bool = False,
    error: type[Error] = DataLossError,
) -> Message:
    """A message from its binary or text form. `what` names the data if it is damaged."""
    if not text:
        try:
            return message_class(name).FromString(data)
        except DecodeError:
            raise error(f"{what} is not a whole {name} message: damaged or cut short?") from None
    from google.protobuf import text_format

    try:
        return text_format.Parse(data.decode("utf-8-sig"), new(name), allow_unknown_field=True)
    except (text_format.ParseError, UnicodeDecodeError) as problem:
        raise error(f"{what} is not a whole {name} in text form: {str(problem)[:200]}") from None
