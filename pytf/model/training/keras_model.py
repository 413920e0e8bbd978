"""What only a model that came from Keras can do."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pytf.base import scratch
from pytf.base.errors import AlreadyExistsError, UnimplementedError
from pytf.base.public import option
from pytf.binding import graphdefs, protos
from pytf.binding.tensors import Array
from pytf.convert import records
from pytf.convert.keras_origins import KerasOrigin
from pytf.graph import flatten
from pytf.model.calculus.read_only_graph import ReadOnlyGraph
from pytf.model.live_signature import LiveSignature
from pytf.session.variables import Variables


def not_from_keras(purpose: str) -> UnimplementedError:
    return UnimplementedError(
        f"{purpose} needs a model that was opened from a Keras file. Any other kind holds just the "
        "graph for inference, of which pytf saves only SavedModel folders"
    )


class NoisyEngine(NamedTuple):
    """The model with dropout and noise on."""

    run: Callable[[Sequence[Array]], list[Array]]
    name: str = "tensorflow"


class KerasModel:
    """The Keras model behind a live signature."""

    def __init__(self, live: LiveSignature, origin: KerasOrigin) -> None:
        self._live, self._origin = live, origin
        self._captured = json.loads(
            live.meta_graph.collection_def[records.CAPTURED].bytes_list.value[0]
        )

    def graph(self, script: str, purpose: str, outputs: list[str], **settings: Any) -> bytes:
        inputs = [field.key for field in self._live.signature.inputs]
        return self._origin.graph(
            script, purpose, captured=self._captured, inputs=inputs, outputs=outputs, **settings
        )

    def noisy_engine(self) -> NoisyEngine:
        live = self._live
        keys = [field.key for field in live.signature.outputs]
        traced = protos.parse("GraphDef", self.graph("noise", "tracing the model's noise", keys))
        names = {f"{records.NOISY}.in.{k}": flatten.input_name(k) for k in range(len(live.specs))}
        for node in traced.node:
            node.name = names.get(node.name, node.name)
            node.input[:] = [names.get(tensor, tensor) for tensor in node.input]
        traced = live.in_precision(traced)
        ends = [f"{records.NOISY}.out.{k}" for k in range(len(live.prepared.fetches))]
        live.check_kernels(graphdefs.needed_for(traced, ends), traced.library)
        return NoisyEngine(ReadOnlyGraph(live, traced, traced, ends).runner(ends))

    def save(self, file: Path, overwrite: bool) -> None:
        """The file appears whole or not at all."""
        if file.exists() and not overwrite:
            raise AlreadyExistsError(f"'{file}' exists; to replace it, pass {option('Overwrite')}")
        names = {str(k): name for k, name in enumerate(self._captured["variables"]) if name}
        values = Variables(self._live.session).read(list(names.values()))
        # NumPy's files know no bfloat16.
        by_position: dict[str, Any] = {
            position: value.astype(np.float32) if value.dtype.name == "bfloat16" else value
            for position, value in zip(names, values, strict=True)
        }
        file.parent.mkdir(parents=True, exist_ok=True)
        scratch.sweep(file.parent)
        with scratch.Scratch(file.parent) as work:
            np.savez(work / "values.npz", **by_position)
            self._origin.write(work, captured=self._captured)
            (work / "model.keras").replace(file)
