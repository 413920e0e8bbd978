"""A model that a TensorFlow session runs."""

import threading
from pathlib import Path
from typing import Any

from pytf.base.checks import as_integer, as_seconds, as_text, is_empty
from pytf.base.errors import InvalidArgumentError
from pytf.base.public import option
from pytf.binding.tensors import Array
from pytf.formats import signature
from pytf.formats.options import Options
from pytf.formats.side_files import SideFiles
from pytf.graph.effects import Effects
from pytf.model import chosen_names, optional_inputs, saving
from pytf.model.backend import Backend
from pytf.model.batches.merging import MergingEngine
from pytf.model.calculus.derivatives import Derivative, chosen
from pytf.model.calculus.layers import Layers
from pytf.model.engines import optimizing
from pytf.model.engines.base import Engine, SessionEngine, left_as_it_is
from pytf.model.feeding import Inputs
from pytf.model.live_signature import LiveSignature
from pytf.session.native import NativeSession
from pytf.session.restoring import LoadedModel

_USUAL_TIMEOUT = 0.001


class TensorFlowBackend(Backend):
    """The backend for every format that loads into a session."""

    def __init__(self, loaded: LoadedModel, options: Options) -> None:
        self._options, self._side_files = options, SideFiles(loaded.folder)
        offered = signature.signatures_of(loaded.meta_graph, self._side_files.keras_metadata)
        graph, graph_def = loaded.session.graph, loaded.meta_graph.graph_def
        chosen = chosen_names.in_graph(graph, offered, options)
        self.signature = optional_inputs.with_defaults(graph, graph_def, chosen, options)
        self.signature_names = list(offered)
        self.tags = list(loaded.meta_graph.meta_info_def.tags)
        self._live = LiveSignature(loaded.session, self.signature, loaded.meta_graph)
        self.inputs = Inputs(self.signature, self._live.specs, loaded.note)
        self.reference = SessionEngine(loaded.session, self._live.prepared)
        self.engine = self._first_engine(options)
        self._derivatives: dict[tuple[int, int], Derivative] = {}
        self._layers: Layers | None = None
        self._lock = threading.Lock()

    def _first_engine(self, options: Options) -> Engine:
        engine, timeout = options.engine, options.batch_timeout
        name = "tensorflow" if is_empty(engine) else as_text(engine, "Engine").lower()
        if not is_empty(options.max_batch_size):
            if name != "tensorflow":
                raise InvalidArgumentError("MaxBatchSize works only with the engine 'tensorflow'")
            seconds = _USUAL_TIMEOUT if is_empty(timeout) else as_seconds(timeout, "BatchTimeout")
            most_rows = as_integer(options.max_batch_size, "MaxBatchSize", 1)
            return MergingEngine(self, self._live, most_rows, seconds)
        if not is_empty(timeout):
            raise InvalidArgumentError(f"BatchTimeout needs {option('MaxBatchSize')}")
        if name == "tensorflow":
            return self.reference
        return optimizing.named_engine(self._live, name)

    def effects(self) -> Effects:
        return self._live.effects

    def may_use_16_bits(self) -> bool:
        return self._live.uses_16_bits

    def revision(self) -> int:
        return self._live.revision()

    def optimize(self, arrays: list[Array]) -> str:
        if not is_empty(self._options.max_batch_size):
            return left_as_it_is(self.engine, "MaxBatchSize batches its calls in TensorFlow")
        if reason := optimizing.obstacle(self._live):
            return left_as_it_is(self.engine, reason)
        self.engine, report = optimizing.optimize(self._live, arrays)
        return report

    def session(self) -> NativeSession:
        return self._live.session

    def derivative(self, given: list[signature.Field], input: Any, output: Any) -> Derivative:
        # One sparse matrix may feed three of the signature's inputs, so the positions differ.
        source = self.signature.inputs.index(given[chosen(given, input, "input")])
        pair = source, chosen(self.signature.outputs, output, "output")
        with self._lock:
            if pair not in self._derivatives:
                self._derivatives[pair] = Derivative(self._live, *pair)
        return self._derivatives[pair]

    def layers(self) -> Layers:
        with self._lock:
            self._layers = self._layers or Layers(self._live)
        return self._layers

    def save(self, destination: Path, overwrite: bool) -> None:
        saving.save(self._live, self._side_files, destination, overwrite)

    def write_copy(self, folder: Path) -> tuple[Path, dict[str, Any]]:
        saving.write(self._live, self._side_files, folder)
        return folder, {
            "tags": self.tags,
            "config": self._live.session.config.SerializeToString(),
            "max_batch_size": self._options.max_batch_size,
            "batch_timeout": self._options.batch_timeout,
        }
