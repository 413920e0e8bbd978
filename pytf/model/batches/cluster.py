"""`Cluster`: chunks spread over the workers of a Dask cluster."""

import collections
import contextlib
import pickle
import uuid
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

import distributed

from pytf.base import caller
from pytf.base.errors import BY_CODE, Error, UnavailableError
from pytf.model.feeding import Feed

CONNECT_SECONDS = 10
_CHUNKS_A_THREAD = 3


class _ModelOnWorker(distributed.WorkerPlugin):
    """Dask gives a plugin once to every worker, also to one that joins or restarts later."""

    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled

    def setup(self, worker: Any) -> None:
        self.model = pickle.loads(self._pickled)

    def teardown(self, worker: Any) -> None:
        self.model.close()


def _predict(plugin: str, values: dict[str, Any]) -> list[Any] | tuple[int, str]:
    """The results; or, as bad input is no fault of the worker's, an error's code and reason."""
    try:
        return list(distributed.get_worker().plugins[plugin].model.predict(values).values())
    except Error as error:
        return error.code, error.reason


def _leave(client: Any, plugin: str, is_ours: bool) -> None:
    with contextlib.suppress(Exception):  # The cluster may have gone first.
        client.sync(client.unregister_worker_plugin, plugin, callback_timeout=CONNECT_SECONDS)
    if is_ours:
        client.close()


class Deployment:
    """One version of a model on one cluster. It leaves the workers when this is dropped."""

    def __init__(self, cluster: Any, pickled: bytes) -> None:
        self._plugin = f"pytf-{uuid.uuid4().hex}"
        is_ours = isinstance(cluster, str)
        with _reporting(cluster):
            options = {"timeout": CONNECT_SECONDS, "set_as_default": False}
            self._client = distributed.Client(cluster, **options) if is_ours else cluster
            weakref.finalize(self, _leave, self._client, self._plugin, is_ours)
            self._client.wait_for_workers(1, timeout=CONNECT_SECONDS)
            self._client.register_plugin(_ModelOnWorker(pickled), name=self._plugin)
        self._cluster = cluster

    def run(self, chunks: Iterable[list[Feed]]) -> Iterator[list[Any]]:
        pending: collections.deque[Any] = collections.deque()
        with _reporting(self._cluster):
            window = _CHUNKS_A_THREAD * max(sum(self._client.nthreads().values()), 1)
            try:
                for chunk in chunks:
                    values = {feed.field.key: feed.value for feed in chunk}
                    # The scheduler keeps a task's arguments, so a lost worker loses no chunk.
                    pending.append(self._client.submit(_predict, self._plugin, values, pure=False))
                    if len(pending) >= window:
                        yield self._result(pending.popleft())
                while pending:
                    yield self._result(pending.popleft())
            finally:
                for future in pending:
                    future.cancel()

    def _result(self, future: Any) -> list[Any]:
        while True:
            try:
                outcome = future.result(timeout=0.5)
                break
            except TimeoutError:
                caller.checkpoint()
                self._client.wait_for_workers(1, timeout=6 * CONNECT_SECONDS)
        if isinstance(outcome, tuple):
            raise BY_CODE[outcome[0]](outcome[1])
        return outcome


@contextlib.contextmanager
def _reporting(cluster: Any) -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except Exception as problem:
        raise UnavailableError(
            f"the Dask cluster at '{cluster}' failed: {problem!r:.300}"
        ) from None
