"""Recording which tensor is each layer's output, while a Keras model is traced."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple
from unittest import mock

import tensorflow as tf

from pytf.convert.records import CALL_SCOPE, RESULT


class _Call(NamedTuple):
    """One call of a layer by a model. `parent` is the position of the model's own call."""

    layer: Any
    parent: int


class Recorder:
    """Puts each layer's call in a numbered scope, and marks its first result there."""

    def __init__(self, keras: Any) -> None:
        self._keras = keras
        self._calls: list[_Call] = []

    @contextlib.contextmanager
    def recording(self, model: Any) -> Iterator[None]:
        plain_call, graph = self._keras.layers.Layer.__call__, tf.compat.v1.get_default_graph()
        self._calls = [_Call(model, -1)]
        open_calls = [0]

        def call(layer: Any, *arguments: Any, **options: Any) -> Any:
            caller = self._calls[open_calls[-1]].layer
            own_layers = caller.layers if isinstance(caller, self._keras.Model) else ()
            # What runs in a loop has no one value.
            if layer not in own_layers or tf.compat.v1.get_default_graph() is not graph:
                return plain_call(layer, *arguments, **options)
            self._calls.append(_Call(layer, open_calls[-1]))
            open_calls.append(len(self._calls) - 1)
            with tf.name_scope(f"{CALL_SCOPE}{open_calls[-1]}"):
                result = plain_call(layer, *arguments, **options)
                first = next(iter(tf.nest.flatten(result)), None)
                if isinstance(first, tf.Tensor):
                    tf.identity(first, RESULT)
            open_calls.pop()
            return result

        unconverted = tf.autograph.experimental.do_not_convert(call)
        with mock.patch.object(self._keras.layers.Layer, "__call__", unconverted):
            yield

    def _name(self, position: int) -> str:
        """The calls of a shared layer are numbered, in the order that its author made them."""
        call = self._calls[position]
        twins = [k for k, other in enumerate(self._calls) if other == call]
        if len(twins) == 1:
            return str(call.layer.name)
        number = twins.index(position)
        # A functional model runs its deepest calls first, whatever the order of their making.
        by_depth = getattr(self._calls[call.parent].layer, "_nodes_by_depth", {})
        made = call.layer._inbound_nodes  # noqa: SLF001 (only this has the order of the calls)
        run = [n for depth in sorted(by_depth, reverse=True) for n in by_depth[depth] if n in made]
        if len(run) == len(twins):
            number = sorted(run, key=made.index).index(run[number])
        return f"{call.layer.name}#{number + 1}"

    def paths(self) -> list[list[str]]:
        """For each call, the names of the inner models around it, and then its own."""
        paths: list[list[str]] = [[]]
        for position, call in enumerate(self._calls[1:], 1):
            paths.append([*paths[call.parent], self._name(position)])
        return paths
