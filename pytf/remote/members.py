"""Which members of an object the far end of a link may use, be it Octave or another Python."""

import functools
from typing import Any

from pytf.base.errors import NotFoundError


@functools.cache
def find(kind: type, name: str) -> Any:
    """A method or property. `close` is left out, as the far end may end only its own hold."""
    is_offered = name in ("__call__", "__repr__") or not (name.startswith("_") or name == "close")
    if not (is_offered and hasattr(kind, name)):
        raise NotFoundError(f"{kind.__name__} has no '{name[:80]}'")
    return getattr(kind, name)


def use(target: Any, name: str, arguments: list[Any], options: dict[str, Any]) -> Any:
    """Call a method; or read a property, or set it to the one argument."""
    # For a proxy, `__class__` is the class that it stands for.
    if isinstance(find(target.__class__, name), property):
        return (setattr if arguments else getattr)(target, name, *arguments)
    return getattr(target, name)(*arguments, **options)
