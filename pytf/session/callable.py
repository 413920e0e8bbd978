"""TF_Callable: a run that is set up once and called many times."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pytf.arrays import shapes
from pytf.arrays.octave import Cell
from pytf.arrays.specs import Slot
from pytf.base.checks import as_flag, as_list, is_empty, wrong
from pytf.base.errors import InvalidArgumentError, listed
from pytf.base.public import Fetched, Object
from pytf.binding.capi import buffer_of
from pytf.binding.messages import message_from
from pytf.binding.protos import Message
from pytf.binding.tensors import Array
from pytf.graph import attrs, graphdefs
from pytf.graph.native import GraphCore
from pytf.session import connections
from pytf.session.device_tensors import Resident, Shelf, whole_device_name
from pytf.session.prepared_run import Plan
from pytf.session.tensor import TF_Tensor

if TYPE_CHECKING:
    from pytf.session.session import TF_Session


def _pairs(value: Any, what: str) -> list[tuple[Any, Any]]:
    """A mapping, a list of pairs, or Octave's Nx2 cell."""
    if isinstance(value, Mapping):
        return list(value.items())
    items = as_list(value)
    if all(isinstance(item, list | tuple) and len(item) == 2 for item in items):
        return [(first, second) for first, second in items]
    if (value.shape[1:] if isinstance(value, Cell) else (len(items),)) != (2,):
        raise wrong(what, "a struct (dict), or a list of pairs", value)
    return list(zip(items[: len(items) // 2], items[len(items) // 2 :], strict=True))


def _connections(value: Any) -> list[tuple[Any, Any]]:
    """Pairs, or structs with the message's own two fields."""
    links = as_list(value)
    if all(
        isinstance(link, Mapping) and set(link) == {"from_tensor", "to_tensor"} for link in links
    ):
        return [(link["from_tensor"], link["to_tensor"]) for link in links]
    return _pairs(value, "TensorConnection")


def callable_options(graph: GraphCore, serialized: Any, given: Mapping[str, Any]) -> Message:
    """The CallableOptions message that `TF_Session.make_callable`'s arguments add up to."""
    options = message_from("CallableOptions", serialized, "the CallableOptions")
    for field in ("feed", "fetch", "target"):
        getattr(options, field).extend(map(graph.name_of, as_list(given[field])))
    options.run_options.MergeFrom(message_from("RunOptions", given["run_options"], "RunOptions"))
    for source, sink in _connections(given["tensor_connection"]):
        options.tensor_connection.add(
            from_tensor=graph.name_of(source), to_tensor=graph.name_of(sink)
        )
    for field in ("feed", "fetch"):
        devices = given[f"{field}_devices"]
        if isinstance(devices, str) and devices:
            devices = dict.fromkeys(getattr(options, field), devices)
        for tensor, device in _pairs(devices, f"{field.title()}Devices"):
            getattr(options, f"{field}_devices")[graph.name_of(tensor)] = attrs.as_device(device)
    if not is_empty(given["fetch_skip_sync"]):
        options.fetch_skip_sync = as_flag(given["fetch_skip_sync"], "FetchSkipSync")
    return options


class TF_Callable(Object):
    """A run with fixed feeds, fetches and targets, from `TF_Session.make_callable`.

    Call it with one value for each feed. It returns an array if `fetch` was a single name, and
    otherwise a list.

    >>> session = pytf.TF_Session.from_saved_model(pytf.sample_model())
    >>> model = session.make_callable(feed="serving_default_x", fetch="StatefulPartitionedCall")
    >>> model([[1, 2, 3]])
    array([[ 3.,  7., 13.]], dtype=float32)
    """

    def __init__(self, session: "TF_Session", options: Message, single: bool) -> None:
        self._session, self._single = session, single
        core = session._core
        graph = core.graph
        self._asked = asked = Plan(graph, options.feed, options.fetch, options.target)
        run_options = options.run_options.SerializeToString()
        self._options = buffer_of(run_options) if run_options else None
        if options.run_options.trace_level or options.run_options.output_partition_graphs:
            raise InvalidArgumentError(
                "a callable returns no metadata; trace with TF_SessionRunArgs"
            )
        self._feed_shelves = self._shelves(asked.feeds, options.feed_devices, "Feed")
        self._fetch_shelves = self._shelves(asked.fetches, options.fetch_devices, "Fetch")
        self._on_devices = bool(options.feed_devices or options.fetch_devices)
        stand_ins = self._stand_ins(options)
        feeds = list(asked.feeds)
        for position, shelf in enumerate(self._feed_shelves):
            if shelf:
                feeds[position], stand_ins[asked.feeds[position]] = shelf.add_reader()
        renamed = connections.connect(graph, stand_ins, asked.ends()) if stand_ins else str
        fetches = []
        for name, shelf in zip(map(renamed, asked.fetches), self._fetch_shelves, strict=True):
            fetches += shelf.add_keeper(graph.endpoint(name)) if shelf else [name]
        self._plan = Plan(
            graph, list(map(renamed, feeds)), fetches, list(map(renamed, asked.targets))
        )
        self._check_fed()
        simple = single and len(feeds) == 1 and not self._on_devices
        self._only_slot = asked.slots[0] if simple else None

    def _shelves(
        self, names: list[str], devices: Mapping[str, str], role: str
    ) -> list[Shelf | None]:
        core = self._session._core
        wanted = {core.graph.endpoint(name).name: device for name, device in devices.items()}
        if strays := sorted(set(wanted) - set(names)):
            raise InvalidArgumentError(
                f"{role}Devices names {listed(strays)}, which {role} does not"
            )
        return [
            self._session._shelf(
                whole_device_name(core, attrs.as_device(wanted[name])),
                core.graph.endpoint(name).dtype,
            )
            if name in wanted
            else None
            for name in names
        ]

    def _stand_ins(self, options: Message) -> dict[str, str]:
        graph = self._session._core.graph
        stand_ins: dict[str, str] = {}
        for link in options.tensor_connection:
            source, sink = graph.endpoint(link.from_tensor), graph.endpoint(link.to_tensor)
            given, wanted = graph.shape(source), graph.shape(sink)
            if source.dtype is not sink.dtype or not shapes.compatible(given, wanted):
                raise InvalidArgumentError(
                    f"cannot connect '{source.name}', of type {source.dtype.name} "
                    f"{shapes.shown(given)}, to '{sink.name}', of type {sink.dtype.name} "
                    f"{shapes.shown(wanted)}"
                )
            if sink.name in stand_ins or sink.name in self._asked.feeds:
                raise InvalidArgumentError(f"'{sink.name}' is already fed or connected")
            stand_ins[sink.name] = source.name
        return stand_ins

    def _check_fed(self) -> None:
        plan = self._plan
        needed = graphdefs.needed_for(
            self._session._core.graph.graph_def(), plan.ends(), plan.feeds
        )
        unfed = [
            n.name for n in needed if n.op == "Placeholder" and f"{n.name}:0" not in plan.feeds
        ]
        # A placeholder in a branch that is not taken need not be fed.
        if unfed and not any(node.op == "Merge" for node in needed):
            raise InvalidArgumentError(f"the run needs {listed(unfed)}; add that to Feed")

    def __call__(self, *values: Any) -> Any:
        if (slot := self._only_slot) and len(values) == 1:
            return self._session._core.run(self._plan, [slot.take(values[0])], self._options)[0]
        if self._on_devices:
            results = self._call_on_devices(values)
        else:
            results = self._session._core.run(self._plan, self._asked.take(values), self._options)
        return results[0] if self._single else Fetched(results)

    def call(self, *values: Any) -> Any:
        """The same as calling the object.

        >>> graph = pytf.TF_Graph()
        >>> pytf.TF_Session(graph).make_callable(fetch=graph.op("Neg", [2])).call()
        array(-2)
        """
        return self(*values)

    def _call_on_devices(self, values: tuple[Any, ...]) -> list[Any]:
        self._asked.check_count(values)
        fed = list(map(_placed, values, self._asked.slots, self._feed_shelves))
        arrays = [item.handle if isinstance(item, Resident) else item for item in fed]
        results = iter(self._session._core.run(self._plan, arrays, self._options))
        return [
            TF_Tensor._of(Resident(shelf, next(results), next(results))) if shelf else next(results)
            for shelf in self._fetch_shelves
        ]

    def _summary(self) -> str:
        return f"({listed(self._asked.feeds)}) -> {listed(self._asked.fetches)}"


def _placed(value: Any, slot: Slot, shelf: Shelf | None) -> Array | Resident:
    """A feed's value where the callable reads it. One that is there already is not copied."""
    if shelf is None:
        return slot.take(value)
    storage = value._storage if isinstance(value, TF_Tensor) else None
    if isinstance(storage, Resident) and storage.device != shelf.device:
        raise InvalidArgumentError(
            f"{slot.what} is fed from {shelf.device}, but the tensor is on {storage.device}"
        )
    if (
        isinstance(storage, Resident)
        and storage.shelf is shelf
        and shapes.compatible(storage.dims, slot.shape)
    ):
        return storage
    return shelf.put(slot.take(value))
