"""The native session, and the one place where TF_SessionRun is called."""

import contextlib
import functools
import math
from collections.abc import Sequence
from typing import Any

from pytf.base.checks import as_integer, as_text, is_empty
from pytf.base.errors import Error, UnavailableError
from pytf.base.public import Record, Records, Unsigned
from pytf.binding import protos
from pytf.binding.capi import Owned, buffer_of, tf
from pytf.binding.library import silenced
from pytf.binding.messages import message_from
from pytf.binding.protos import Message
from pytf.binding.run_buffers import Lane
from pytf.binding.tensors import Array
from pytf.graph.native import GraphCore
from pytf.session.prepared_run import Plan

CONNECT_SECONDS = 10
_MOST_THREADS = 1024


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


def _new_session(graph: GraphCore, config: Message, target: str) -> Owned:
    options = Owned(tf.NewSessionOptions(), tf.DeleteSessionOptions)
    tf.SetTarget(options, target.encode())
    serialized = config.SerializeToString()
    tf.SetConfig(options, serialized, len(serialized))
    return Owned(tf.NewSession(graph.native, options), _delete_session, graph.native)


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
        _devices(_new_session(GraphCore(), config, target))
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
    graph = GraphCore()
    plan = Plan(graph, [], [], [graph.add_helper("NoOp")])
    with silenced():
        plan.new_lane().run(_new_session(graph, session_config(1), ""), run_options(True), None, [])


class SessionCore:
    def __init__(self, graph: GraphCore, config: Message, target: Any = "") -> None:
        _first_run()
        self.graph, self.config = graph, config
        self.target = "" if is_empty(target) else as_text(target, "Target")
        if self.target:
            _check_reachable(self.target)
            # A server has its own threads.
            config.use_per_session_threads = False
        self.native = _new_session(graph, config, self.target)
        graph.session_device_types |= {device.type for device in self.devices()}
        # Handing a run to the thread pool costs several times what a small model does.
        pooled = config.inter_op_parallelism_threads > max(config.intra_op_parallelism_threads, 1)
        self.usual_options = run_options(not (pooled or config.operation_timeout_in_ms))
        # Once something holds a copy of the weights, runs that may change them are counted.
        self.watched = False
        self.revision = 0
        self._heavy_lanes: list[Lane] = []

    def devices(self) -> list[Record]:
        return _devices(self.native)

    def run(
        self,
        plan: Plan,
        arrays: Sequence[Array],
        options: Owned | None = None,
        metadata: Owned | None = None,
    ) -> list[Array]:
        """Run with arrays that already fit the plan's feeds."""
        if plan.has_repeats:
            arrays = plan.without_repeats(arrays)
        if plan.does_nothing:
            return []
        try:
            lane = plan.idle_lanes.pop()
        except IndexError:
            lane = plan.new_lane()
        try:
            results = lane.run(self.native, options or self.usual_options, metadata, arrays)
        finally:
            if self.watched and plan.changes_state(self.graph):
                self.revision += 1
        if lane.keeps_much and self._heavy_lanes is not plan.idle_lanes:
            # Only the latest plan keeps large buffers, or many plans would add up.
            self._heavy_lanes.clear()
            self._heavy_lanes = plan.idle_lanes
        plan.idle_lanes.append(lane)
        return results
