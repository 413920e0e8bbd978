"""TF_Callable: a run that is set up once and called many times."""

from collections.abc import Mapping, Sequence
from typing import Any

from pytf.arrays import shapes
from pytf.arrays.annotations import Value
from pytf.arrays.octave import Cell
from pytf.arrays.specs import ArraySpec
from pytf.base.checks import as_flag, as_list, is_empty, wrong
from pytf.base.errors import InvalidArgumentError, listed
from pytf.base.public import Object, held_by, inner_of, wrapped
from pytf.base.results import Fetched
from pytf.binding.capi import buffer_of
from pytf.binding.messages import message_from
from pytf.binding.protos import Message
from pytf.binding.tensors import Array
from pytf.graph import attrs
from pytf.graph.native import NativeGraph
from pytf.session import connections
from pytf.session.device_tensors import DeviceStore, DeviceStores, OnDevice
from pytf.session.native import NativeSession
from pytf.session.prepared_run import PreparedRun
from pytf.session.tensor import TF_Tensor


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


def callable_options(graph: NativeGraph, given: Mapping[str, Any]) -> Message:
    """The CallableOptions message that `TF_Session.make_callable`'s arguments add up to."""
    options = message_from("CallableOptions", given["options"], "the CallableOptions")
    for field in ("feed", "fetch", "target"):
        getattr(options, field).extend(map(graph.name_of, as_list(given[field])))
    options.run_options.MergeFrom(message_from("RunOptions", given["run_options"], "RunOptions"))
    for pair in _connections(given["tensor_connection"]):
        source, sink = map(graph.name_of, pair)
        options.tensor_connection.add(from_tensor=source, to_tensor=sink)
    for field in ("feed", "fetch"):
        devices = given[f"{field}_devices"]
        if isinstance(devices, str) and devices:
            devices = dict.fromkeys(getattr(options, field), devices)
        for tensor, device in _pairs(devices, f"{field.title()}Devices"):
            getattr(options, f"{field}_devices")[graph.name_of(tensor)] = attrs.as_device(device)
    if not is_empty(given["fetch_skip_sync"]):
        options.fetch_skip_sync = as_flag(given["fetch_skip_sync"], "FetchSkipSync")
    return options


def _stores(
    graph: NativeGraph, stores: DeviceStores, names: list[str], devices: Any, role: str
) -> list[DeviceStore | None]:
    """For each tensor that is fed or fetched on a device, the store that holds it there."""
    wanted = {graph.endpoint(name).name: attrs.as_device(on) for name, on in devices.items()}
    if strays := sorted(set(wanted) - set(names)):
        raise InvalidArgumentError(f"{role}Devices names {listed(strays)}, which {role} does not")
    return [stores.on(wanted[n], graph.endpoint(n).dtype) if n in wanted else None for n in names]


def _stand_ins(graph: NativeGraph, options: Message, feeds: list[str]) -> dict[str, str]:
    """For each tensor that is connected to another, that other."""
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
        if sink.name in stand_ins or sink.name in feeds:
            raise InvalidArgumentError(f"'{sink.name}' is already fed or connected")
        stand_ins[sink.name] = source.name
    return stand_ins


def _check_fed(graph: NativeGraph, run: PreparedRun) -> None:
    needed = graph.needed_for(run.ends(), run.feeds)
    unfed = [n.name for n in needed if n.op == "Placeholder" and f"{n.name}:0" not in run.feeds]
    # A placeholder in a branch that is not taken need not be fed.
    if unfed and not any(node.op == "Merge" for node in needed):
        raise InvalidArgumentError(f"the run needs {listed(unfed)}; add that to Feed")


class TF_Callable(Object[None]):
    """A run with fixed feeds, fetches and targets, from `TF_Session.make_callable`.

    Call it with one value for each feed. It returns an array if `fetch` was a single name, and
    otherwise a list.

    >>> session = pytf.TF_Session.from_saved_model(pytf.sample_model())
    >>> model = session.make_callable(feed="serving_default_x", fetch="StatefulPartitionedCall")
    >>> model([[1, 2, 3]])
    array([[ 3.,  7., 13.]], dtype=float32)
    """

    def __init__(
        self, session: Object[NativeSession], stores: DeviceStores, options: Message, single: bool
    ) -> None:
        # It holds the TF_Session, not the native one, so that closing the session frees the model.
        self._session, self._single = session, single
        graph = inner_of(session).graph
        self._asked = asked = PreparedRun(graph, options.feed, options.fetch, options.target)
        run_options = options.run_options.SerializeToString()
        self._options = buffer_of(run_options) if run_options else None
        if options.run_options.trace_level or options.run_options.output_partition_graphs:
            raise InvalidArgumentError(
                "a callable returns no metadata; trace with TF_SessionRunArgs"
            )
        self._feed_stores = _stores(graph, stores, asked.feeds, options.feed_devices, "Feed")
        self._fetch_stores = _stores(graph, stores, asked.fetches, options.fetch_devices, "Fetch")
        self._on_devices = bool(options.feed_devices or options.fetch_devices)
        stand_ins = _stand_ins(graph, options, asked.feeds)
        feeds = list(asked.feeds)
        for position, store in enumerate(self._feed_stores):
            if store:
                feeds[position], stand_ins[asked.feeds[position]] = store.add_reader()
        renamed = connections.connect(graph, stand_ins, asked.ends()) if stand_ins else str
        fetches = []
        for name, store in zip(map(renamed, asked.fetches), self._fetch_stores, strict=True):
            fetches += store.add_keeper(graph.endpoint(name)) if store else [name]
        targets = list(map(renamed, asked.targets))
        self._prepared = PreparedRun(graph, list(map(renamed, feeds)), fetches, targets)
        _check_fed(graph, self._prepared)

    def __call__(self, *values: Value) -> Array | TF_Tensor | Sequence[Array | TF_Tensor]:
        session = inner_of(self._session)
        if self._on_devices:
            results = self._call_on_devices(session, values)
        else:
            results = session.run(self._prepared, self._asked.fit(values), self._options)
        return results[0] if self._single else Fetched(results)

    def call(self, *values: Value) -> Array | TF_Tensor | Sequence[Array | TF_Tensor]:
        """The same as calling the object.

        >>> graph = pytf.TF_Graph()
        >>> pytf.TF_Session(graph).make_callable(fetch=graph.op("Neg", [2])).call()
        array(-2)
        """
        return self(*values)

    def _call_on_devices(self, session: NativeSession, values: tuple[Any, ...]) -> list[Any]:
        self._asked.check_count(values)
        fed = list(map(_placed, values, self._asked.specs, self._feed_stores))
        arrays = [item.handle if isinstance(item, OnDevice) else item for item in fed]
        results = iter(session.run(self._prepared, arrays, self._options))
        # A tensor that is kept on a device comes as two arrays: its handle and its shape.
        kept = (OnDevice(s, next(results), next(results)) for s in self._fetch_stores if s)
        return [wrapped(TF_Tensor, next(kept)) if s else next(results) for s in self._fetch_stores]

    def _summary(self) -> str:
        return f"({listed(self._asked.feeds)}) -> {listed(self._asked.fetches)}"


def _placed(value: Any, spec: ArraySpec, store: DeviceStore | None) -> Array | OnDevice:
    """A feed's value where the callable reads it. One that is there already is not copied."""
    kept = held_by(value, OnDevice)
    if store and kept and kept.device != store.device:
        raise InvalidArgumentError(
            f"{spec.what} is fed from {store.device}, but the tensor is on {kept.device}"
        )
    if kept and kept.store is store and shapes.compatible(kept.dims, spec.shape):
        return kept
    return store.put(spec.fit(value)) if store else spec.fit(value)
