"""Turning a TensorFlow status into a short pytf error."""

import re

from pytf.base.errors import BY_CODE, Error, UnknownError

_MOST_CHARACTERS = 700
_MISSING_OP = re.compile(
    r"Op type not registered '(\w+)'|No OpKernel was registered to support Op '(\w+)'"
)
_TRAILER = re.compile(
    r"=== Source Location|Stack trace for op|Additional GRPC error|\n\s*\(1\) |Colocation Debug"
    r"|\n\d+ successful operations|; NodeDef: |; Op<name=| \[Op:|\s*\[\["
)
_NOISE = re.compile(r"\d+ root error\(s\) found\.|\(0\) [A-Z_]+: |\{\{function_node [^}]*\}\}")


def missing_op(name: str) -> str:
    return (
        f"the op '{name}' is not in this TensorFlow; it comes from an add-on or from another "
        "version, so the model must be exported without it"
    )


def error_from(code: int, message: str) -> Error:
    """Keep the cause and the node that it arose in; drop traces and kernel lists."""
    missing = _MISSING_OP.search(message)
    if missing and (missing[1] or "<no registered kernels>" in message):
        return BY_CODE[code](missing_op(missing[1] or missing[2]))
    node = re.search(r"\[\[\{\{node ([^}]+)\}\}", message)
    cause = _TRAILER.split(message.split("Registered devices:")[0])[0]
    cause = re.sub(r"\{\{node ([^}]+)\}\}", r"\1", _NOISE.sub("", cause))
    cause = " ".join(cause.split())[:_MOST_CHARACTERS]
    if node and node[1] not in cause:
        cause += f" (in operation '{node[1]}')"
    return BY_CODE.get(code, UnknownError)(cause)
