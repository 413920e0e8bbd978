"""Renaming the groups in a .weights.h5 file that Keras 2.13, or Keras 2 on Windows, wrote.

Keras finds a layer's weights by its class and its number among the layers of that class.
"""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

# Keras 2.13 has the layers under this name, and counts each one that has weights twice.
_OLD_LAYERS = "_layer_checkpoint_dependencies"


def _renumbered(names: dict[str, bool]) -> dict[str, str]:
    """The new name of each layer's group, given whether it holds any weights."""
    by_class = defaultdict(list)
    for name in names:
        match = re.fullmatch(r"(.*?)(?:_(\d+))?", name)
        by_class[match[1] if match else name].append((int((match and match[2]) or 0), name))
    new = {}
    for kind, layers in by_class.items():
        count = expected = 0
        for number, name in sorted(layers):
            # A gap is a shared layer, which was saved elsewhere.
            count += (number - expected) // 2
            new[name] = f"{kind}_{count}" if count else kind
            count, expected = count + 1, number + 1 + names[name]
    return new


def _new_paths(paths: dict[str, bool]) -> dict[str, str]:
    """`paths` has every group and array in the file, with whether it is an array."""
    parts = {path: re.split(r"[/\\]", path) for path in paths}
    layers: dict[tuple[str, ...], dict[str, bool]] = defaultdict(dict)
    for path, names in parts.items():
        for depth in (k for k, name in enumerate(names[:-1], 1) if name == _OLD_LAYERS):
            found = layers[tuple(names[:depth])]
            found[names[depth]] = found.get(names[depth], False) or paths[path]
    numbered = {place: _renumbered(names) for place, names in layers.items()}
    return {
        path: "/".join(
            numbered.get(tuple(names[:depth]), {}).get(name, name).replace(_OLD_LAYERS, "layers")
            for depth, name in enumerate(names)
        )
        for path, names in parts.items()
    }


def repair(file: Path) -> None:
    """Change a private copy of the file, if it needs that."""
    import h5py

    with h5py.File(file, "r+", locking=False) as root:
        found: dict[str, Any] = {}
        root.visititems(found.__setitem__)
        is_array = {path: isinstance(item, h5py.Dataset) for path, item in found.items()}
        moved = {
            old: new for old, new in _new_paths(is_array).items() if is_array[old] and new != old
        }
        for old, new in moved.items():
            root[new] = found[old]
        for top in {old.partition("/")[0] for old in moved} - {
            n.partition("/")[0] for n in moved.values()
        }:
            del root[top]
