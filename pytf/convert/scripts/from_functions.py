"""A SavedModel with a signature for each function of an object that has none."""

import re
from pathlib import Path
from typing import Any

import tensorflow as tf

from pytf.base.errors import InvalidArgumentError
from pytf.convert.scripts import endpoints

_FUNCTION = tf.types.experimental.PolymorphicFunction


def _is_spec(value: object) -> bool:
    return isinstance(value, tf.TypeSpec)


def _arguments(trace: Any) -> dict[str, Any]:
    arguments, keywords = trace.structured_input_signature
    return dict(zip(trace.function_type.parameters, arguments, strict=False)) | keywords


def _settings(trace: Any, function: Any) -> dict[str, Any]:
    """What the trace has fixed, such as `training`, where that is not the default."""
    declared = function.function_spec.fullargspec
    defaults = dict(zip(reversed(declared.args), reversed(declared.defaults or ()), strict=False))
    defaults |= declared.kwonlydefaults or {}
    return {
        name: value
        for name, value in _arguments(trace).items()
        if not any(map(_is_spec, tf.nest.flatten(value)))
        and (bool(value) if "train" in name else value != defaults.get(name))
    }


def _traces(function: Any) -> list[tuple[str, Any]]:
    """Those for inference, the most general first. Each comes with its settings, as a label."""
    if not isinstance(function, _FUNCTION):
        is_trace = isinstance(function, tf.types.experimental.ConcreteFunction)
        return [("", function)] if is_trace else []
    if function.input_signature is not None and not hasattr(function, "concrete_functions"):
        return [("", function.get_concrete_function())]

    def rank(trace: Any) -> tuple[int, int]:
        specs = list(filter(_is_spec, tf.nest.flatten(trace.structured_input_signature)))
        return len(specs), sum(size is not None for spec in specs for size in spec.shape or ())

    # Nothing public lists the traces of a function that was not loaded from a file.
    traces = getattr(function, "concrete_functions", None)
    traces = traces or function._list_all_concrete_functions()  # noqa: SLF001
    pairs = [(_settings(trace, function), trace) for trace in sorted(traces, key=rank)]
    return [
        (re.sub(r"\W", "_", "".join(f"_{n}_{v}" for n, v in fixed.items()), flags=re.ASCII), trace)
        for fixed, trace in pairs
        if not any("train" in name for name in fixed)
    ]


def _endpoint(trace: Any) -> endpoints.Endpoint:
    arguments, keywords = given = trace.structured_input_signature
    names, keys = _arguments(trace), []
    for name, value in [*list(names.items())[: len(arguments)], *sorted(keywords.items())]:
        specs = list(filter(_is_spec, tf.nest.flatten(value)))
        if isinstance(value, dict) and all(map(_is_spec, value.values())):
            keys += [f"{name}_{key}" if key in keys else key for key in sorted(value)]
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
        labels = [label for label, _ in traces]
        for position, (label, trace) in enumerate(traces):
            # With no other way to call it, its settings need no name.
            key = name + label if len(set(labels)) > 1 else name
            number = labels[: position + 1].count(label)
            offered[key if number == 1 else f"{key}_{number}"] = _endpoint(trace)
    if not offered:
        raise InvalidArgumentError(
            "it has no function for inference that says what inputs it takes; give its tf.function "
            "an input_signature, or call it once"
        )
    root = tf.Module()
    root.thing = thing if hasattr(thing, "__dict__") and members else None
    root.weights = [list(trace.variables) for each in functions.values() for _, trace in each]
    endpoints.save(root, offered, folder / "model")


def convert(folder: Path, source: str, tags: list[str]) -> None:
    export(tf.saved_model.load(source, tags), folder)
