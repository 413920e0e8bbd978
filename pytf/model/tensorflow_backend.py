"""A model that a TensorFlow session runs."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pytf.base.checks import as_integer, as_seconds, as_text, is_empty
from pytf.base.errors import InvalidArgumentError
from pytf.base.public import option
from pytf.binding.tensors import Array
from pytf.formats import signature
from pytf.formats.options import Options
from pytf.formats.side_files import SideFiles
from pytf.graph.effects import Effects
from pytf.model import chosen_names, optional_inputs
from pytf.model.backend import Backend
from pytf.model.batches.independence import has_large_independent_rows
from pytf.model.batches.merging import MergingEngine
from pytf.model.calculus import ends
from pytf.model.calculus.derivatives import Derivative
from pytf.model.calculus.layers import Layers
from pytf.model.engines import int8, optimizing
from pytf.model.engines.base import Engine, SessionEngine, left_as_it_is
from pytf.model.feeding import Inputs
from pytf.model.live_signature import LiveSignature
from pytf.model.precision.double_signature import DoubleSignature
from pytf.model.state import FirstState
from pytf.model.training.keras_model import KerasModel, not_from_keras
from pytf.model.training.trainer import Trainer
from pytf.session.native import NativeSession
from pytf.session.storage import restoring, saving
from pytf.session.storage.restoring import LoadedModel

_USUAL_TIMEOUT = 0.001
Made = TypeVar("Made")


class TensorFlowBackend(Backend):
    """The backend for every format that loads into a session."""

    def __init__(self, loaded: LoadedModel, options: Options) -> None:
        self._options, self._side_files = options, SideFiles(loaded.folder)
        offered = signature.signatures_of(loaded.meta_graph, self._side_files.keras_metadata)
        graph, graph_def = loaded.session.graph, loaded.meta_graph.graph_def
        chosen = chosen_names.in_graph(graph, offered, options)
        chosen = optional_inputs.with_defaults(graph, graph_def, chosen, options)
        self.signature_names = list(offered)
        self.tags = list(loaded.meta_graph.meta_info_def.tags)
        self._stored = LiveSignature(loaded.session, chosen, loaded.meta_graph)
        self._live = DoubleSignature(self._stored) if options.is_double else self._stored
        self.signature, self._origin = self._live.signature, loaded.keras
        self._first_state = FirstState(self._stored)
        self.inputs = Inputs(self.signature, self._live.specs, loaded.note)
        self.reference = self._first_state.guarded(
            SessionEngine(loaded.session, self._live.prepared)
        )
        self.engine = self._first_engine(options)
        # What is made at its first use, by its name
        self._made: dict[Any, Any] = {}
        self._lock = threading.RLock()

    def _once(self, name: Any, make: Callable[[], Made]) -> Made:
        with self._lock:
            if name not in self._made:
                self._made[name] = make()
            return self._made[name]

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

    def optimize(self, arrays: list[Array], in_8_bits: bool) -> str:
        if not is_empty(self._options.max_batch_size):
            return left_as_it_is(self.engine, "MaxBatchSize batches its calls in TensorFlow")
        if reason := optimizing.obstacle(self._live):
            return left_as_it_is(self.engine, reason)
        if in_8_bits:
            self.engine, report = int8.optimize(self._live, arrays)
        else:
            by_rows = has_large_independent_rows(self, arrays)
            self.engine, report = optimizing.optimize(self._live, arrays, by_rows)
        return report

    def session(self) -> NativeSession:
        return self._live.session

    def derivative(
        self, given: list[signature.Field], inputs: list[Any], output: Any
    ) -> Derivative:
        sources = tuple(ends.named(self._live, self.layers, given, n, "input") for n in inputs)
        result = ends.named(self._live, self.layers, self.signature.outputs, output, "output")
        return self._once((sources, result), lambda: Derivative(self._live, sources, result))

    def layers(self) -> Layers:
        return self._once("layers", lambda: Layers(self._live))

    def _keras(self, live: LiveSignature, purpose: str) -> KerasModel:
        if not self._origin:
            raise not_from_keras(purpose)
        return KerasModel(live, self._origin)

    def trainer(self) -> Trainer:
        keras = KerasModel(self._stored, self._origin) if self._origin else None
        return self._once("trainer", lambda: Trainer(self._stored, self.layers, keras))

    def noisy_engine(self) -> Engine:
        return self._once("noise", lambda: self._keras(self._live, "Training").noisy_engine())

    def reset_state(self) -> None:
        self._first_state.restore()

    def save(self, destination: Path, overwrite: bool) -> None:
        if destination.suffix.lower() == ".keras" and not destination.is_dir():
            self._keras(self._stored, "a .keras file").save(destination, overwrite)
        else:
            saving.save(destination, overwrite, self._write)

    def _write(self, folder: Path) -> None:
        saving.write(self._live.session, self._live.meta_graph, folder)
        self._side_files.write(folder)
        for asset in restoring.assets_of(self._live.meta_graph):
            if not (folder / "assets" / asset.filename).exists():
                raise FileNotFoundError(
                    f"the model was loaded without its asset '{asset.filename}'"
                )

    def write_copy(self, folder: Path) -> tuple[Path, dict[str, Any]]:
        self._write(folder)
        return folder, {
            "tags": self.tags,
            "config": self._live.session.config.SerializeToString(),
            "max_batch_size": self._options.max_batch_size,
            "batch_timeout": self._options.batch_timeout,
            "precision": "double" if self._options.is_double else None,
        }
