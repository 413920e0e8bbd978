"""A SavedModel with a signature for each function of an object that has none."""

from pathlib import Path
from typing import Any

import tensorflow as tf

from pytf.base.errors import InvalidArgumentError
from pytf.convert.scripts import endpoints

_FUNCTION = tf.types.experimental.PolymorphicFunction


def _is_spec(value: object) -> bool:
    return isinstance(value, tf.TypeSpec)


def _for_inference(traces: list[Any]) -> list[Any]:
    """Those with no flag such as `training` on, from the most general to the least."""

    def rank(trace: Any) -> tuple[int, int]:
        leaves = tf.nest.flatten(trace.structured_input_signature)
        sizes = [size for spec in filter(_is_spec, leaves) for size in spec.shape or ()]
        return sum(map(_is_spec, leaves)), sum(size is not None for size in sizes)

    def flags(trace: Any) -> dict[str, Any]:
        arguments, keywords = trace.structured_input_signature
        return dict(zip(trace.function_type.parameters, arguments, strict=False)) | keywords

    def is_training(trace: Any) -> bool:
        return any("train" in name and value is True for name, value in flags(trace).items())

    def changed_defaults(trace: Any) -> int:
        return sum(leaf is True for leaf in tf.nest.flatten(trace.structured_input_signature))

    kept = [trace for trace in traces if not is_training(trace)]
    least = min(map(changed_defaults, kept), default=0)
    return sorted((trace for trace in kept if changed_defaults(trace) == least), key=rank)


def _traces(function: Any) -> list[Any]:
    if not isinstance(function, _FUNCTION):
        return [function] if isinstance(function, tf.types.experimental.ConcreteFunction) else []
    if function.input_signature is not None and not hasattr(function, "concrete_functions"):
        return [function.get_concrete_function()]
    loaded = getattr(function, "concrete_functions", None)
    # Nothing public lists the traces of a function that was not loaded from a file.
    return _for_inference(loaded or function._list_all_concrete_functions())  # noqa: SLF001


def _endpoint(trace: Any) -> endpoints.Endpoint:
    arguments, keywords = given = trace.structured_input_signature
    names = dict(zip(trace.function_type.parameters, arguments, strict=False)) | keywords
    keys = []
    for name, value in [*list(names.items())[: len(arguments)], *sorted(keywords.items())]:
        specs = list(filter(_is_spec, tf.nest.flatten(value)))
        if isinstance(value, dict) and all(map(_is_spec, value.values())):
            keys += sorted(value)
        else:
            keys += [name] if len(specs) == 1 else [f"{name}_{k}" for k in range(len(specs))]
    leaves = tf.nest.flatten(given)

    def call(*inputs: Any) -> Any:
        rest = iter(inputs)
        arguments, keywords = tf.nest.pack_sequence_as(
            given, [next(rest) if _is_spec(x) else x for x in leaves]
        )
        return trace(*arguments, **keywords)

    return endpoints.Endpoint(call, dict(zip(keys, filter(_is_spec, leaves), strict=True)))


def export(thing: Any, folder: Path) -> None:
    """`thing` is a function, or an object that has some. Its own call is the default signature."""
    members = {} if _traces(thing) else vars(thing) | {"__call__": getattr(thing, "__call__", None)}  # noqa: B004
    functions = {name: _traces(member) for name, member in (members or {"__call__": thing}).items()}
    functions = {
        n: traces for n, traces in functions.items() if traces and (n == "__call__" or n[0] != "_")
    }
    # Keras saves helper functions beside the model's own.
    functions = {"serving_default": functions["__call__"]} if "__call__" in functions else functions
    offered: dict[str, endpoints.Endpoint] = {}
    for name, traces in functions.items():
        for number, trace in enumerate(traces, 1):
            offered[name if number == 1 else f"{name}_{number}"] = _endpoint(trace)
    if not offered:
        raise InvalidArgumentError(
            "it has no function for inference that says what inputs it takes; give its tf.function "
            "an input_signature, or call it once"
        )
    root = tf.Module()
    root.thing = thing if hasattr(thing, "__dict__") and members else None
    root.weights = [list(trace.variables) for traces in functions.values() for trace in traces]
    endpoints.save(root, offered, folder / "model")


def convert(folder: Path, source: str, tags: list[str]) -> None:
    export(tf.saved_model.load(source, tags), folder)
