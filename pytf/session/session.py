"""TF_Session: running a graph."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, Self

from pytf.arrays.annotations import ForEach, MessageLike, Names, PathLike, Value
from pytf.arrays.octave import Cell
from pytf.base.checks import as_flag, as_list, as_path, as_seconds, is_empty, wrong
from pytf.base.errors import InvalidArgumentError
from pytf.base.public import Object, held_by, options_start, wrapped
from pytf.base.results import Fetched, Record, Records
from pytf.base.tables import counted
from pytf.binding import dtypes
from pytf.binding.tensors import Array
from pytf.graph.graph import TF_Graph
from pytf.graph.native import NativeGraph
from pytf.graph.operation import Tensor, Tensors
from pytf.session.callable import TF_Callable, callable_options
from pytf.session.device_tensors import DeviceStores
from pytf.session.native import NativeSession, run_options, session_config
from pytf.session.prepared_run import PreparedRun
from pytf.session.run_args import RunArguments, TF_SessionRunArgs
from pytf.session.storage import exporting, restoring, saving
from pytf.session.variables import Variables, list_variables


def _run_arguments(_: object, arguments: list[Any]) -> int:
    return 1 if arguments and isinstance(arguments[0], TF_SessionRunArgs) else 3


class TF_Session(Object[NativeSession]):
    """A session on `graph`, which it keeps alive. Any number of threads may run it at once.

    `threads` limits the threads that it computes with. `config` is TensorFlow's ConfigProto,
    serialized or as a dict, laid over the defaults: soft placement and GPU memory growth.
    `target` is the address of a TensorFlow server, "grpc://host:port", which must answer within
    10 seconds.

    >>> graph = pytf.TF_Graph()
    >>> with pytf.TF_Session(graph, threads=1) as session:
    ...     session.run([], [], graph.op("Sqrt", [16.0]))
    array(4.)
    """

    _graph: TF_Graph | None = None

    def __init__(
        self,
        graph: TF_Graph,
        *,
        threads: int | None = None,
        config: MessageLike | None = None,
        target: str = "",
    ) -> None:
        if (native := held_by(graph, NativeGraph)) is None:
            if isinstance(graph, TF_Graph):
                raise InvalidArgumentError("this TF_Graph belongs to another process")
            raise wrong("the graph", "a TF_Graph", graph)
        self._inner = NativeSession(native, session_config(threads, config), target)
        self._graph = graph

    @functools.cached_property
    def _variables(self) -> Variables:
        return Variables(self._inner)

    @functools.cached_property
    def _stores(self) -> DeviceStores:
        return DeviceStores(self._inner)

    @classmethod
    def from_saved_model(
        cls,
        dirname: PathLike,
        tags: Names | None = None,
        *,
        threads: int | None = None,
        config: MessageLike | None = None,
        target: str = "",
    ) -> Self:
        """A session on a SavedModel. `tags` is a string or a list, and defaults to "serve".

        The options are the constructor's. This method is also spelled `fromSavedModel`.

        >>> session = pytf.TF_Session.from_saved_model(pytf.sample_model())
        >>> session.graph.has_operation("serving_default_x")
        True
        """
        file = restoring.locate(as_path(dirname, "the model's folder"))
        meta_graph = restoring.select(restoring.read(file), tags)
        loaded = restoring.load(file, meta_graph, session_config(threads, config), target)
        return wrapped(cls, loaded.session)

    fromSavedModel = from_saved_model

    @property
    def graph(self) -> TF_Graph:
        """The graph that the session runs."""
        self._graph = wrapped(TF_Graph, self._inner.graph, self._graph)
        return self._graph

    @options_start(_run_arguments)
    def run(
        self,
        inputs: Tensors | TF_SessionRunArgs = (),
        values: Value = (),
        outputs: Tensors = (),
        *,
        targets: Tensors = (),
        timeout: float | None = None,
    ) -> Array | list[Array] | None:
        """Feed `values` to `inputs`, and return `outputs`: an array for a name, a list for a list.

        A tensor is named "name", "name:index" or by its TF_Operation. `targets` are operations to
        run for their effect. After `timeout` seconds the run is an error, as soon as the ops that
        have started are done. `run(args)` takes a `TF_SessionRunArgs` instead.

        >>> session = pytf.TF_Session.from_saved_model(pytf.sample_model())
        >>> session.run("serving_default_x", [[1, 2, 3]], "StatefulPartitionedCall")
        array([[ 3.,  7., 13.]], dtype=float32)
        """
        session = self._inner
        # Shortcut: one name in and one out, as in an earlier run
        if type(inputs) is type(outputs) is str and type(targets) is tuple and not targets:
            prepared = session.prepared_runs.get((inputs, outputs))
            if prepared and timeout is None and type(values) is not Cell:
                return session.run(prepared, [prepared.specs[0].fit(values)])[0]
        if arguments := held_by(inputs, RunArguments):
            if not all(map(is_empty, (values, outputs, targets, timeout))):
                raise InvalidArgumentError("a TF_SessionRunArgs must be the only argument")
            arguments.run_with(session.run_traced)
            return None
        prepared = session.prepare(inputs, outputs, targets)
        options = None if is_empty(timeout) else run_options(False, as_seconds(timeout, "Timeout"))
        results = session.run(prepared, prepared.fit(_one_each(values, inputs, prepared)), options)
        return Fetched(results) if isinstance(outputs, list | tuple) or not results else results[0]

    def devices(self) -> list[Record]:
        """The `name`, `type`, `memory_bytes` and `incarnation` of each device.

        >>> pytf.TF_Session(pytf.TF_Graph()).devices()[0].name
        '/job:localhost/replica:0/task:0/device:CPU:0'
        """
        return self._inner.devices()

    def make_callable(
        self,
        options: bytes | None = None,
        *,
        feed: Tensors = (),
        fetch: Tensors = (),
        target: Tensors = (),
        run_options: MessageLike | None = None,
        tensor_connection: Sequence[Tensor | Sequence[Tensor]] = (),
        feed_devices: ForEach = (),
        fetch_devices: ForEach = (),
        fetch_skip_sync: bool | None = None,
    ) -> TF_Callable:
        """Check a run once, and return it as a `TF_Callable`.

        The keywords are the fields of TensorFlow's CallableOptions, and add to `options`, that
        message in serialized form.

        - `tensor_connection`: (from, to) pairs. For this callable alone, `to` has the value of
          `from`.
        - `fetch_devices`: a device for each tensor named, or one for all. Such a result stays
          on the device, as a `TF_Tensor`.
        - `feed_devices`: likewise. A `TF_Tensor` left on that device is read in place; one left
          on another device is an error; any other value is first copied there.
        - `fetch_skip_sync`: allows results to be returned before their device has finished. The
          C API always waits, so results are complete whichever value it has.
        - `run_options`: a RunOptions message, serialized or as a dict. One that asks for a trace
          is an error, as a callable returns no metadata.

        >>> graph = pytf.TF_Graph()
        >>> x = graph.op("Placeholder", dtype="float64")
        >>> pytf.TF_Session(graph).make_callable(feed=x, fetch=graph.op("Neg", x))(2.0)
        array(-2.)
        """
        message = callable_options(self._inner.graph, locals())
        single = len(message.fetch) == 1 and not (isinstance(fetch, list | tuple) and fetch)
        return TF_Callable(self, self._stores, message, single)

    def variables(self) -> list[Record]:
        """The `name`, `data_type` and `shape` of each variable.

        >>> session = pytf.TF_Session.from_saved_model(pytf.sample_model())
        >>> session.variables()[0]
        {'name': 'offset', 'data_type': 'TF_FLOAT', 'shape': (3,)}
        """
        found = sorted(list_variables(self._inner.graph).items())
        rows = ((name, spec.dtype.tf_name, spec.shape) for name, spec in found)
        return Records(("name", "data_type", "shape"), rows)

    def get_variable(self, name: Tensor) -> Array:
        """A copy of a variable's current value.

        >>> pytf.TF_Session.from_saved_model(pytf.sample_model()).get_variable("scale")
        array([2., 3., 4.], dtype=float32)
        """
        return self._variables.read([name])[0]

    def set_variable(self, name: Tensor, value: Value) -> None:
        """Give a variable a new value, by the array rules. The model's files are not changed.

        >>> model = pytf.TFModel(pytf.sample_model())
        >>> model.session.set_variable("offset", [0, 0, 0])
        >>> model.predict([[1, 1, 1]])
        array([[2., 3., 4.]], dtype=float32)
        """
        self._variables.write([name], [value])

    def save(
        self,
        dirname: PathLike,
        inputs: Tensors | Mapping[str, Tensor],
        outputs: Tensors | Mapping[str, Tensor],
        *,
        overwrite: bool = False,
    ) -> None:
        """Write the part of the graph that `outputs` need as a SavedModel, with its variables.

        `inputs` and `outputs` name tensors: one, a list, or a dict by the keys that the model is to
        have. `overwrite` is as for `TFModel.save`.

        >>> import tempfile
        >>> graph = pytf.TF_Graph()
        >>> x = graph.op("Placeholder", dtype="float64")
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     pytf.TF_Session(graph).save(folder, x, graph.op("Square", x))
        ...     pytf.TFModel(folder).predict(3)
        array(9.)
        """
        folder, may_replace = as_path(dirname, "the folder"), as_flag(overwrite, "Overwrite")
        meta_graph = exporting.meta_graph_of(self._inner, inputs, outputs)
        saving.save(
            folder, may_replace, functools.partial(exporting.write, self._inner, meta_graph)
        )

    def _summary(self) -> str:
        operations = counted(len(self._inner.graph.operations()), "operation")
        kinds = ", ".join(device.name.rpartition("device:")[2] for device in self.devices())
        return f"with {operations} on {kinds}"


def _one_each(values: Any, inputs: Any, prepared: PreparedRun) -> Any:
    """`values` as one item for each input. With a single name, a list is itself the array."""
    if isinstance(inputs, list | tuple) or not prepared.specs:
        bare = len(prepared.specs) == 1 and not isinstance(values, list | tuple)
        return [values] if bare else as_list(values)
    boxed = isinstance(values, Cell) and not (
        prepared.specs[0].dtype is dtypes.STRING and all(isinstance(item, str) for item in values)
    )
    return values if boxed else [values]
