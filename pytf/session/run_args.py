"""TF_SessionRunArgs: the arguments and results of a run, as an object."""

import itertools
import time
from collections.abc import Callable
from typing import Any

from numpy.typing import DTypeLike

from pytf.arrays.annotations import MessageLike, Value
from pytf.arrays.values import as_array
from pytf.base.checks import as_flag, as_integer, as_text
from pytf.base.errors import FailedPreconditionError, InvalidArgumentError
from pytf.base.public import Object, option
from pytf.base.results import Text
from pytf.base.tables import counted, table
from pytf.binding import dtypes, protos
from pytf.binding.messages import message_from
from pytf.binding.tensors import Array
from pytf.graph.description import with_index
from pytf.graph.operation import Tensor, TF_Operation

# Starting from the clock keeps a token from a core that has ended from matching a new one.
_tokens = itertools.count(time.time_ns() // 1000)
_FULL_TRACE = 3


class RunArguments:
    """What a TF_SessionRunArgs has been given, and the results of its last run."""

    def __init__(self) -> None:
        self.feeds: dict[str, Array] = {}
        self.fetches: dict[int, str] = {}
        self.targets: list[str] = []
        # Kept so that a run can refuse another graph's operation
        self.operations: dict[str, TF_Operation] = {}
        # Each token's array and type, or None once it has been fetched
        self.results: dict[int, tuple[Array, str] | None] = {}
        self.run_options = self.metadata = b""
        self.request_metadata = False

    def run_with(self, run_traced: Callable[..., Any]) -> None:
        """`run_traced` is that method of a NativeSession, in this process or in another."""
        self.results, self.metadata = {}, b""
        options = protos.parse("RunOptions", self.run_options)
        if self.request_metadata:
            options.trace_level = options.trace_level or _FULL_TRACE
        request: dict[str, Any] = {"feeds": self.feeds, "fetches": list(self.fetches.values())}
        request |= {"targets": self.targets, "operations": list(self.operations.values())}
        arrays, types, self.metadata = run_traced(
            request, options.SerializeToString(), self.request_metadata
        )
        self.results = dict(zip(self.fetches, zip(arrays, types, strict=True), strict=True))


class TF_SessionRunArgs(Object[RunArguments]):
    """Feeds, fetches, targets and options for `TF_Session.run`, and then its results.

    The object can be run again. Feeding a tensor again replaces its value.

    >>> session = pytf.TF_Session.from_saved_model(pytf.sample_model())
    >>> args = pytf.TF_SessionRunArgs()
    >>> args.add_feed("serving_default_x", 0, [[1, 2, 3]])
    >>> token = args.request_fetch("StatefulPartitionedCall", 0)
    >>> session.run(args)
    >>> args.fetch(token)
    array([[ 3.,  7., 13.]], dtype=float32)
    """

    def __init__(self) -> None:
        self._inner = RunArguments()

    def _tensor_name(self, operation: Any, index: Any) -> str:
        if isinstance(operation, TF_Operation):
            self._inner.operations[operation.name] = operation
        name = getattr(operation, "name", operation)
        return with_index(as_text(name, "the operation"), index)

    def add_feed(self, operation: Tensor, index: int, value: Value) -> None:
        """Feed a copy of `value` to an operation's output.

        >>> args = pytf.TF_SessionRunArgs()
        >>> args.add_feed("x", 0, [1, 2])
        >>> args
        TF_SessionRunArgs with 1 feed, 0 outputs, 0 targets
        """
        array = as_array(value, "the value").copy("K")
        self._inner.feeds[self._tensor_name(operation, 0 if index is None else index)] = array

    def request_fetch(self, operation: Tensor, index: int | None = None) -> int:
        """Ask for an operation's output. Returns the token for `fetch`.

        >>> args = pytf.TF_SessionRunArgs()
        >>> args.request_fetch("y", 0) == args.request_fetch("y", 0)
        False
        """
        name = self._tensor_name(operation, index)
        token = next(_tokens)
        self._inner.fetches[token] = name
        return token

    def add_target(self, operation: Tensor) -> None:
        """Run an operation for its effect.

        >>> args = pytf.TF_SessionRunArgs()
        >>> args.add_target("train")
        >>> args
        TF_SessionRunArgs with 0 feeds, 0 outputs, 1 target
        """
        self._inner.targets.append(self._tensor_name(operation, None))

    def _own(self, token: Any) -> int:
        number = as_integer(token, "the token", 0, 2**53)
        if number not in self._inner.fetches:
            raise InvalidArgumentError("the token is not from this object's requestFetch")
        return number

    def fetch(self, token: int, data_type: DTypeLike | None = None) -> Array:
        """Take a result, once for each run. With `data_type`, it must be of that type.

        >>> graph, args = pytf.TF_Graph(), pytf.TF_SessionRunArgs()
        >>> token = args.request_fetch(graph.op("Const", value=7, dtype="int32"))
        >>> pytf.TF_Session(graph).run(args)
        >>> args.fetch(token, "int32")
        array(7, dtype=int32)
        """
        number = self._own(token)
        name = self._inner.fetches[number]
        if number not in self._inner.results:
            raise FailedPreconditionError(f"'{name}' has no result yet; run the session first")
        if (result := self._inner.results[number]) is None:
            raise FailedPreconditionError(f"'{name}' was already fetched; run the session again")
        wanted = result[1] if data_type is None else dtypes.from_user(data_type, "the type").tf_name
        if wanted != result[1]:
            raise InvalidArgumentError(f"'{name}' is of type {result[1]}, not {wanted}")
        self._inner.results[number] = None
        return result[0]

    def output_data_type(self, token: int) -> str:
        """The type of a token's result, or "" while there is none to fetch.

        >>> args = pytf.TF_SessionRunArgs()
        >>> args.output_data_type(args.request_fetch("y"))
        ''
        """
        result = self._inner.results.get(self._own(token))
        return result[1] if result else ""

    @property
    def run_options(self) -> bytes:
        """The serialized RunOptions message. It can also be set from a dict of its fields."""
        return self._inner.run_options

    @run_options.setter
    def run_options(self, value: MessageLike) -> None:
        message = message_from("RunOptions", value, "RunOptions")
        self._inner.run_options = message.SerializeToString()

    @property
    def request_metadata(self) -> bool:
        """Whether a run fills `metadata`: with a full trace, unless `run_options` sets a level."""
        return self._inner.request_metadata

    @request_metadata.setter
    def request_metadata(self, value: bool) -> None:
        self._inner.request_metadata = as_flag(value, "RequestMetadata")

    @property
    def metadata(self) -> bytes:
        """The last run's serialized RunMetadata; empty unless `request_metadata` was set."""
        return self._inner.metadata

    def profile(self) -> str:
        """A table of the time that each operation took in the last run, slowest first.

        >>> graph, args = pytf.TF_Graph(), pytf.TF_SessionRunArgs()
        >>> args.add_target(graph.op("RandomUniform", [[1000]], dtype="float32"))
        >>> args.request_metadata = True
        >>> pytf.TF_Session(graph).run(args)
        >>> args.profile().split()[:5]
        ['Operation', 'Type', 'Runs', 'Microseconds', 'Share']
        """
        if not self._inner.metadata:
            raise FailedPreconditionError(f"set {option('RequestMetadata')} and run first")
        times: dict[tuple[str, str], list[int]] = {}
        for device in protos.parse("RunMetadata", self._inner.metadata).step_stats.dev_stats:
            for node in device.node_stats:
                op_type = node.timeline_label.partition(" = ")[2].partition("(")[0]
                times.setdefault((node.node_name, op_type), []).append(node.all_end_rel_nanos)
        total = sum(map(sum, times.values())) or 1
        rows = [
            (*node, len(runs), f"{sum(runs) / 1000:.1f}", f"{sum(runs) / total:.0%}")
            for node, runs in sorted(times.items(), key=lambda item: -sum(item[1]))
        ]
        return Text(table([("Operation", "Type", "Runs", "Microseconds", "Share"), *rows], ""))

    def _summary(self) -> str:
        counts = len(self._inner.feeds), len(self._inner.fetches), len(self._inner.targets)
        return "with " + ", ".join(map(counted, counts, ("feed", "output", "target")))
