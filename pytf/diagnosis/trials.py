"""For `pytf.doctor`: trying TensorFlow, a converter and each extra on tiny models."""

import contextlib
import tempfile
from pathlib import Path

import numpy as np

from pytf.base import caller, installation, requirements
from pytf.base.errors import Error, InternalError
from pytf.convert import records, runner
from pytf.model.engines.onnx import runtime
from pytf.model.model import TFModel

_PURPOSES = {"keras": "opening a Keras file", "gradient": "deriving a gradient"}


def _check(part: str, folder: Path) -> None:
    """Run what the converter left for this part."""
    x = np.full((1, 1), 3, np.float32)
    if (folder / "error").exists():
        raise InternalError((folder / "error").read_text("utf-8"))
    match part:
        case "keras" | "keras2":
            y = TFModel(folder / "model").predict(x)
        case "gradient":
            file = folder / "graph.pb"
            y = TFModel(
                file, input_names=records.WEIGHTS, output_names=f"{records.SLOPE}0"
            ).predict(x)
        case "litert":
            y = TFModel(folder / "model.tflite").predict(x)
        case "onnx":
            (y,) = runtime().InferenceSession(folder / "model.onnx").run(None, {"x:0": x})
        case _:
            return
    if y != 2 * x:
        raise InternalError(f"it gave {np.asarray(y).item()} in place of 6")


def _failure(purpose: str, problem: Exception, fix: str) -> str:
    caller.checkpoint()
    cause = problem.reason if isinstance(problem, Error) else str(problem)
    return f"{purpose} fails ({' '.join(cause.split())[:300]}); try: {fix}"


def _repair(part: str) -> str:
    if part in installation.EXTRAS:
        return requirements.reinstall_command(*installation.EXTRAS[part].values())
    return requirements.reinstall_command(installation.tensorflow()[0], "keras", "h5py", "numpy")


def try_all(extras: list[str]) -> tuple[list[str], list[str]]:
    """The names of the devices, and the problems found, each with its fix."""
    try:
        model = TFModel(installation.sample_model())
        model.predict([1, 2, 3])
        devices = [device.name for device in model.session.devices()]
    except Error as error:
        return [], [_failure("running a model", error, _repair(""))]
    parts, problems = [*_PURPOSES, *extras], []
    with tempfile.TemporaryDirectory(prefix="pytf-") as scratch:
        try:
            runner.run("trial", Path(scratch), parts=parts)
        except Error as error:
            with contextlib.suppress(OSError):
                error = type(error)(
                    runner.log_file().read_text("utf-8").strip().rpartition("\n")[2]
                )
            purpose = "the converter, which Keras files and gradients need,"
            return devices, [_failure(purpose, error, _repair(""))]
        for part in parts:
            try:
                _check(part, Path(scratch, part))
            except Exception as problem:  # A damaged package can raise anything.
                purpose = _PURPOSES.get(part, f"the extra '{part}'")
                problems.append(_failure(purpose, problem, _repair(part)))
    return devices, problems
