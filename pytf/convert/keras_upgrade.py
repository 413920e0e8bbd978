"""The description of a Keras 2 model as Keras 3 wants it. Its results need a check."""

import re
from collections.abc import Callable
from typing import Any

from pytf.convert.keras_allowed import MODELS
from pytf.convert.keras_configs import items_in, settings_of

_DROPPED_SETTINGS = {
    r"(Simple)?RNN|GRU|LSTM|ConvLSTM[123]D": "time_major",
    r"Conv[123]DTranspose": "groups",
    r"(Depthwise|Separable)Conv[12]D": r"groups|kernel_(initializer|regularizer|constraint)",
    r"MultiHeadAttention": r"(query|key|value)_shape|softmax_robust_masking",
    r"Embedding": "input_length",
}


def _is_reference(value: Any) -> bool:
    """A layer's name, the number of its call, and the number of its result."""
    return isinstance(value, list) and list(map(type, value[:3])) == [str, int, int]


def _mapped(value: Any, change: Callable[[list[Any]], Any]) -> Any:
    if _is_reference(value):
        return change(value)
    if isinstance(value, dict):
        return {key: _mapped(each, change) for key, each in value.items()}
    return [_mapped(each, change) for each in value] if isinstance(value, list) else value


def _rewire(model: dict[str, Any]) -> None:
    layers, references = model["layers"], list[list[Any]]()
    _mapped(
        [model["output_layers"], *(each["inbound_nodes"] for each in layers)], references.append
    )
    # Keras 2 may count an inner model's own making as its first call.
    inner = {
        each["name"]: each["class_name"] for each in layers if MODELS.fullmatch(each["class_name"])
    }
    counted_late = set(inner) - {name for name, call, *_ in references if call == 0}
    keywords: dict[str, Any] = {}

    def tensor(reference: list[Any]) -> Any:
        name, call, result, *rest = reference
        keywords.update(_mapped(rest[0], tensor) if rest else {})
        history = [name, call - (name in counted_late), result]
        settings = {"shape": [], "dtype": "float32", "keras_history": history}
        return {"class_name": "__keras_tensor__", "config": settings}

    for layer in layers:
        for position, node in enumerate(layer["inbound_nodes"]):
            keywords.clear()
            given = _mapped(node, tensor)
            first = given[0] if isinstance(given, list) and len(given) == 1 else given
            layer["inbound_nodes"][position] = {"args": [first], "kwargs": dict(keywords)}
    # Among the outputs, Keras 3 allows for that itself, but for a Sequential.
    shifted = {name for name in counted_late if inner[name] == "Sequential"}
    model["output_layers"] = _mapped(
        model["output_layers"], lambda end: [end[0], end[1] - (end[0] in shifted), end[2]]
    )
    # Keras 2 lists even a lone input or output, but passes it as it is.
    for side in ("input_layers", "output_layers"):
        if isinstance(model[side], list) and len(model[side]) == 1:
            (model[side],) = model[side]


def for_keras_3(config: Any) -> None:
    for item in items_in(config):
        settings = settings_of(item)
        for classes, names in _DROPPED_SETTINGS.items():
            if re.fullmatch(classes, str(item["class_name"])):
                for name in [name for name in settings if re.fullmatch(names, name)]:
                    del settings[name]
        if "output_layers" in settings:
            _rewire(settings)
