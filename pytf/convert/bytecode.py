"""The Python bytecode that Keras stores for a Lambda layer.

A file does not say which Python wrote it, and another Python's code would crash or compute
something else. Each Python numbers and pads its instructions in its own way, which shows.
"""

import base64
import dis
import marshal
import opcode
import re
import types

# The start of a code object since Python 3.11: five small counts, and the length of its code
_CODE = re.compile(rb"[c\xe3](?:.\0\0\0){3}..\0\0....[s\xf3](....)", re.DOTALL)
_BEFORE_START = ("MAKE_CELL", "COPY_FREE_VARS", "RETURN_GENERATOR", "POP_TOP")


def _decoded(text: object) -> bytes:
    try:
        return base64.b64decode(str(text))
    except ValueError:
        return b""


def _padding(name: str) -> int:
    """How many empty words follow an instruction. Python has no public name for this."""
    counts = vars(opcode)["_inline_cache_entries"]
    return int(counts.get(name, 0) if isinstance(counts, dict) else counts[dis.opmap[name]])


def _are_our_instructions(code: bytes) -> bool:
    names, at = [], 0
    while at < len(code):
        name = dis.opname[code[at]]
        if name == "CACHE" or name not in dis.opmap or name.startswith("INSTRUMENTED"):
            return False
        padding = bytes(2 * _padding(name))
        if not code.startswith(padding, at + 2):
            return False
        names.append(name)
        at += 2 + len(padding)
    first = next((name for name in names if name not in _BEFORE_START), "")
    # Python 3.11 has these jumps where 3.12 has other instructions. Only 3.11 has PRECALL.
    is_doubtful = "PRECALL" not in names and any(n.startswith("POP_JUMP_BACKWARD") for n in names)
    return first == "RESUME" and not is_doubtful


def is_of_this_python(text: object) -> bool:
    """Found without loading the code, so that it is safe for a file that is not trusted."""
    data = _decoded(text)
    found = [data[m.end() :][: int.from_bytes(m[1], "little")] for m in _CODE.finditer(data)]
    return bool(_CODE.match(data)) and all(map(_are_our_instructions, found))


def loaded(text: object) -> types.CodeType:
    return marshal.loads(_decoded(text))


def global_names(code: types.CodeType) -> list[str]:
    own = [each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL"]
    inner = (each for each in code.co_consts if isinstance(each, types.CodeType))
    return [*own, *(name for each in inner for name in global_names(each))]
