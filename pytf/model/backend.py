"""What `TFModel` needs from whatever runs a model: TensorFlow, or LiteRT."""

from pathlib import Path
from typing import Any, Protocol

from pytf.binding.tensors import Array
from pytf.formats.signature import Field, Signature
from pytf.graph.effects import Effects
from pytf.model.calculus.derivatives import Derivative
from pytf.model.calculus.layers import Layers
from pytf.model.engines.base import Engine
from pytf.model.feeding import Inputs
from pytf.model.training.trainer import Trainer
from pytf.session.native import NativeSession


class Backend(Protocol):
    """One signature of an opened model. What a backend cannot do, it refuses with the reason."""

    signature: Signature
    signature_names: list[str]
    tags: list[str]
    inputs: Inputs
    # The engine in use, and the one that the model came with, which is right by definition
    engine: Engine
    reference: Engine

    def count_inputs(self, arguments: list[Any]) -> int:
        """How many of these arguments the inputs take up."""
        return self.inputs.count_in(arguments)

    def effects(self) -> Effects:
        """What a run does besides computing."""

    def may_use_16_bits(self) -> bool:
        """Whether checks of its results must allow for the rounding of 16-bit floats."""

    def revision(self) -> int:
        """A number that changes whenever the weights do, from the first call on."""

    def optimize(self, arrays: list[Array], in_8_bits: bool) -> str:
        """Choose the engine that is fastest on this sample, and return a report."""

    def session(self) -> NativeSession: ...

    def derivative(self, given: list[Field], inputs: list[Any], output: Any) -> Derivative:
        """For the user's names. `given` are the inputs of this call."""

    def layers(self) -> Layers: ...

    def trainer(self) -> Trainer: ...

    def noisy_engine(self) -> Engine:
        """The model with dropout and noise on."""

    def reset_state(self) -> None: ...

    def save(self, destination: Path, overwrite: bool) -> None: ...

    def write_copy(self, folder: Path) -> tuple[Path, dict[str, Any]]:
        """Fill an empty folder. Returns the model's path there, and the options to open it with."""
