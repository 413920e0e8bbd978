"""Walking through the description of a Keras model, which is nested JSON."""

from collections.abc import Iterator
from typing import Any

from pytf.convert import keras_allowed

# One object: its "class_name", its "config", and in newer files its "module"
Item = dict[str, Any]


def items_in(config: Any) -> Iterator[Item]:
    """Every part that Keras would turn into an object or a function, in order.

    Each may be changed before the next is asked for, and the walk then follows the change.
    """
    pending = [config]
    while pending:
        part = pending.pop()
        if isinstance(part, dict):
            if "class_name" in part:
                yield part
            # The converter never reads a model's optimizer and losses.
            is_model = (
                keras_allowed.MODELS.fullmatch(str(part.get("class_name"))) and "config" in part
            )
            part = [v for k, v in part.items() if not (is_model and k == "compile_config")]
        if isinstance(part, list):
            pending.extend(reversed(part))


def settings_of(item: Item) -> dict[str, Any]:
    config = item.get("config")
    return config if isinstance(config, dict) else {}


def rename(item: Item, name: str) -> None:
    """Make Keras take the class or function from its custom objects, and import nothing for it."""
    item["config" if item["class_name"] == "function" else "class_name"] = name
    if "module" in item:
        item.update(module="builtins", registered_name=name)
