"""Telling what a file is from its first bytes."""

import re
import zipfile
from pathlib import Path

HDF5 = b"\x89HDF\r\n\x1a\n"
_HEAD_BYTES = 4096

_SIZE = rb"[\x80-\xff]{0,4}[\0-\x7f]"
_NODE = rb"\x0a" + _SIZE + rb"\x0a" + _SIZE + rb"[\w.][\w./>-]*\x12[\1-\x7f][A-Za-z_]\w"
_OP_LIST = rb"\x12" + _SIZE + rb"\x0a" + _SIZE + rb"\x0a[\1-\x7f][A-Z_]\w"
# Its first field holds an optional version, and then the list of ops or the tags.
_META_GRAPH = rb"\x0a" + _SIZE + rb"(\x0a[\0-\x7f][ -~]*)?(" + _OP_LIST + rb"|[\x22\x2a\x12])"
_MESSAGES = {
    "GraphDef": (_NODE, "node|versions|library"),
    "MetaGraphDef": (_META_GRAPH, "meta_info_def|graph_def"),
    "SavedModel": (
        rb"(\x08\x01)?\x12" + _SIZE + _META_GRAPH,
        "saved_model_schema_version|meta_graphs",
    ),
}

_ASK = "ask for it as a SavedModel or a Keras file"
# What is often sent in place of a model: how it starts, and what to say
_OTHER_KINDS = {
    rb"\Z": "is empty; copy or download it again",
    rb"version https://git-lfs": "is a Git LFS pointer, not the file itself; run: git lfs pull",
    rb"(?i)\s*<(!doctype html|html)": "is a web page; download the raw file, not the page about it",
    rb"MATLAB \d|Octave-1-|# Created by Octave": "is a MATLAB or Octave data file, not a model",
    rb"\x93NUMPY": "is a NumPy array, not a model",
    rb"\x80\x02\x8a\x0al\xfc\x9c": f"is a PyTorch file, which TensorFlow cannot run; {_ASK}",
    rb"\x80[\2-\5]": f"is a Python pickle, which can run any code, so pytf reads none; {_ASK}",
    rb"\x08[\3-\x0f][\x12\x3a]": f"is an ONNX model, which TensorFlow cannot run; {_ASK}",
    rb'.{4}\0{4}\{"': f"is a safetensors file, which holds weights but no architecture; {_ASK}",
    rb'\s*\{.*"(modelTopology|weightsManifest)"': f"is a TensorFlow.js model; {_ASK}",
    rb"(backend: \w+\s+)?class_name: ": "is an architecture in YAML; ask for model.to_json()",
    rb"7z\xbc\xaf|Rar!": "is a 7-Zip or RAR archive; unpack it, and open the folder",
}


def head(path: Path) -> bytes:
    """The start of a plain file. Anything else has none."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def is_text(path: Path) -> bool:
    return not re.search(rb"[\0-\x08\x0e-\x1f]", head(path))


def message_in(path: Path) -> str:
    """The name of TensorFlow's message that the file holds, in binary or as text; or ""."""
    start = head(path)
    for name, (binary, words) in _MESSAGES.items():
        text = rb"(\xef\xbb\xbf)?(\s|#.*\n)*(%s)\s*[:{]" % words.encode()
        if re.match(text if is_text(path) else binary, start):
            return name
    return ""


def names_in_zip(path: Path) -> list[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return []


def other_kind(path: Path) -> str:
    """What a file is, with what to do next, if it is known to be no model of TensorFlow's."""
    start = head(path)
    names = names_in_zip(path) if start.startswith(b"PK") else []
    if any(name.endswith("/data.pkl") for name in names):
        return f"is a PyTorch file, which TensorFlow cannot run; {_ASK}"
    if names and all(name.endswith(".npy") for name in names):
        return "holds NumPy arrays, not a model"
    found = (text for pattern, text in _OTHER_KINDS.items() if re.match(pattern, start, re.DOTALL))
    return next(found, "") if path.is_file() else ""
