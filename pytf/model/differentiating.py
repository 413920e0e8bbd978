"""A user's calls for derivatives and activations, on all rows at once or in chunks."""

from collections.abc import Callable, Sequence
from typing import Any

from pytf.base.checks import as_list, is_empty
from pytf.base.results import Gradient
from pytf.binding.tensors import Array
from pytf.formats.signature import Field
from pytf.model import feeding
from pytf.model.backend import Backend
from pytf.model.batches.chunks import Chunker
from pytf.model.calculus.derivatives import Derivative
from pytf.model.calculus.per_sample import PerSample
from pytf.model.feeding import Feed
from pytf.model.rows import Rows


class Calculus:
    """With a list of names for `input`, each method gives a list."""

    def __init__(self, backend: Backend, chunker: Chunker) -> None:
        self._backend, self._chunker = backend, chunker
        self._derivatives: dict[tuple[int, str, str], Derivative] = {}
        self._per_sample: dict[Derivative, PerSample] = {}

    def _derivative(self, feeds: list[Feed], input: Any, output: Any) -> Derivative:
        names = as_list(input) or [None]
        if (key := (len(feeds), repr(names), repr(output))) not in self._derivatives:
            fields = [feed.field for feed in feeds]
            self._derivatives[key] = self._backend.derivative(fields, names, output)
        return self._derivatives[key]

    def _rows(self, feeds: list[Feed], size: Any, fields: list[Field], run: Any) -> Rows:
        return self._chunker.split(feeds, size, fields, lambda each: run(feeding.to_arrays(each)))

    def gradient(
        self, given: Sequence[Any], input: Any, output: Any, weights: Any, format: Any, size: Any
    ) -> Gradient:
        feeds = self._backend.inputs.feeds(given, format)
        derivative = self._derivative(feeds, input, output)
        if is_empty(size):
            *slopes, y = derivative.gradient(feeding.to_arrays(feeds), weights)
        else:
            *slopes, y = self._gradient_in_chunks(derivative, feeds, weights, size)
        as_given = feeds if format is None else self._backend.inputs.feeds(given)
        for position, source in enumerate(derivative.sources):
            if source.kind == "input":
                slopes[position] = feeding.shaped_like(
                    slopes[position], source.name, as_given, format
                )
        return Gradient(_as_asked(slopes, input), y)

    def _gradient_in_chunks(
        self, derivative: Derivative, feeds: list[Feed], weights: Any, size: Any
    ) -> list[Array]:
        rows = self._rows(feeds, size, [derivative.result.field()], derivative.output)
        if weights is not None:
            (first,) = derivative.output(feeding.to_arrays(rows.take(slice(rows.size))))
            weights = derivative.fitted(weights, (rows.total, *first.shape[1:]))
        # What all the rows share gets the sum of their gradients.
        fields = [
            None if end.kind == "variable" or end.name in rows.shared_keys else end.field()
            for end in derivative.sources
        ]
        answers = (
            derivative.gradient(
                feeding.to_arrays(rows.take(part)), None if weights is None else weights[part]
            )
            for part in rows.parts()
        )
        return rows.gathered([*fields, derivative.result.field()], answers)

    def per_sample(
        self,
        compute: Callable[[PerSample, list[Array]], list[Array]],
        feeds: list[Feed],
        input: Any,
        output: Any,
        size: Any,
    ) -> tuple[Any, Array]:
        """The Jacobians or Hessians, and the output."""
        derivative = self._derivative(feeds, input, output)
        if (per_sample := self._per_sample.get(derivative)) is None:
            per_sample = self._per_sample[derivative] = PerSample(derivative)
        if is_empty(size):
            *found, y = compute(per_sample, feeding.to_arrays(feeds))
        else:
            rows = self._rows(feeds, size, [derivative.result.field()], derivative.output)
            answers = (compute(per_sample, feeding.to_arrays(chunk)) for chunk in rows.chunks())
            ends = (*derivative.sources, derivative.result)
            *found, y = rows.gathered([end.field() for end in ends], answers)
        return _as_asked(found, input), y

    def activations(self, feeds: list[Feed], names: tuple[str, ...], size: Any) -> list[Array]:
        layers = self._backend.layers()
        if is_empty(size):
            return layers.reader(names)(feeding.to_arrays(feeds))
        fields, read = [layers.field(name) for name in names], layers.reader(names)
        rows = self._rows(feeds, size, fields, read)
        return rows.gathered(fields, (read(feeding.to_arrays(chunk)) for chunk in rows.chunks()))


def _as_asked(results: list[Array], input: Any) -> Any:
    return results if isinstance(input, list | tuple) and input else results[0]
