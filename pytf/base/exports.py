"""The names that `pytf` offers. __init__.pyi lists them, for type checkers and for this module."""

import importlib
import re
from typing import Any

from pytf.base.installation import PACKAGE

_IMPORTS = re.findall(r"from (\S+) import (\w+)", (PACKAGE / "__init__.pyi").read_text())
MODULES = {name: module for module, name in _IMPORTS}


def find(name: str) -> Any:
    """The class or function, or None. It is imported only now, which keeps start-up fast."""
    return getattr(importlib.import_module(MODULES[name]), name) if name in MODULES else None
