"""The native session, and the one place where TF_SessionRun is called."""

import contextlib
import functools
import math
from collections.abc import Sequence
from typing import Any

from pytf.base.checks import as_integer, as_list, as_text, is_empty
from pytf.base.errors import Error, UnavailableError
from pytf.base.results import Record, Records, Unsigned
from pytf.binding import protos
from pytf.binding.capi import Owned, buffer_of, contents, empty_buffer, tf
from pytf.binding.library import silenced
from pytf.binding.messages import message_from
from pytf.binding.protos import Message
from pytf.binding.run_buffers import RunBuffers
from pytf.binding.tensors import Array
from pytf.graph.native import NativeGraph
from pytf.session.prepared_run import PreparedRun

CONNECT_SECONDS = 10
_MOST_THREADS = 1024
_MOST_PREPARED_RUNS = 1000


def session_config(threads: Any = None, config: Any = None) -> Message:
    """The ConfigProto for the options `Threads` and `Config`."""
    settings = protos.new(
        "ConfigProto",
        allow_soft_placement=True,
        gpu_options={"allow_growth": True},
        # Shared pools would ignore Threads, and have no threads in a forked child.
        use_per_session_threads=True,
    )
    given = message_from("ConfigProto", config, "Config")
    settings.MergeFrom(given)
    # Serialized, false looks the same as unset; a struct can tell them apart.
    if isinstance(config, dict) and "allowsoftplacement" in {
        key.lower().replace("_", "") for key in config
    }:
        settings.allow_soft_placement = given.allow_soft_placement
    if given.session_inter_op_thread_pool:
        settings.use_per_session_threads = False
    if not is_empty(threads):
        count = as_integer(threads, "Threads", 0, _MOST_THREADS)
        settings.intra_op_parallelism_threads = count
        settings.inter_op_parallelism_threads = settings.inter_op_parallelism_threads or count
    return settings


def _delete_session(pointer: int) -> None:
    with contextlib.suppress(Error):  # A remote session's server may have gone.
        tf.CloseSession(pointer)
    tf.DeleteSession(pointer)


def _new_session(graph: NativeGraph, config: Message, target: str) -> Owned:
    options = Owned(tf.NewSessionOptions(), tf.DeleteSessionOptions)
    tf.SetTarget(options, target.encode())
    serialized = config.SerializeToString()
    tf.SetConfig(options, serialized, len(serialized))
    return Owned(tf.NewSession(graph.pointer, options), _delete_session, graph.pointer)


def _devices(session: Owned) -> list[Record]:
    listing = Owned(tf.SessionListDevices(session), tf.DeleteDeviceList)
    rows = (
        (
            tf.DeviceListName(listing, index).decode(),
            tf.DeviceListType(listing, index).decode(),
            tf.DeviceListMemoryBytes(listing, index),
            Unsigned(tf.DeviceListIncarnation(listing, index)),
        )
        for index in range(tf.DeviceListCount(listing))
    )
    return Records(("name", "type", "memory_bytes", "incarnation"), rows)


def _check_reachable(target: str) -> None:
    # A session's own time limit would bound all its runs, so another one asks first.
    config = protos.new("ConfigProto", operation_timeout_in_ms=CONNECT_SECONDS * 1000)
    try:
        _devices(_new_session(NativeGraph(), config, target))
    except Error as error:
        raise UnavailableError(
            f"no TensorFlow server answered at '{target}' (grpc://host:port): {error.reason}"
        ) from None


@functools.lru_cache(maxsize=64)
def run_options(in_caller: bool = False, timeout: float = 0) -> Owned:
    options = protos.new(
        "RunOptions",
        inter_op_thread_pool=-1 if in_caller else 0,
        timeout_in_ms=math.ceil(timeout * 1000),
    )
    return buffer_of(options.SerializeToString())


@functools.cache
def _first_run() -> None:
    """TensorFlow 2.18 logs a line at its first run, whatever the log level."""
    graph = NativeGraph()
    prepared = PreparedRun(graph, [], [], [graph.add_helper("NoOp")])
    with silenced():
        session = _new_session(graph, session_config(1), "")
        prepared.new_buffers().run(session, run_options(True), None, [])


class NativeSession:
    """A TF_Session of the C API. Any number of threads may run it at once."""

    def __init__(self, graph: NativeGraph, config: Message, target: Any = "") -> None:
        _first_run()
        self.graph, self.config = graph, config
        self.target = "" if is_empty(target) else as_text(target, "Target")
        if self.target:
            _check_reachable(self.target)
            # A server has its own threads.
            config.use_per_session_threads = False
        self.pointer = _new_session(graph, config, self.target)
        graph.session_device_types |= {device.type for device in self.devices()}
        # Shortcut: ops run in the calling thread, as the thread pool would triple a small call.
        pooled = config.inter_op_parallelism_threads > max(config.intra_op_parallelism_threads, 1)
        self.usual_options = run_options(not (pooled or config.operation_timeout_in_ms))
        # Once something holds a copy of the weights, runs that may change them are counted.
        self.counts_revisions = False
        self.revision = 0
        self.prepared_runs: dict[Any, PreparedRun] = {}
        self._large_buffers: list[RunBuffers] = []

    def devices(self) -> list[Record]:
        return _devices(self.pointer)

    def prepare(self, feeds: Any, fetches: Any, targets: Any) -> PreparedRun:
        """The run for a user's names. One with a single feed and fetch is kept under that pair."""
        names = [tuple(map(self.graph.name_of, as_list(x))) for x in (feeds, fetches, targets)]
        is_pair = [len(each) for each in names] == [1, 1, 0]
        key = (names[0][0], names[1][0]) if is_pair else tuple(names)
        if (prepared := self.prepared_runs.get(key)) is None:
            if len(self.prepared_runs) >= _MOST_PREPARED_RUNS:
                self.prepared_runs.clear()
            prepared = self.prepared_runs[key] = PreparedRun(self.graph, *names)
        return prepared

    def run_traced(
        self, request: dict[str, Any], options: bytes, with_metadata: bool
    ) -> tuple[list[Array], list[str], bytes]:
        """The run of a TF_SessionRunArgs. Returns its results, their types, and its metadata."""
        for operation in request["operations"]:
            self.graph.name_of(operation)
        prepared = self.prepare(list(request["feeds"]), request["fetches"], request["targets"])
        metadata = empty_buffer() if with_metadata else None
        arrays = prepared.fit(list(request["feeds"].values()))
        results = self.run(prepared, arrays, buffer_of(options) if options else None, metadata)
        types = [self.graph.endpoint(name).dtype.tf_name for name in prepared.fetches]
        return results, types, contents(metadata) if metadata else b""

    def run(
        self,
        prepared: PreparedRun,
        arrays: Sequence[Array],
        options: Owned | None = None,
        metadata: Owned | None = None,
    ) -> list[Array]:
        """Run with arrays that already fit the feeds."""
        if prepared.has_repeats:
            arrays = prepared.without_repeats(arrays)
        if prepared.does_nothing:
            return []
        try:
            buffers = prepared.spare_buffers.pop()
        except IndexError:
            buffers = prepared.new_buffers()
        try:
            results = buffers.run(self.pointer, options or self.usual_options, metadata, arrays)
        finally:
            if self.counts_revisions and prepared.changes_state(self.graph):
                self.revision += 1
        if buffers.is_large and self._large_buffers is not prepared.spare_buffers:
            # Only the latest kind of run keeps large buffers, or they would add up.
            self._large_buffers.clear()
            self._large_buffers = prepared.spare_buffers
        prepared.spare_buffers.append(buffers)
        return results
