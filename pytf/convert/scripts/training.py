"""One step of training, and the loss alone, traced from Keras's own losses and optimizers."""

import contextlib
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tensorflow as tf

from pytf.base.errors import InvalidArgumentError, UnimplementedError
from pytf.binding import graphdefs
from pytf.convert import records
from pytf.convert.scripts import assembling, differentiating, keras_calls

# XLA's convolutions are slower than TensorFlow's own. It has no strings or tables, drops
# assertions, and takes no seed for an op that keeps a random state.
_NOT_FOR_XLA = re.compile(
    r".*(Conv|String|Table|Ragged|Assert).*|Random.*|.*(?<!Stateless)TruncatedNormal|Multinomial"
)
# Beyond this, compiling takes longer than it saves.
_MOST_NODES_FOR_XLA = 5000


class _Network(NamedTuple):
    """`call` takes the inputs and `training`. It gives the outputs, and any further losses."""

    call: Callable[[Sequence[Any], bool], tuple[list[Any], list[Any]]]
    specs: list[Any]
    weights: list[Any]
    names: dict[int, str]
    tables: list[str]


def _loss(keras: Any, goal: dict[str, Any], target: Any, output: Any, row_weights: Any) -> Any:
    # In place, as a new tensor would lose the mask and the logits that Keras has attached.
    output.set_shape(goal["shape"])
    if len(goal["shape"]) == 1:
        target, output = target[:, None], output[:, None]
    # Keras 3 would round to single precision.
    wide = {"dtype": "float64"} if output.dtype == tf.float64 and keras.__name__ == "keras" else {}
    function = getattr(keras.losses, goal["loss"])(**goal["settings"], **wide)
    row_weights = tf.reshape(row_weights, [-1] + [1] * (output.shape.rank - 2))
    return tf.cast(function(target, output, row_weights), tf.float64)


def _suits_xla(trace: Any) -> bool:
    """The graph alone decides, so that a call gives the same result each time."""
    graph_def = trace.graph.as_graph_def()
    ops = [node.op for node in graphdefs.with_bodies(graph_def.node, graph_def.library)]
    return len(ops) < _MOST_NODES_FOR_XLA and not any(map(_NOT_FOR_XLA.fullmatch, set(ops)))


def _write(keras: Any, network: _Network, folder: Path, goals: list[Any], optimizer: str) -> None:
    if not network.weights:
        raise InvalidArgumentError("it has no weights that are trainable; name some with Layers")
    updater = keras.optimizers.get(optimizer)
    updater.build(network.weights)

    def loss_of(given: Sequence[Any], training: bool) -> Any:
        inputs, (*targets, row_weights) = given[: len(network.specs)], given[len(network.specs) :]
        outputs, further = network.call(inputs, training)
        losses = [
            _loss(keras, *each, row_weights) for each in zip(goals, targets, outputs, strict=True)
        ]
        return tf.add_n(losses + [tf.reduce_sum(tf.cast(each, tf.float64)) for each in further])

    def step(*given: Any) -> Any:
        loss = loss_of(given, True)
        slopes = differentiating.gradients(loss, list(map(keras_calls.plain, network.weights)))
        reached = [w for w, slope in zip(network.weights, slopes, strict=True) if slope is not None]
        if not reached:
            raise UnimplementedError("no gradient leads from the loss to the weights to train")
        # No weight may change before every gradient is known.
        slopes = tf.tuple([slope for slope in slopes if slope is not None])
        updater.apply_gradients(zip(slopes, reached, strict=True))
        return loss

    specs = [*network.specs, *(tf.TensorSpec(*goal["target"]) for goal in goals)]
    specs.append(tf.TensorSpec([None]))

    def steps(count: Any, *stacks: Any) -> Any:
        """The sum of the losses of the first `count` batches, each stacked on the last."""

        def advance(done: Any, total: Any) -> tuple[Any, Any]:
            return done + 1, total + step(*(stack[done] for stack in stacks))

        return tf.while_loop(
            lambda done, _: done < count,
            advance,
            (0, tf.zeros([], tf.float64)),
            parallel_iterations=1,
        )[1]

    traces = {
        records.STEP: assembling.traced(step, specs),
        records.LOSS: assembling.traced(lambda *given: loss_of(given, False), specs),
    }
    if _suits_xla(traces[records.STEP]):
        stacked = [
            tf.TensorSpec(tf.TensorShape([None]).concatenate(s.shape), s.dtype) for s in specs
        ]
        # A layer that cannot be traced in a loop trains one step at a time.
        with contextlib.suppress(Exception):
            count = tf.TensorSpec([], tf.int32)
            traces[records.STEPS] = assembling.traced(steps, [count, *stacked], jit_compile=True)
    rate = {id(keras_calls.plain(updater.learning_rate).handle): records.LEARNING_RATE}
    assembly = assembling.Assembly(traces.values(), network.names | rate, network.tables)
    for name, trace in traces.items():
        assembly.add_call(name, trace)
    assembly.write(folder)


def use_model(
    keras: Any, model: Any, folder: Path, captured: Any, inputs: list[str], outputs: list[str],
    chosen: list[str] | None, **settings: Any,
) -> None:  # fmt: skip
    """For a Keras model. `chosen` are the graph's names for the variables to train."""
    names = keras_calls.live_names(model, captured)

    def serving(training: bool) -> Any:
        endpoint = keras_calls.endpoint(model, lambda given: model(given, training=training))
        return endpoint.in_order(inputs, outputs)

    def call(given: Sequence[Any], training: bool) -> tuple[list[Any], list[Any]]:
        return serving(training)[1](given), list(model.losses)

    def is_chosen(weight: Any) -> bool:
        return chosen is None or names.get(id(keras_calls.plain(weight).handle)) in chosen

    def write() -> None:
        weights = list(filter(is_chosen, model.trainable_weights))
        network = _Network(call, serving(False)[0], weights, names, captured["tables"])
        _write(keras, network, folder, **settings)

    if chosen is None:
        write()
    else:
        with keras_calls.only_trainable(model, is_chosen):
            write()


def convert(
    folder: Path, inputs: list[str], outputs: list[str], chosen: list[str], tables: list[str],
    saved_gradients: dict[str, Any], **settings: Any,
) -> None:  # fmt: skip
    """For a flat graph, whose inputs and outputs are given by their names there."""
    import keras

    given = (folder / "given").read_bytes()
    nodes = {node.name: node for node in tf.compat.v1.GraphDef.FromString(given).node}

    def spec_of(name: str) -> Any:
        return tf.TensorSpec(nodes[name].attr["shape"].shape, nodes[name].attr["dtype"].type)

    variables = {
        name: keras.Variable("zeros", tuple(spec.shape), spec.dtype.name)
        if name in chosen
        else tf.Variable(tf.zeros([n or 0 for n in spec.shape or ()], spec.dtype), shape=spec.shape)
        for name, node in nodes.items()
        if node.op in ("VarHandleOp", "VariableV2", "Variable")
        for spec in [spec_of(name)]
    }
    # Each only stands for a table of the model's while the step is traced.
    handles = {
        n: tf.raw_ops.AnonymousHashTable(key_dtype=tf.int64, value_dtype=tf.int64) for n in tables
    }

    def call(tensors: Sequence[Any], _: bool) -> tuple[list[Any], list[Any]]:
        replaced = dict(zip(inputs, tensors, strict=True))
        replaced |= {name: tf.identity(handle) for name, handle in handles.items()}
        for name, variable in variables.items():
            value = keras_calls.plain(variable).read_value()
            is_handle = nodes[name].op == "VarHandleOp"
            replaced[name] = tf.identity(keras_calls.plain(variable).handle) if is_handle else value
        results = list(
            map(differentiating.imported(given, saved_gradients, replaced, "model"), outputs)
        )
        # Keras takes the logits from a softmax or a sigmoid, if it can see that op.
        for position in range(len(results)):
            while results[position].op.type == "Identity":
                results[position] = results[position].op.inputs[0]
        return results, []

    names = {id(keras_calls.plain(each).handle): name for name, each in variables.items()}
    network = _Network(
        call, list(map(spec_of, inputs)), [variables[n] for n in chosen], names, tables
    )
    _write(keras, network, folder, **settings)
