"""A graph that calls traced functions, on variables and tables named as in a model's own graph."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import tensorflow as tf

from pytf.convert import records

_SEED_NAMES = ("seed_generator_state", "StateVar")


def _start_of(variable: Any, number: int) -> Callable[[Any], Any]:
    """From the seed to the variable's first value."""
    shape, dtype = variable.shape, variable.dtype
    if any(name in variable.name for name in _SEED_NAMES):
        return lambda seed: tf.cast(
            tf.random.stateless_uniform(shape, [seed, number], 0, 2**31, tf.int64), dtype
        )
    value = variable.numpy()
    return lambda _: tf.constant(value, dtype) if value.any() else tf.zeros(shape, dtype)


class Assembly:
    """`names` has the names of variables by the ids of their handles. `tables` are in the order
    of their first use. Any other variable is the graph's own, and `start` gives it its value.
    """

    def __init__(self, traces: Iterable[Any], names: dict[int, str], tables: list[str]) -> None:
        traces = list(traces)
        captures = {id(each): each for trace in traces for each in trace.captured_inputs}
        variables = {id(each.handle): each for trace in traces for each in trace.variables}
        # Their numbers go into the seeds, and a trace lists them in an order that varies.
        variables = {key: variables[key] for key in captures if key in variables}
        names = {
            key: names.get(key, f"{records.OWN_VARIABLE}{k}") for k, key in enumerate(variables)
        }
        starts = {
            key: _start_of(variable, number)
            for number, (key, variable) in enumerate(variables.items())
            if names[key].startswith(records.OWN_VARIABLE)
        }
        constants = {key: c.numpy() for key, c in captures.items() if c.dtype != tf.resource}
        self._graph, self._tensors, unused_tables = tf.Graph(), {}, iter(tables)
        with self._graph.as_default():
            for key in captures:
                if key in variables:
                    like, name = variables[key], names[key]
                    self._tensors[key] = tf.raw_ops.VarHandleOp(
                        dtype=like.dtype, shape=like.shape, shared_name=name, name=f"{name}/"
                    )
                elif key in constants:
                    self._tensors[key] = tf.constant(constants[key], name="pytf.constant")
                else:
                    name = f"{next(unused_tables)}/"
                    self._tensors[key] = tf.compat.v1.placeholder(tf.resource, [], name)
            with tf.name_scope("pytf.starting"):
                chance = tf.random.uniform([], 0, 2**62, tf.int64)
                seed = tf.compat.v1.placeholder_with_default(chance, [], f"{records.SEED}/")
                writes = [
                    tf.raw_ops.AssignVariableOp(resource=self._tensors[key], value=start(seed))
                    for key, start in starts.items()
                ]
            self._start = tf.group(writes, name=records.START)

    def add_call(self, name: str, trace: Any, starts_afresh: bool = False) -> None:
        trace.add_to_graph(self._graph)
        specs = tf.nest.flatten(trace.structured_input_signature)
        with self._graph.as_default():
            given = [
                tf.compat.v1.placeholder(spec.dtype, spec.shape, f"{name}.in.{k}")
                for k, spec in enumerate(specs)
            ]
            with tf.control_dependencies([self._start] * starts_afresh):
                results = tf.raw_ops.StatefulPartitionedCall(
                    args=[*given, *(self._tensors[id(each)] for each in trace.captured_inputs)],
                    Tout=[result.dtype for result in trace.outputs],
                    f=trace.name.decode(),
                    name=name,
                )
            if compiled := trace.function_def.attr.get("_XlaMustCompile"):
                results[0].op._set_attr("_XlaMustCompile", compiled)  # noqa: SLF001 (no public way)
            for k, result in enumerate(results):
                tf.identity(result, f"{name}.out.{k}")

    def write(self, folder: Path) -> None:
        (folder / "graph.pb").write_bytes(self._graph.as_graph_def().SerializeToString())


def traced(function: Callable[..., Any], specs: list[Any], jit_compile: bool | None = None) -> Any:
    """The specs lose their names, so that two cannot clash."""
    nameless = [tf.TensorSpec(spec.shape, spec.dtype) for spec in specs]
    return tf.function(function, autograph=False, jit_compile=jit_compile).get_concrete_function(
        *nameless
    )
