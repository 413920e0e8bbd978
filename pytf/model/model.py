"""TFModel: a model file of any kind, called by its signature."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, TypedDict, Unpack, overload

import numpy as np

from pytf.arrays.annotations import ForEach, MessageLike, Names, PathLike, Prediction, Value
from pytf.arrays.values import PLAIN_ARRAYS
from pytf.base.checks import as_flag, as_path, as_text, as_texts, is_empty, wrong
from pytf.base.errors import InvalidArgumentError
from pytf.base.public import Object, inner_of, option, options_start, wrapped
from pytf.base.results import Fetched, Gradient, Record
from pytf.base.scratch import Scratch
from pytf.base.tables import table
from pytf.binding.tensors import Array
from pytf.convert.keras_origins import KerasOrigin
from pytf.formats import live_objects, opening
from pytf.formats.litert import LiteRtFile
from pytf.formats.options import Options
from pytf.formats.signature import listed_ones, records_of, tensors_of
from pytf.model import feeding, pickling
from pytf.model.backend import Backend
from pytf.model.batches.chunks import Chunker
from pytf.model.calculus.per_sample import PerSample
from pytf.model.differentiating import Calculus
from pytf.model.litert_backend import LiteRtBackend
from pytf.model.tensorflow_backend import TensorFlowBackend
from pytf.model.training.settings import Settings
from pytf.session.native import session_config
from pytf.session.session import TF_Session

_MOST_ROWS_SHOWN = 24
# A list, for a list of inputs
Derivatives = Array | list[Array]


class _Calling(TypedDict, total=False):
    """The options of `predict`."""

    format: ForEach | None
    batch_size: int | None
    cluster: object
    training: bool


def _input_count(model: "TFModel", arguments: list[Any]) -> int:
    # The model may be in another process, to which the arrays should not travel twice.
    return inner_of(model).count_inputs([0 if isinstance(a, np.ndarray) else a for a in arguments])


def _inputs(model: "TFModel", arguments: list[Any]) -> int:
    """The options start at the first string that is not needed as an input."""
    strings = [position for position, each in enumerate(arguments) if isinstance(each, str)]
    count = _input_count(model, arguments) if strings else 0
    return next((position for position in strings if position >= count), len(arguments))


def _backend(path: Path, options: Options, keras: KerasOrigin | None = None) -> Backend:
    with opening.found(path, options) as (kind, model):
        opened = kind.open(model, options)
        if isinstance(opened, LiteRtFile):
            return LiteRtBackend(opened, options)
    return TensorFlowBackend(opened._replace(keras=keras or opened.keras), options)


def _is_double(precision: Any) -> bool:
    name = "single" if is_empty(precision) else as_text(precision, "Precision").lower()
    if name not in ("single", "float32", "double", "float64"):
        raise wrong("Precision", "'double', or 'single' for the model's own", precision)
    return name in ("double", "float64")


def _inputs_and_targets(_: "TFModel", arguments: list[Any]) -> int:
    strings = (k for k, each in enumerate(arguments) if k > 1 and isinstance(each, str))
    return next(strings, len(arguments))


class TFModel(Object[Backend]):
    """The model at `path`: a SavedModel, a Keras file, a frozen graph, a checkpoint or a .tflite
    file; or a folder or archive that holds one. `path` may also be a Keras model or a tf.function
    itself, whose weights are then copied.

    - `tags` and `signature` choose within a SavedModel. The defaults are "serve", and
      "serving_default" or else the only signature.
    - `input_names` and `output_names` are keys or graph names to use in place of the signature's,
      and set their order.
    - `custom_objects` is a Python file or module that defines the layers and functions that a
      Keras file lacks. A function with a Lambda layer's name replaces that layer's code.
    - `weights_file` names the weights for an architecture in JSON, or for a checkpoint's graph.
    - `trusted` allows a Keras file to do more than compute, as a Lambda layer can.
    - `precision` "double" computes in float64, which finite differences need.
    - `engine` is "tensorflow", "frozen", "xla", "onnx" or "litert"; `optimize` finds the fastest.
    - `max_batch_size` merges concurrent `predict` calls into batches of up to that many rows,
      waiting at most `batch_timeout` seconds for more. A model that mixes rows is refused.
    - `threads`, `config` and `target` are as for `TF_Session`.

    A model can be pickled, with its current weights.

    >>> pytf.TFModel(pytf.sample_model())
    TFModel 'sample_savedmodel', signature 'serving_default', engine tensorflow
      input   x  float32  [?,3]
      output  y  float32  [?,3]
    """

    _session: TF_Session | None = None

    def __init__(
        self,
        path: PathLike | Callable[..., object],
        *,
        tags: Names | None = None,
        signature: str | None = None,
        input_names: Names = (),
        output_names: Names = (),
        custom_objects: PathLike | ModuleType | Sequence[PathLike | ModuleType] | None = None,
        weights_file: PathLike | None = None,
        trusted: bool = False,
        precision: str | None = None,
        engine: str | None = None,
        max_batch_size: int | None = None,
        batch_timeout: float | None = None,
        threads: int | None = None,
        config: MessageLike | None = None,
        target: str = "",
    ) -> None:
        inputs, outputs = as_texts(input_names, "InputNames"), as_texts(output_names, "OutputNames")
        self._names = {"input_names": inputs, "output_names": outputs}
        options = Options(
            tags, signature, inputs, outputs, as_flag(trusted, "Trusted"), engine, max_batch_size,
            batch_timeout, threads, config, target, custom_objects, weights_file,
            _is_double(precision),
        )  # fmt: skip
        # Bad options must not be blamed on the file.
        session_config(threads, config)
        if live_objects.recognize(path):
            with Scratch() as folder:
                saved, keras = live_objects.saved(path, folder), live_objects.origin_of(path)
                self._inner = _backend(saved, options._replace(trusted=True), keras)
            self._path, self._name = (
                "",
                str(getattr(path, "name", None) or getattr(path, "__name__", "function")),
            )
        else:
            found = as_path(path, "the model's path")
            self._inner, self._path, self._name = _backend(found, options), str(found), found.name
        self._chunker = Chunker(self._inner)
        self._calculus = Calculus(self._inner, self._chunker)
        # Shortcut: with one plain input and plain outputs, `predict` has nothing to match.
        fed, fetched = self._inner.signature.inputs, self._inner.signature.outputs
        is_simple = len(fed) == 1 and not any(field.parts for field in (*fed, *fetched))
        self._only_spec = self._inner.inputs.specs[0] if is_simple else None
        self._keys = {field.key for field in fed}, [field.key for field in fetched]

    @property
    def directory(self) -> str:
        """The absolute path that the model was opened from, or "" if it came from no file."""
        return self._path

    @property
    def tags(self) -> list[str]:
        """The tags of the graph in use."""
        return list(self._inner.tags)

    @property
    def session(self) -> TF_Session:
        """The session that holds the model's graph and live weights."""
        # Closing the session ends the user's hold on it, but not the model's.
        self._session = wrapped(TF_Session, self._inner.session(), self._session)
        return self._session

    @property
    def signatures(self) -> list[str]:
        """The names of all the model's signatures."""
        return list(self._inner.signature_names)

    @property
    def inputs(self) -> list[Record]:
        """The `key`, `tensor`, `type` and `shape` of each input, in `predict`'s order."""
        return records_of(self._inner.signature.inputs)

    @property
    def outputs(self) -> list[Record]:
        """The `key`, `tensor`, `type` and `shape` of each output, in `predict`'s order."""
        return records_of(self._inner.signature.outputs)

    @property
    def input_names(self) -> list[str]:
        """The inputs' names in the graph."""
        tensors = tensors_of(listed_ones(self._inner.signature.inputs))
        return [name.removesuffix(":0") for name in tensors]

    @property
    def output_names(self) -> list[str]:
        """The outputs' names in the graph."""
        return tensors_of(self._inner.signature.outputs)

    @property
    def engine(self) -> str:
        """The engine that `predict` uses, such as "tensorflow", "onnx" or "litert"."""
        return self._inner.engine.name

    @overload
    def predict(
        self, inputs: Mapping[str, object], /, **options: Unpack[_Calling]
    ) -> dict[str, Array]: ...

    @overload
    def predict(self, *inputs: Value, **options: Unpack[_Calling]) -> Prediction: ...

    @options_start(_inputs)
    def predict(
        self,
        *inputs: Value,
        format: ForEach | None = None,
        batch_size: int | None = None,
        cluster: object = None,
        training: bool = False,
    ) -> Prediction:
        """Run the model. Inputs by position give an array, or a tuple if there are several
        outputs. A dict or data frame of inputs by key gives a dict by key.

        One sample may come without its batch axis. `format` labels an input's axes, such as "SSCB"
        or "TC". `batch_size` runs that many rows at a time, and `cluster`, the address of a Dask
        scheduler, spreads those chunks over its workers. Those two refuse a model that has state or
        mixes the rows of a batch. `training` turns a Keras file's dropout and noise on; weights,
        statistics and state do not change.

        >>> model = pytf.TFModel(pytf.sample_model())
        >>> model.predict([1, 2, 3])
        array([[ 3.,  7., 13.]], dtype=float32)
        >>> model.predict({"x": np.zeros((1000, 3))}, batch_size=256)["y"].shape
        (1000, 3)
        """
        backend, spec = self._inner, self._only_spec
        if (
            spec
            and len(inputs) == 1
            and format is cluster is batch_size is None
            and training is False
        ):
            (given,) = inputs
            if type(given) in PLAIN_ARRAYS:
                results = backend.engine.run([spec.fit(given, or_sample=True)])
                return results[0] if len(results) == 1 else tuple(results)
            if type(given) is dict and given.keys() == self._keys[0]:
                results = backend.engine.run([spec.fit(*given.values(), or_sample=True)])
                return dict(zip(self._keys[1], results, strict=True))
        feeds, outputs = backend.inputs.feeds(inputs, format), backend.signature.outputs
        is_noisy = as_flag(training, "Training")
        if is_noisy and not is_empty(cluster):
            raise InvalidArgumentError("Training does not work with Cluster")
        engine = backend.noisy_engine() if is_noisy else backend.engine
        if not is_empty(batch_size):
            results = self._chunker.predict(engine, feeds, batch_size, cluster, self)
        elif is_empty(cluster):
            results = feeding.run(engine, feeds, outputs)
        else:
            raise InvalidArgumentError(f"Cluster needs {option('BatchSize')}")
        if backend.inputs.is_by_key(inputs):
            return {field.key: result for field, result in zip(outputs, results, strict=True)}
        return results[0] if len(results) == 1 else tuple(results)

    __call__ = predict

    @options_start(_inputs)
    def optimize(
        self, *inputs: Value, format: ForEach | None = None, precision: str | None = None
    ) -> str:
        """Try each installed engine on these sample inputs, and keep the fastest that agrees with
        TensorFlow. Returns a short report. The conversions and the choice are cached.

        Results must agree to 1e-3 of each value plus 1e-5 of the largest, at several batch sizes.
        An input that the engine cannot take goes to TensorFlow, and so does everything after the
        weights change, until `optimize` is called again.

        `precision` "int8" gives up some accuracy for speed. It needs a sample of at least 8 typical
        rows, and the report gives the error on those of them that it did not calibrate on.

        >>> model = pytf.TFModel(pytf.sample_model())
        >>> model.optimize([[1, 2, 3]]).startswith(f"Engine: {model.engine}")
        True
        """
        if not (is_empty(precision) or as_text(precision, "Precision").lower() == "int8"):
            raise wrong("Precision", "'int8', or left out", precision)
        arrays = feeding.to_arrays(self._inner.inputs.feeds(inputs, format))
        return self._inner.optimize(arrays, in_8_bits=not is_empty(precision))

    def reset_state(self) -> None:
        """Give a stateful model the state that it was loaded with. Its weights stay as they are.

        >>> pytf.TFModel(pytf.sample_model()).reset_state()
        """
        self._inner.reset_state()

    @options_start(_inputs)
    def gradient(
        self,
        *inputs: Value,
        input: Names | None = None,
        output: str | None = None,
        weights: Value | None = None,
        format: ForEach | None = None,
        batch_size: int | None = None,
    ) -> Gradient:
        """The gradient of the summed output with respect to the input, shaped like that input,
        and the output itself.

        `input` and `output` are keys, needed if there are several, or the names of layers. `input`
        may also name a variable, and a list of names gives a list of gradients. `weights`, shaped
        like the output, weigh the sum, which gives a vector-Jacobian product. `format` and
        `batch_size` are as for `predict`.

        >>> g, y = pytf.TFModel(pytf.sample_model()).gradient([1, 2, 3])
        >>> g
        array([2., 3., 4.], dtype=float32)
        """
        return self._calculus.gradient(inputs, input, output, weights, format, batch_size)

    @options_start(_inputs)
    def jacobian(
        self,
        *inputs: Value,
        input: Names | None = None,
        output: str | None = None,
        format: ForEach | None = None,
        batch_size: int | None = None,
        with_output: bool = False,
    ) -> Derivatives | tuple[Derivatives, Array]:
        """Each sample's Jacobian, shaped batch x output dimensions x input dimensions.

        It is an error if the model mixes the samples of a batch. `with_output` makes the result a
        pair, of that and the output. The other options are `gradient`'s.

        >>> pytf.TFModel(pytf.sample_model()).jacobian([1, 2, 3])[0]
        array([[2., 0., 0.],
               [0., 3., 0.],
               [0., 0., 4.]], dtype=float32)
        """
        feeds = self._inner.inputs.feeds(inputs, format)
        both = self._calculus.per_sample(PerSample.jacobian, feeds, input, output, batch_size)
        return both if as_flag(with_output, "WithOutput") else both[0]

    @options_start(_inputs)
    def hessian(
        self,
        *inputs: Value,
        input: Names | None = None,
        output: str | None = None,
        format: ForEach | None = None,
        batch_size: int | None = None,
        with_output: bool = False,
    ) -> Derivatives | tuple[Derivatives, Array]:
        """Each sample's second derivatives, shaped batch x output dimensions x input dimensions x
        input dimensions. The options are `jacobian`'s.

        >>> pytf.TFModel(pytf.sample_model()).hessian([1, 2, 3]).shape
        (1, 3, 3, 3)
        """
        feeds = self._inner.inputs.feeds(inputs, format)
        both = self._calculus.per_sample(PerSample.hessian, feeds, input, output, batch_size)
        return both if as_flag(with_output, "WithOutput") else both[0]

    @options_start(_inputs_and_targets)
    def fit(
        self,
        *inputs_then_targets: Value,
        loss: ForEach = "mse",
        optimizer: str = "adam",
        learning_rate: float | None = None,
        epochs: int = 1,
        batch_size: int | None = None,
        layers: Names = (),
        validation: float | Sequence[Value] | None = None,
        patience: int | None = None,
        shuffle: bool = True,
        seed: int | None = None,
        sample_weights: Value | None = None,
        format: ForEach | None = None,
    ) -> Record:
        """Train the live weights. Returns the `loss` and `validation_loss` of each epoch.

        A Keras file trains as in Keras. A SavedModel trains its inference graph: without dropout
        or regularizers, and with fixed batch statistics. Several inputs or targets go by position,
        in a list, or in a dict by key.

        - `loss` is "mse", "mae", "huber", "binary_crossentropy", "categorical_crossentropy" or
          "sparse_categorical_crossentropy", whose labels count from 0; or one for each target.
        - `optimizer` is "adam" or "sgd". `learning_rate` defaults to Keras's, 0.001 or 0.01.
        - `layers` names those to train. The default is all that the model marks trainable.
        - `validation` is a list of inputs and targets, or the share of the last rows to hold out.
        - `patience` stops after that many epochs with no new best, and restores the best weights.
        - `epochs`, `batch_size` (32), `shuffle` and `sample_weights` are as in Keras. The same
          `seed` gives the same result. `format` is as for `predict`, and may go on to the targets.

        >>> model = pytf.TFModel(pytf.sample_model())
        >>> history = model.fit([1, 2, 3], [0, 0, 0], epochs=50, learning_rate=0.1)
        >>> bool(history.loss[-1] < history.loss[0] / 100)
        True
        """
        settings = Settings.checked(
            optimizer, learning_rate, epochs, batch_size, layers, patience, shuffle, seed
        )
        weights = None if is_empty(sample_weights) else sample_weights
        trainer = self._inner.trainer()
        return trainer.fit(inputs_then_targets, loss, validation, weights, format, settings)

    def layers(self) -> list[str]:
        """The names of the inner layers that `activations` can read, from first to last.

        Except in a Keras file, a layer that does nothing at inference may have left no trace.

        >>> pytf.TFModel(pytf.sample_model()).layers()
        ['scaled', 'shifted']
        """
        return list(self._inner.layers().listed)

    @options_start(lambda model, arguments: _input_count(model, arguments) + 1)
    def activations(
        self,
        *inputs_then_names: Value,
        format: ForEach | None = None,
        batch_size: int | None = None,
    ) -> Array | list[Array]:
        """The values of inner layers: an array for a name, or a list for a list of names.

        The names come after the inputs. An op within a layer is named as in "dense/BiasAdd", and
        the second call of a layer as in "dense#2".

        >>> pytf.TFModel(pytf.sample_model()).activations([1, 2, 3], "scaled")
        array([[ 2.,  6., 12.]], dtype=float32)
        """
        *inputs, names = inputs_then_names or [None]
        wanted = tuple(as_texts(names, "the layer's name, which comes after the inputs,"))
        feeds = self._inner.inputs.feeds(inputs, format)
        results = self._calculus.activations(feeds, wanted, batch_size)
        return results[0] if isinstance(names, str) and results else Fetched(results)

    def save(self, dirname: PathLike, *, overwrite: bool = False) -> None:
        """Write a SavedModel with the current weights and the assets. The folder appears whole or
        not at all. With `overwrite`, it replaces the files of another SavedModel, and no others.
        A name that ends in ".keras" gives a Keras file, for a model that came from Keras.

        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     pytf.TFModel(pytf.sample_model()).save(f"{folder}/copy")
        ...     pytf.TFModel(f"{folder}/copy").signatures
        ['serving_default']
        """
        self._inner.save(as_path(dirname, "the folder"), as_flag(overwrite, "Overwrite"))

    def __reduce__(self) -> tuple[Any, ...]:
        files, path, options = pickling.packed(self._inner)
        options |= {"signature": self._inner.signature.name, **self._names}
        return pickling.unpacked, (TFModel, files, path, options)

    def _summary(self) -> str:
        signature = self._inner.signature
        rows = signature.rows()
        rest = f"\n  and {more} more" if (more := len(rows) - _MOST_ROWS_SHOWN) > 0 else ""
        head = f"'{self._name}', signature '{signature.name}', engine {self.engine}"
        note = f"\n  other {note}" if (note := self._inner.inputs.note) else ""
        return f"{head}\n{table(rows[:_MOST_ROWS_SHOWN])}{rest}{note}"
