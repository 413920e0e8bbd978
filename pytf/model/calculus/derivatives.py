"""Gradients and Jacobians of a signature, computed in the live session with its live weights."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pytf.arrays import shapes
from pytf.arrays.specs import ArraySpec
from pytf.base import caller
from pytf.base.checks import is_empty
from pytf.base.errors import InvalidArgumentError, UnimplementedError, listed
from pytf.base.public import option
from pytf.binding import protos
from pytf.binding.tensors import Array
from pytf.convert import runner
from pytf.convert.cache import Entry
from pytf.formats.signature import Field, position_of, tensors_of
from pytf.graph import effects
from pytf.model.calculus import custom_gradients
from pytf.model.calculus.read_only_graph import ReadOnlyGraph
from pytf.model.live_signature import LiveSignature


def chosen(fields: Sequence[Field], key: Any, role: str) -> int:
    """The position of the input or output to differentiate: the one named, or the only one."""
    smooth = [k for k, field in enumerate(fields) if field.dtype.is_float and not field.parts]
    if not is_empty(key):
        position = position_of(fields, key, role)
    elif len(smooth) == 1 or (fields and not smooth):
        position = smooth[0] if smooth else 0
    else:
        keys = listed(fields[k].key for k in smooth)
        raise InvalidArgumentError(f"choose the {role} with {option(role.title())}, from {keys}")
    if position not in smooth:
        field = fields[position]
        form = "sparse or ragged" if field.parts else f"of type {field.dtype.name}"
        raise InvalidArgumentError(f"{role} '{field.key}' is {form}, so it has no gradient")
    return position


class Derivative:
    """The gradient of one output with respect to one input."""

    def __init__(self, live: LiveSignature, input_position: int, output_position: int) -> None:
        signature = live.signature
        self.input_key = signature.inputs[input_position].key
        self._random = [op for op in live.effects.random if op != effects.KERAS_SEED]
        self._input = len(tensors_of(signature.inputs[:input_position]))
        self._output = signature.outputs[output_position]
        source = live.flat_inputs()[self._input]
        result = live.flat_outputs()[len(tensors_of(signature.outputs[:output_position]))]
        flat = live.flat_graph()
        if variable := effects.relaying_variable(flat, source, result):
            raise UnimplementedError(
                f"the input reaches the output through the variable '{variable}', and TensorFlow "
                "has no gradient for storing a value"
            )
        custom = custom_gradients.bind(flat, live.meta_graph)
        settings = {"source": source, "result": result, "custom": custom}
        given = flat.SerializeToString(deterministic=True)
        entry = Entry("gradient", [given, json.dumps(settings)])

        def derive(folder: Any) -> None:
            runner.announce(f"deriving the gradient of '{self._output.key}'")
            runner.run("gradient", folder, given, **settings)

        derived = protos.parse("GraphDef", (entry.get(derive) / "graph.pb").read_bytes())
        ends = ["pytf.gradient:0", result]
        graph = ReadOnlyGraph(live, flat, derived, [*ends, "pytf.weights"])
        self._summed, self._forward = graph.prepare(ends), graph.prepare([result])
        self._weighted, self._run = graph.prepare(ends, ["pytf.weights"]), graph.run

    def gradient(self, arrays: list[Array], weights: Any = None) -> list[Array]:
        """The gradient and the output."""
        if weights is None:
            return self._run(self._summed, arrays)
        # Weights of another shape would be broadcast, or would abort TensorFlow.
        shape = shapes.Shape(self._run(self._forward, arrays)[0].shape)
        fitted = ArraySpec("Weights", self._output.dtype, shape).fit(weights, or_sample=True)
        return self._run(self._weighted, [*arrays, fitted])

    def jacobian(self, arrays: list[Array]) -> Array:
        if self._random:
            raise InvalidArgumentError(
                f"the model draws new random numbers at each run ({listed(self._random)}), and a "
                "Jacobian takes many runs; use gradient, which takes one"
            )
        x = arrays[self._input]
        (y,) = self._run(self._forward, arrays)
        if not (x.ndim and y.ndim and len(x) == len(y)):
            raise InvalidArgumentError(
                f"a Jacobian for each sample needs one output row for each input row, but the "
                f"input is {shapes.shown(x.shape)} and the output {shapes.shown(y.shape)}; "
                "use gradient with Weights"
            )

        def product(weights: Array) -> Array:
            caller.checkpoint()
            return self._run(self._weighted, [*arrays, weights.reshape(y.shape)])[0]

        rows, width = len(y), math.prod(y.shape[1:])
        self._refuse_mixing(product, rows, width)
        jacobian = np.empty((rows, width, *x.shape[1:]), x.dtype)
        weights = np.zeros((rows, width), y.dtype)
        for column in range(width):
            weights[:, column] = 1
            jacobian[:, column] = product(weights)
            weights[:, column] = 0
        return jacobian.reshape(*y.shape, *x.shape[1:])

    def _refuse_mixing(self, product: Any, rows: int, width: int) -> None:
        """Weigh the outputs of half the samples; the other half must then get no gradient.

        The halves go by each bit of the index in turn, so that any two samples are apart once.
        """
        random = np.random.default_rng(0)
        for bit in range(max(rows - 1, 0).bit_length()):
            for side in (0, 1):
                probed = (np.arange(rows) >> bit) % 2 == side
                weights = random.uniform(0.5, 1.5, (rows, width)) * probed[:, None]
                leak = product(weights.astype(self._output.dtype.numpy))[~probed]
                if np.any(np.abs(leak) > 0):
                    raise InvalidArgumentError(
                        f"output '{self._output.key}' mixes the samples of a batch, so they "
                        "have no Jacobians of their own; pass one sample, or use gradient"
                    )
