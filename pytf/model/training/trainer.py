"""`fit`: from a user's arguments to new live weights."""

import functools
import json
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pytf.base.checks import as_number, is_empty, wrong
from pytf.base.errors import (
    CancelledError,
    InvalidArgumentError,
    NotFoundError,
    UnimplementedError,
    listed,
)
from pytf.base.results import Record
from pytf.binding import graphdefs
from pytf.binding.tensors import Array
from pytf.convert import runner
from pytf.convert.cache import Entry
from pytf.formats.signature import position_of, tensors_of
from pytf.graph import effects
from pytf.model import feeding
from pytf.model.calculus import custom_gradients
from pytf.model.calculus.layers import Layers
from pytf.model.calculus.read_only_graph import ReadOnlyGraph
from pytf.model.feeding import Feed, Inputs
from pytf.model.live_signature import LiveSignature
from pytf.model.rows import Rows, check_rows, leading
from pytf.model.training import data, epochs, goals, trainable
from pytf.model.training.data import Data
from pytf.model.training.goals import Goal
from pytf.model.training.keras_model import KerasModel
from pytf.model.training.settings import Settings
from pytf.model.training.step import Step
from pytf.session.storage import tables
from pytf.session.variables import Variables

_USUAL_BATCH_SIZE = 32
_PURPOSE = "tracing a step of training"


class Trainer:
    """Trains one signature. `keras` is the Keras model that it was made from, if any."""

    def __init__(
        self, live: LiveSignature, layers: Callable[[], Layers], keras: KerasModel | None
    ) -> None:
        self._live, self._layers, self._keras = live, layers, keras
        self._flat = flat = live.flat_graph()
        if not any(node.op in graphdefs.VARIABLE_OPS for node in flat.node):
            raise UnimplementedError(
                "it has no variables to train: in a frozen graph, the weights are constants. Open "
                "the SavedModel or Keras file that it was made from"
            )
        self._inputs, self._variables = Inputs(live.signature, live.specs), Variables(live.session)
        self._outputs = ReadOnlyGraph(live, flat, flat, live.flat_outputs())
        # What inference writes is state, which training leaves as it is.
        self._state = effects.written_variables(flat)
        self._last_step: tuple[str, Step] | None = None
        self._lock = threading.Lock()

    def fit(
        self, given: Sequence[Any], loss: Any, validation: Any, weights: Any, format: Any,
        settings: Settings,
    ) -> Record:  # fmt: skip
        outputs = self._live.signature.outputs
        feeds, targets = data.matched(self._inputs, outputs, given, format)
        losses = dict(zip(targets, goals.losses_for(list(targets), outputs, loss), strict=True))
        training, aims = self._data(feeds, targets, losses, weights, settings)
        held_out = None
        if isinstance(validation, list | tuple) and validation:
            try:
                feeds, more = data.matched(self._inputs, outputs, validation, format)
                if set(more) != set(targets):
                    raise InvalidArgumentError(f"it needs the targets {listed(targets)}")
                held_out = self._data(feeds, more, losses, None, settings)[0]
            except InvalidArgumentError as error:
                raise InvalidArgumentError(f"in Validation, {error.reason}") from None
        elif not is_empty(validation):
            training, held_out = _split(training, validation)
        for each in filter(None, (training, held_out)):
            if (
                not each.rows.has_free_axis
                and self._fixed_size
                and len(each.chosen) % self._fixed_size
            ):
                raise InvalidArgumentError(
                    f"the model takes only batches of {self._fixed_size} rows, and "
                    f"{len(each.chosen)} is no multiple of that"
                )
        with self._lock:
            return self._train(self._step(aims, settings), training, held_out, settings)

    @functools.cached_property
    def _fixed_size(self) -> int | None:
        sizes = [leading(spec.shape) for spec in self._live.specs if spec.shape]
        return sizes[0] if sizes and None not in sizes else None

    def _data(
        self, feeds: list[Feed], targets: dict[str, Any], losses: dict[str, str], weights: Any,
        settings: Settings,
    ) -> tuple[Data, list[Goal]]:  # fmt: skip
        size = settings.batch_size or self._fixed_size or _USUAL_BATCH_SIZE
        if self._fixed_size not in (None, size):
            raise wrong("BatchSize", f"{self._fixed_size}, as the model takes no other", size)
        if not (rows := Rows(feeds, size)).total:
            raise InvalidArgumentError("the inputs have no rows")
        aims = [self._goal(key, loss, rows) for key, loss in losses.items()]
        fitted = [aim.fitted(targets[aim.field.key], rows.total) for aim in aims]
        return Data.of(rows, fitted, data.row_weights(weights, rows.total)), aims

    def _flat_name(self, key: str) -> str:
        outputs = self._live.signature.outputs
        before = outputs[: position_of(outputs, key, "output")]
        return self._live.flat_outputs()[len(tensors_of(before))]

    def _goal(self, key: str, loss: str, rows: Rows) -> Goal:
        outputs, tensor = self._live.signature.outputs, self._flat_name(key)
        field = outputs[position_of(outputs, key, "output")]
        if field.parts or not field.dtype.is_float:
            raise InvalidArgumentError(
                f"output '{key}' is no plain array of floats, so it can have no loss; give targets "
                "by key for the others"
            )
        (sample,) = self._outputs.runner([tensor])(feeding.to_arrays(rows.take(slice(rows.size))))
        check_rows("fit", field, sample, min(rows.size, rows.total))
        return Goal(field, loss, sample, goals.is_unbounded(graphdefs.by_name(self._flat), tensor))

    def _variables_of(self, name: str) -> set[str]:
        try:
            return self._layers().variables_of(name)
        except NotFoundError:
            if variable := self._layers().variable(name):
                return {variable}
            raise

    def _step(self, aims: list[Goal], settings: Settings) -> Step:
        recipe = {"goals": [aim.for_converter() for aim in aims], "optimizer": settings.optimizer}
        keys = [aim.field.key for aim in aims]
        key = json.dumps([recipe, keys, settings.layers])
        if not (self._last_step and self._last_step[0] == key and self._last_step[1].is_reusable):
            self._last_step = None
            named = list(map(self._variables_of, settings.layers))
            if named and not set().union(*named) - self._state:
                raise InvalidArgumentError(f"there are no weights in {listed(settings.layers)}")
            if self._keras:
                chosen = sorted(set().union(*named)) if named else None
                graph = self._keras.graph("training", _PURPOSE, keys, chosen=chosen, **recipe)
            else:
                graph = self._from_flat_graph(keys, named, recipe)
            self._last_step = key, Step(self._live, graph, settings.seed)
        return self._last_step[1]

    def _from_flat_graph(self, keys: list[str], named: list[set[str]], recipe: Any) -> bytes:
        live, flat = self._live, self._live.flat_graph()
        settings = recipe | {
            "inputs": list(map(graphdefs.node_name, live.flat_inputs())),
            "outputs": list(map(self._flat_name, keys)),
            "chosen": sorted(trainable.weights_among(flat, live.meta_graph, named) - self._state),
            "tables": [node.name for node in flat.node if tables.is_table(node)],
            "saved_gradients": custom_gradients.bind(flat, live),
        }
        given = flat.SerializeToString(deterministic=True)

        def trace(folder: Path) -> None:
            runner.announce(_PURPOSE)
            runner.run("training", folder, given, **settings)

        entry = Entry("training", [given, json.dumps(settings)], ["keras"])
        return (entry.get(trace) / "graph.pb").read_bytes()

    def _train(
        self, step: Step, training: Data, held_out: Data | None, settings: Settings
    ) -> Record:
        before = self._variables.read(step.names)
        step.start(before, settings.seed, settings.learning_rate)
        is_compiled = epochs.compiles(step, training, settings.epochs)
        if step.looks_up:
            step.start(before, settings.seed, settings.learning_rate)
        try:
            history, after = epochs.train(step, is_compiled, training, held_out, settings)
        except (KeyboardInterrupt, CancelledError):
            self._keep(step.names, before, step.values())
            raise
        if not self._keep(step.names, before, after):
            raise epochs.diverged("a weight")
        return history

    def _keep(self, names: list[str], before: list[Array], after: list[Array]) -> bool:
        """Make the changed weights the live ones, unless one is no longer finite."""
        changed = {
            name: new
            for name, old, new in zip(names, before, after, strict=True)
            if name not in self._state and old.tobytes() != new.tobytes()
        }
        if is_finite := all(np.isfinite(value).all() for value in changed.values()):
            self._variables.write(list(changed), list(changed.values()))
        return is_finite


def _split(whole: Data, share: Any) -> tuple[Data, Data | None]:
    """As in Keras, the last rows are held out, before any shuffling."""
    wanted = "a cell (list) of inputs and targets, or the share of the rows to hold out"
    is_number = np.size(share) == 1 and not isinstance(share, str | dict)
    if not (is_number and 0 <= (fraction := as_number(share, "Validation")) < 1):
        raise wrong("Validation", wanted, share)
    if not fraction:
        return whole, None
    if not 0 < (count := int(len(whole.chosen) * (1 - fraction))) < len(whole.chosen):
        raise InvalidArgumentError("Validation leaves no rows to train on, or holds out none")
    return whole._replace(chosen=whole.chosen[:count]), whole._replace(chosen=whole.chosen[count:])
