"""A TensorFlow session, as it was loaded."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pytf.binding.capi import Owned
from pytf.binding.tensors import Array
from pytf.model.engines.base import Variants
from pytf.session.native import SessionCore, run_options
from pytf.session.prepared_run import Plan

if TYPE_CHECKING:
    from pytf.model.engines.frozen_copy import Source


class SessionEngine:
    def __init__(
        self,
        core: SessionCore,
        plan: Plan,
        options: Owned | None = None,
        name: str = "tensorflow",
    ) -> None:
        self._core, self._plan, self._options, self.name = core, plan, options, name

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        return self._core.run(self._plan, arrays, self._options)


def threadings(core: SessionCore, plan: Plan, name: str) -> Variants:
    return {
        "ops in turn": lambda: SessionEngine(core, plan, run_options(in_caller=True), name),
        "ops side by side": lambda: SessionEngine(core, plan, run_options(), name),
    }


def variants(source: "Source") -> Variants:
    return threadings(source.subject.core, source.subject.plan, "tensorflow")
