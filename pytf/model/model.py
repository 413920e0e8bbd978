"""TFModel: a model file of any kind, called by its signature."""

import functools
import os
import pickle
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from pytf.arrays.octave import OctaveArray
from pytf.base import installation
from pytf.base.checks import as_flag, as_integer, as_path, as_seconds, as_text, as_texts, is_empty
from pytf.base.errors import InvalidArgumentError, UnimplementedError, listed
from pytf.base.public import Fetched, Gradient, Object, Record, option, options_start
from pytf.base.tables import Text, table
from pytf.binding.tensors import Array
from pytf.formats import opening
from pytf.formats import signature as signatures
from pytf.formats.side_files import SideFiles
from pytf.model import feeding
from pytf.model.batches.independence import Traits
from pytf.model.engines.base import Engine
from pytf.model.engines.tensorflow import SessionEngine
from pytf.model.feeding import Feed, Inputs
from pytf.model.live_signature import Subject, with_names
from pytf.session.native import session_config
from pytf.session.session import TF_Session

if TYPE_CHECKING:
    from pytf.model.calculus.derivatives import Derivative
    from pytf.model.calculus.layers import Layers

Part = TypeVar("Part")

_PLAIN = (np.ndarray, OctaveArray)
_MOST_ROWS_SHOWN = 24


def _input_count(model: "TFModel", arguments: list[Any]) -> int:
    # The model may be a proxy, to which the arrays should not travel twice.
    return model._input_count([0 if isinstance(each, np.ndarray) else each for each in arguments])


def _inputs(model: "TFModel", arguments: list[Any]) -> int:
    """The options start at the first string that is not needed as an input."""
    strings = [position for position, each in enumerate(arguments) if isinstance(each, str)]
    count = _input_count(model, arguments) if strings else 0
    return next((position for position in strings if position >= count), len(arguments))


def _inputs_and_names(model: "TFModel", arguments: list[Any]) -> int:
    return _input_count(model, arguments) + 1


def _run_on(engine: Engine, outputs: list[signatures.Port], feeds: list[Feed]) -> list[Any]:
    return feeding.from_arrays(outputs, engine.run(feeding.to_arrays(feeds)))


class TFModel(Object):
    """The model at `path`: a SavedModel, or a .keras, .h5, .pb, .pbtxt or .tflite file.

    - `tags` and `signature` choose within a SavedModel. The defaults are "serve", and
      "serving_default" or else the only signature.
    - `input_names` and `output_names` are keys or graph names to use in place of the signature's,
      and set their order.
    - `trusted` allows a Keras file to do more than compute, as a Lambda layer can.
    - `engine` is "tensorflow", "frozen", "xla" or "onnx"; `optimize` finds the fastest.
    - `max_batch_size` merges concurrent `predict` calls into batches of up to that many rows,
      waiting at most `batch_timeout` seconds for more. A model that mixes rows is refused.
    - `threads`, `config` and `target` are as for `TF_Session`.

    A model can be pickled, with its current weights.

    >>> pytf.TFModel(pytf.sample_model())
    TFModel 'sample_savedmodel', signature 'serving_default', engine tensorflow
      input   x  float32  [?,3]
      output  y  float32  [?,3]
    """

    _engine: Engine
    # The engine that the model was loaded with, whose results are right by definition
    _reference: Engine
    _subject: Subject | None

    def __init__(
        self,
        path: Any,
        *,
        tags: Any = None,
        signature: str | None = None,
        input_names: Any = (),
        output_names: Any = (),
        trusted: bool = False,
        engine: str | None = None,
        max_batch_size: int | None = None,
        batch_timeout: float | None = None,
        threads: int | None = None,
        config: Any = None,
        target: str = "",
    ) -> None:
        self._path = as_path(path, "the model's path")
        self._names = as_texts(input_names, "InputNames"), as_texts(output_names, "OutputNames")
        self._parts: dict[Any, Any] = {}
        self._lock = threading.RLock()
        self._batching = {"max_batch_size": max_batch_size, "batch_timeout": batch_timeout}
        if opening.format_of(self._path) == opening.LITERT:
            other_tags = [tag for tag in as_texts(tags, "a tag") if tag != "serve"]
            others = [other_tags, max_batch_size, batch_timeout, config, target]
            if not all(map(is_empty, others)) or str(engine or "litert").lower() != "litert":
                raise InvalidArgumentError(
                    "a .tflite file takes only Signature, InputNames, OutputNames and Threads"
                )
            self._open_litert(signature, threads)
        else:
            settings = session_config(threads, config)
            self._open(tags, signature, settings, target, as_flag(trusted, "Trusted"))
            self._start_engine(engine, max_batch_size, batch_timeout)
        inputs, outputs = self._signature.inputs, self._signature.outputs
        simple = len(inputs) == len(outputs) == 1 and not (inputs[0].parts or outputs[0].parts)
        self._only_slot = self._inputs.slots[0] if simple else None

    def _open(self, tags: Any, wanted: Any, config: Any, target: Any, trusted: bool) -> None:
        inputs, outputs = self._names
        loaded = opening.load(self._path, tags, config, target, trusted, outputs)
        self._side_files = SideFiles(loaded.folder)
        offered = signatures.signatures_of(loaded.meta_graph, self._side_files.keras_metadata)
        # Outputs given by name need no signature, unless one is asked for or is the obvious one.
        is_optional = outputs and is_empty(wanted) and len(offered) != 1
        chosen = (
            offered.get(signatures.DEFAULT)
            if is_optional
            else offered[signatures.choose(list(offered), wanted)]
        )
        self._signature = with_names(loaded.core.graph, chosen, inputs, outputs)
        self._offered = list(offered)
        self._tags = list(loaded.meta_graph.meta_info_def.tags)
        self._subject = Subject(loaded.core, self._signature, loaded.meta_graph)
        self._inputs = Inputs(self._signature, self._subject.slots)
        self._engine = self._reference = SessionEngine(loaded.core, self._subject.plan)

    def _open_litert(self, wanted: Any, threads: Any) -> None:
        from pytf.model.litert_backend import LiteRtEngine, LiteRtFile

        count = session_config(threads).intra_op_parallelism_threads or os.cpu_count()
        with opening.naming(self._path):
            self._file = LiteRtFile(self._path.read_bytes(), count)
            offered = self._file.signatures()
            chosen = offered[signatures.choose(list(offered), wanted)]
            self._signature = signatures.with_keys(chosen, *self._names)
            self._engine = self._reference = engine = LiteRtEngine(self._file, self._signature)
        self._offered, self._tags, self._subject = list(offered), [], None
        self._inputs = Inputs(self._signature, engine.slots)

    def _start_engine(self, engine: Any, most_rows: Any, seconds: Any) -> None:
        subject = self._live("an engine")
        if not is_empty(most_rows):
            from pytf.model.batches.merging import BatchingEngine

            if not is_empty(engine) and as_text(engine, "Engine").lower() != "tensorflow":
                raise InvalidArgumentError("MaxBatchSize works only with the engine 'tensorflow'")
            waiting = 0.001 if is_empty(seconds) else as_seconds(seconds, "BatchTimeout")
            self._engine = BatchingEngine(
                subject, as_integer(most_rows, "MaxBatchSize", 1), waiting
            )
        elif not is_empty(seconds):
            raise InvalidArgumentError(f"BatchTimeout needs {option('MaxBatchSize')}")
        elif not is_empty(engine):
            from pytf.model.engines.optimizing import named_engine

            self._engine = named_engine(subject, engine)

    def _live(self, purpose: str) -> Subject:
        if self._subject is None:
            raise UnimplementedError(
                f"{purpose} needs a TensorFlow graph, which a .tflite file lacks; open the "
                "SavedModel or Keras file that it was made from"
            )
        return self._subject

    def _part(self, key: Any, make: Callable[[], Part]) -> Part:
        """Something that is made at its first use, once."""
        if key not in self._parts:
            with self._lock:
                if key not in self._parts:
                    self._parts[key] = make()
        return self._parts[key]

    def _input_count(self, arguments: Sequence[Any]) -> int:
        return self._inputs.count_in(arguments)

    @property
    def directory(self) -> str:
        """The absolute path that the model was opened from."""
        return str(self._path)

    @property
    def tags(self) -> list[str]:
        """The tags of the graph in use."""
        return list(self._tags)

    @property
    def session(self) -> TF_Session:
        """The session that holds the model's graph and live weights."""
        core = self._live("a session").core
        with self._lock:
            # Closing the session ends the user's hold on it, but not the model's.
            if "session" not in self._parts or self._parts["session"]._gone:
                self._parts["session"] = TF_Session._of(core)
            return self._parts["session"]

    @property
    def signatures(self) -> list[str]:
        """The names of all the model's signatures."""
        return list(self._offered)

    @property
    def inputs(self) -> list[Record]:
        """The `key`, `tensor`, `type` and `shape` of each input, in `predict`'s order."""
        return signatures.records_of(self._signature.inputs)

    @property
    def outputs(self) -> list[Record]:
        """The `key`, `tensor`, `type` and `shape` of each output, in `predict`'s order."""
        return signatures.records_of(self._signature.outputs)

    @property
    def input_names(self) -> list[str]:
        """The inputs' names in the graph."""
        return [name.removesuffix(":0") for name in signatures.tensors_of(self._signature.inputs)]

    @property
    def output_names(self) -> list[str]:
        """The outputs' names in the graph."""
        return signatures.tensors_of(self._signature.outputs)

    @property
    def engine(self) -> str:
        """The engine that `predict` uses: "tensorflow", "frozen", "xla", "onnx" or "litert"."""
        return self._engine.name

    @options_start(_inputs)
    def predict(
        self, *inputs: Any, format: Any = None, batch_size: int | None = None, cluster: Any = None
    ) -> Any:
        """Run the model. Inputs by position give an array, or a tuple if there are several
        outputs. A dict or data frame of inputs by key gives a dict by key.

        One sample may come without its batch axis. `format` labels an input's axes, such as "SSCB"
        or "TC". `batch_size` runs that many rows at a time, and `cluster`, the address of a Dask
        scheduler, spreads those chunks over its workers. Those two refuse a model that has state or
        mixes the rows of a batch.

        >>> model = pytf.TFModel(pytf.sample_model())
        >>> model.predict([1, 2, 3])
        array([[ 3.,  7., 13.]], dtype=float32)
        >>> model.predict({"x": np.zeros((1000, 3))}, batch_size=256)["y"].shape
        (1000, 3)
        """
        slot = self._only_slot
        if (
            slot
            and len(inputs) == 1
            and type(inputs[0]) in _PLAIN
            and format is batch_size is cluster is None
        ):
            return self._engine.run([slot.take(inputs[0], or_sample=True)])[0]
        feeds, outputs = self._inputs.feeds(inputs, format), self._signature.outputs
        if not is_empty(batch_size):
            results = self._run_in_chunks(feeds, batch_size, cluster)
        elif is_empty(cluster):
            results = self._run(feeds)
        else:
            raise InvalidArgumentError(f"Cluster needs {option('BatchSize')}")
        if self._inputs.is_by_key(inputs):
            return {port.key: result for port, result in zip(outputs, results, strict=True)}
        return results[0] if len(results) == 1 else tuple(results)

    def _run(self, feeds: list[Feed]) -> list[Any]:
        return _run_on(self._engine, self._signature.outputs, feeds)

    def _state(self) -> tuple[Traits, int]:
        """What a run does besides computing, and the revision of the weights."""
        if self._subject is None:
            return Traits(self._file.effects, may_use_16_bits=True), 0
        return self._subject.traits, self._subject.revision()

    def _run_in_chunks(self, feeds: list[Feed], batch_size: Any, cluster: Any) -> list[Any]:
        from pytf.model.batches.chunks import Chunker

        size, outputs = as_integer(batch_size, "BatchSize", 1, 2**53), self._signature.outputs
        reference = functools.partial(_run_on, self._reference, outputs)
        run = (
            functools.partial(map, self._run) if is_empty(cluster) else self._deployed(cluster).run
        )
        chunker = self._part("chunker", lambda: Chunker(outputs, reference))
        return chunker.run(feeds, size, run, *self._state())

    def _deployed(self, cluster: Any) -> Any:
        installation.require_extra("dask", "Cluster")
        from pytf.model.batches.cluster import Deployment

        if not hasattr(cluster, "register_plugin"):
            as_text(cluster, "Cluster")
        (effects, _), revision = self._state()
        if effects.all:
            raise InvalidArgumentError(
                f"Cluster needs a model without state or randomness, not {listed(effects.all)}"
            )
        with self._lock:
            if self._parts.get("deployed as") != (cluster, revision):
                self._parts["deployment"] = Deployment(cluster, pickle.dumps(self))
                self._parts["deployed as"] = (cluster, revision)
            return self._parts["deployment"]

    @options_start(_inputs)
    def optimize(self, *inputs: Any, format: Any = None) -> str:
        """Try each installed engine on these sample inputs, and keep the fastest that agrees with
        TensorFlow. Returns a short report. The conversions and the choice are cached.

        Results must agree to 1e-3 of each value plus 1e-5 of the largest, at several batch sizes.
        An input that the engine cannot take goes to TensorFlow, and so does everything after the
        weights change, until `optimize` is called again.

        >>> model = pytf.TFModel(pytf.sample_model())
        >>> model.optimize([[1, 2, 3]]).startswith(f"Engine: {model.engine}")
        True
        """
        from pytf.model.engines import optimizing

        arrays = feeding.to_arrays(self._inputs.feeds(inputs, format))
        if self._subject is None:
            reason = "only LiteRT runs a .tflite file"
        elif not is_empty(self._batching["max_batch_size"]):
            reason = "MaxBatchSize batches its calls in TensorFlow"
        elif not (reason := optimizing.obstacle(self._subject)):
            self._engine, report = optimizing.optimize(self._subject, arrays)
            return report
        return Text(f"Engine: {self.engine}\nThe model is left as it is: {reason}.")

    def _derivative(self, feeds: list[Feed], input: Any, output: Any) -> tuple["Derivative", int]:
        """The derivative, and the position of its input among the feeds."""
        from pytf.model.calculus import derivatives

        subject = self._live("a derivative")
        # One sparse matrix may feed three of the signature's inputs.
        given = [port for port, _, _ in feeds]
        position = derivatives.chosen(given, input, "input")
        source = self._signature.inputs.index(given[position])
        result = derivatives.chosen(self._signature.outputs, output, "output")
        return self._part(
            (source, result), lambda: derivatives.Derivative(subject, source, result)
        ), position

    @options_start(_inputs)
    def gradient(
        self,
        *inputs: Any,
        input: str | None = None,
        output: str | None = None,
        weights: Any = None,
        format: Any = None,
    ) -> Gradient:
        """The gradient of the summed output with respect to the input, shaped like that input,
        and the output itself.

        `input` and `output` are keys, needed if there are several. `weights`, shaped like the
        output, weigh the sum, which gives a vector-Jacobian product.

        >>> g, y = pytf.TFModel(pytf.sample_model()).gradient([1, 2, 3])
        >>> g
        array([2., 3., 4.], dtype=float32)
        """
        from pytf.model.calculus.derivatives import shaped_like

        feeds = self._inputs.feeds(inputs, format)
        arrays = feeding.to_arrays(feeds)
        derivative, source = self._derivative(feeds, input, output)
        slope, result = derivative.gradient(arrays, weights)
        if format is None:
            return Gradient(shaped_like(slope, feeds[source][2], None), result)
        labels = feeding.labels_for([port for port, _, _ in feeds], format)[source]
        return Gradient(shaped_like(slope, self._inputs.feeds(inputs)[source][2], labels), result)

    @options_start(_inputs)
    def jacobian(
        self, *inputs: Any, input: str | None = None, output: str | None = None, format: Any = None
    ) -> Array:
        """Each sample's Jacobian, shaped batch x output dimensions x input dimensions.

        It is an error if the model mixes the samples of a batch. The options are `gradient`'s.

        >>> pytf.TFModel(pytf.sample_model()).jacobian([1, 2, 3])[0]
        array([[2., 0., 0.],
               [0., 3., 0.],
               [0., 0., 4.]], dtype=float32)
        """
        feeds = self._inputs.feeds(inputs, format)
        arrays = feeding.to_arrays(feeds)
        return self._derivative(feeds, input, output)[0].jacobian(arrays)

    def _layers(self) -> "Layers":
        from pytf.model.calculus.layers import Layers

        return self._part("layers", lambda: Layers(self._live("reading layers")))

    def layers(self) -> list[str]:
        """The names of the inner layers that `activations` can read, from first to last.

        Except in a Keras file, a layer that does nothing at inference may have left no trace.

        >>> pytf.TFModel(pytf.sample_model()).layers()
        ['scaled', 'shifted']
        """
        return list(self._layers().listed)

    @options_start(_inputs_and_names)
    def activations(self, *inputs_then_names: Any, format: Any = None) -> Any:
        """The values of inner layers: an array for a name, or a list for a list of names.

        The names come after the inputs. An op within a layer is named as in "dense/BiasAdd", and
        the second call of a layer as in "dense#2".

        >>> pytf.TFModel(pytf.sample_model()).activations([1, 2, 3], "scaled")
        array([[ 2.,  6., 12.]], dtype=float32)
        """
        *inputs, names = inputs_then_names or [None]
        wanted = tuple(as_texts(names, "the layer's name, which comes after the inputs,"))
        results = self._layers().read(feeding.to_arrays(self._inputs.feeds(inputs, format)), wanted)
        return results[0] if isinstance(names, str) and results else Fetched(results)

    def save(self, dirname: Any, *, overwrite: bool = False) -> None:
        """Write a SavedModel with the current weights and the assets. The folder appears whole or
        not at all. With `overwrite`, it replaces the files of another SavedModel, and no others.

        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     pytf.TFModel(pytf.sample_model()).save(f"{folder}/copy")
        ...     pytf.TFModel(f"{folder}/copy").signatures
        ['serving_default']
        """
        from pytf.model import saving

        destination = as_path(dirname, "the folder")
        saving.save(
            self._live("saving"), self._side_files, destination, as_flag(overwrite, "Overwrite")
        )

    def _write(self, folder: Path) -> Path:
        from pytf.model import saving

        if self._subject is None:
            (folder / "model.tflite").write_bytes(self._file.content)
            return folder / "model.tflite"
        saving.write(self._subject, self._side_files, folder)
        return folder

    def __reduce__(self) -> tuple[Any, ...]:
        from pytf.model import pickling

        inputs, outputs = self._names
        options: dict[str, Any] = {
            "signature": self._signature.name,
            "input_names": inputs,
            "output_names": outputs,
        }
        if self._subject:
            config = self._subject.core.config.SerializeToString()
            options |= {"tags": self._tags, "config": config, **self._batching}
        return pickling.unpacked, (TFModel, *pickling.packed(self._write), options)

    def _summary(self) -> str:
        rows = self._signature.rows()
        rest = (
            f"\n  and {len(rows) - _MOST_ROWS_SHOWN} more" if len(rows) > _MOST_ROWS_SHOWN else ""
        )
        head = f"'{self._path.name}', signature '{self._signature.name}', engine {self.engine}"
        return f"{head}\n{table(rows[:_MOST_ROWS_SHOWN])}{rest}"
