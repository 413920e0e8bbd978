"""TF_Session: running a graph."""

from typing import Any, Self

from pytf.arrays.octave import Cell
from pytf.base.checks import as_instance, as_list, as_path, as_seconds, is_empty
from pytf.base.errors import InvalidArgumentError
from pytf.base.public import Fetched, Object, Record, Records, options_start
from pytf.base.tables import counted
from pytf.binding import dtypes
from pytf.binding.capi import buffer_of, contents, empty_buffer
from pytf.binding.dtypes import DataType
from pytf.binding.tensors import Array
from pytf.graph.graph import TF_Graph
from pytf.session import restoring
from pytf.session.callable import TF_Callable, callable_options
from pytf.session.device_tensors import Shelf
from pytf.session.native import SessionCore, run_options, session_config
from pytf.session.prepared_run import Plan
from pytf.session.run_args import TF_SessionRunArgs
from pytf.session.variables import Variables, list_variables

_MOST_PLANS = 1000


def _run_arguments(_: object, arguments: list[Any]) -> int:
    return 1 if arguments and isinstance(arguments[0], TF_SessionRunArgs) else 3


class TF_Session(Object):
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

    def __init__(
        self, graph: TF_Graph, *, threads: int | None = None, config: Any = None, target: str = ""
    ) -> None:
        core = as_instance(graph, TF_Graph, "the graph")._core
        self._start(SessionCore(core, session_config(threads, config), target), graph)

    def _start(self, core: SessionCore, graph: TF_Graph | None = None) -> Self:
        self._core, self._graph = core, graph
        self._plans: dict[Any, Plan] = {}
        self._variables = Variables(core)
        self._shelves: dict[tuple[str, DataType], Shelf] = {}
        return self

    @classmethod
    def _of(cls, core: SessionCore) -> Self:
        return cls.__new__(cls)._start(core)

    @classmethod
    def from_saved_model(
        cls,
        dirname: Any,
        tags: Any = None,
        *,
        threads: int | None = None,
        config: Any = None,
        target: str = "",
    ) -> Self:
        """A session on a SavedModel. `tags` is a string or a list, and defaults to "serve".

        The options are the constructor's. This method is also spelled `fromSavedModel`.

        >>> session = pytf.TF_Session.from_saved_model(pytf.sample_model())
        >>> session.graph.has_operation("serving_default_x")
        True
        """
        path = as_path(dirname, "the model's folder")
        return cls._of(restoring.load(path, tags, session_config(threads, config), target).core)

    fromSavedModel = from_saved_model

    @property
    def graph(self) -> TF_Graph:
        """The graph that the session runs."""
        if self._graph is None or self._graph._gone:
            self._graph = TF_Graph._of(self._core.graph)
        return self._graph

    @options_start(_run_arguments)
    def run(
        self,
        inputs: Any = (),
        values: Any = (),
        outputs: Any = (),
        *,
        targets: Any = (),
        timeout: float | None = None,
    ) -> Any:
        """Feed `values` to `inputs`, and return `outputs`: an array for a name, a list for a list.

        A tensor is named "name", "name:index" or by its TF_Operation. `targets` are operations to
        run for their effect. After `timeout` seconds the run is an error, as soon as the ops that
        have started are done. `run(args)` takes a `TF_SessionRunArgs` instead.

        >>> session = pytf.TF_Session.from_saved_model(pytf.sample_model())
        >>> session.run("serving_default_x", [[1, 2, 3]], "StatefulPartitionedCall")
        array([[ 3.,  7., 13.]], dtype=float32)
        """
        if type(inputs) is type(outputs) is str and type(targets) is tuple and not targets:
            plan = self._plans.get((inputs, outputs))
            if plan and timeout is None and type(values) is not Cell:
                return self._core.run(plan, [plan.slots[0].take(values)])[0]
        if isinstance(inputs, TF_SessionRunArgs):
            if not all(map(is_empty, (values, outputs, targets, timeout))):
                raise InvalidArgumentError("a TF_SessionRunArgs must be the only argument")
            return inputs._run_on(self)
        plan = self._plan(inputs, outputs, targets)
        options = None if is_empty(timeout) else run_options(False, as_seconds(timeout, "Timeout"))
        results = self._core.run(plan, plan.take(_one_each(values, inputs, plan)), options)
        return Fetched(results) if isinstance(outputs, list | tuple) or not results else results[0]

    def _plan(self, inputs: Any, outputs: Any, targets: Any) -> Plan:
        graph = self._core.graph
        names = [tuple(map(graph.name_of, as_list(each))) for each in (inputs, outputs, targets)]
        simple = [len(each) for each in names] == [1, 1, 0]
        key = (names[0][0], names[1][0]) if simple else tuple(names)
        if (plan := self._plans.get(key)) is None:
            if len(self._plans) >= _MOST_PLANS:
                self._plans.clear()
            plan = self._plans[key] = Plan(graph, *names)
        return plan

    def _run_traced(
        self,
        operations: list[Any],
        feeds: dict[str, Any],
        fetches: list[str],
        targets: list[str],
        options: bytes,
        with_metadata: bool,
    ) -> tuple[list[Array], list[str], bytes]:
        """The run behind a TF_SessionRunArgs: its results, their types, and its metadata."""
        core = self._core
        for operation in operations:
            core.graph.name_of(operation)
        plan = self._plan(list(feeds), fetches, targets)
        metadata = empty_buffer() if with_metadata else None
        arrays = plan.take(list(feeds.values()))
        results = core.run(plan, arrays, buffer_of(options) if options else None, metadata)
        types = [core.graph.endpoint(name).dtype.tf_name for name in plan.fetches]
        return results, types, contents(metadata) if metadata else b""

    def devices(self) -> list[Record]:
        """The `name`, `type`, `memory_bytes` and `incarnation` of each device.

        >>> pytf.TF_Session(pytf.TF_Graph()).devices()[0].name
        '/job:localhost/replica:0/task:0/device:CPU:0'
        """
        return self._core.devices()

    def make_callable(
        self,
        options: Any = None,
        *,
        feed: Any = (),
        fetch: Any = (),
        target: Any = (),
        run_options: Any = None,
        tensor_connection: Any = (),
        feed_devices: Any = (),
        fetch_devices: Any = (),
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
        given = {
            "feed": feed,
            "fetch": fetch,
            "target": target,
            "run_options": run_options,
            "tensor_connection": tensor_connection,
            "feed_devices": feed_devices,
            "fetch_devices": fetch_devices,
            "fetch_skip_sync": fetch_skip_sync,
        }
        message = callable_options(self._core.graph, options, given)
        single = len(message.fetch) == 1 and not (isinstance(fetch, list | tuple) and fetch)
        return TF_Callable(self, message, single)

    def _shelf(self, device: str, dtype: DataType) -> Shelf:
        if (device, dtype) not in self._shelves:
            self._shelves[device, dtype] = Shelf(self._core, device, dtype)
        return self._shelves[device, dtype]

    def variables(self) -> list[Record]:
        """The `name`, `data_type` and `shape` of each variable.

        >>> session = pytf.TF_Session.from_saved_model(pytf.sample_model())
        >>> session.variables()[0]
        {'name': 'offset', 'data_type': 'TF_FLOAT', 'shape': (3,)}
        """
        found = sorted(list_variables(self._core.graph).items())
        rows = (
            (name, variable.slot.dtype.tf_name, variable.slot.shape) for name, variable in found
        )
        return Records(("name", "data_type", "shape"), rows)

    def get_variable(self, name: Any) -> Array:
        """A copy of a variable's current value.

        >>> pytf.TF_Session.from_saved_model(pytf.sample_model()).get_variable("scale")
        array([2., 3., 4.], dtype=float32)
        """
        return self._variables.read([name])[0]

    def set_variable(self, name: Any, value: Any) -> None:
        """Give a variable a new value, by the array rules. The model's files are not changed.

        >>> model = pytf.TFModel(pytf.sample_model())
        >>> model.session.set_variable("offset", [0, 0, 0])
        >>> model.predict([[1, 1, 1]])
        array([[2., 3., 4.]], dtype=float32)
        """
        self._variables.write(name, value)

    def _summary(self) -> str:
        operations = counted(len(self._core.graph.operations()), "operation")
        kinds = ", ".join(device.name.rpartition("device:")[2] for device in self.devices())
        return f"with {operations} on {kinds}"


def _one_each(values: Any, inputs: Any, plan: Plan) -> Any:
    """`values` as one item for each input. With a single name, a list is itself the array."""
    if isinstance(inputs, list | tuple) or not plan.slots:
        bare = len(plan.slots) == 1 and not isinstance(values, list | tuple)
        return [values] if bare else as_list(values)
    boxed = isinstance(values, Cell) and not (
        plan.slots[0].dtype is dtypes.STRING and all(isinstance(item, str) for item in values)
    )
    return values if boxed else [values]
