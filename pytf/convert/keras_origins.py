"""The Keras model behind a converted one. Training needs it, and so does writing a Keras file."""

import importlib
import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from pytf.base.errors import Error, FailedPreconditionError
from pytf.base.scratch import Scratch
from pytf.convert import custom_code, keras_upgrade, runner
from pytf.convert.cache import SOURCE, Entry

# In a cache entry: the repaired config, and the settings with which the converter loaded it
LOADING = "loading.json"


class KerasOrigin(Protocol):
    """Runs the function `use_model` of a converter's script on the model."""

    def graph(self, script: str, purpose: str, **settings: Any) -> bytes:
        """The GraphDef that the script writes."""

    def write(self, folder: Path, **settings: Any) -> None:
        """Have the script "to_keras" write "model.keras" in the folder."""


class KerasFile:
    """`entry` has a copy of the file. `convert` makes it again, if the cache has dropped it."""

    def __init__(self, entry: Entry, convert: Callable[[], Entry]) -> None:
        self._entry, self._convert = entry, convert
        self._code = custom_code.recorded(entry.folder)

    def _loading(self) -> dict[str, Any]:
        try:
            is_there = self._entry.is_whole() or self._convert().folder == self._entry.folder
        except Error:
            is_there = False
        if not is_there:
            raise FailedPreconditionError(
                "its Keras file has changed or gone since it was opened, and the cache no longer "
                "has a copy; open the model again"
            )
        if custom_code.has_changed(self._code):
            raise FailedPreconditionError(
                "its Python code has changed since it was opened; open the model again"
            )
        return json.loads((self._entry.folder / LOADING).read_bytes())

    def _run(self, script: str, folder: Path, settings: dict[str, Any], **changed: Any) -> None:
        loading = self._loading()
        if changed.get("library") == "keras":
            keras_upgrade.for_keras_3(loading["config"])
        config, job = json.dumps(loading["config"]).encode(), [script, settings]
        # Loading writes in the copy.
        with Scratch() as work:
            shutil.copytree(self._entry.folder / SOURCE, work / SOURCE)
            settings = loading["settings"] | changed
            runner.run("from_keras", folder, config, root=str(work), job=job, **settings)

    def graph(self, script: str, purpose: str, **settings: Any) -> bytes:
        def fill(folder: Path) -> None:
            runner.announce(purpose)
            self._run(script, folder, settings)

        content = [self._entry.folder.name, json.dumps([self._code, settings])]
        return (Entry(script, content).get(fill) / "graph.pb").read_bytes()

    def write(self, folder: Path, **settings: Any) -> None:
        self._run("to_keras", folder, settings)
        if (weights := folder / "weights.h5").exists():
            # Keras 3 cannot read a .keras file of Keras 2, so it writes its own if it can.
            newer = {"library": "keras", "backend": "", "weights": str(weights)}
            try:
                self._run("to_keras", folder, {"captured": None}, **newer)
            except Error:
                runner.note(
                    "Keras 3 is not known to run this model alike, so the file is one for tf-keras"
                )


class KerasObject:
    """A model in the user's own process. The scripts leave it as it was."""

    def __init__(self, keras: Any, model: Any) -> None:
        self._keras, self._model = keras, model

    def _run(self, script: str, folder: Path, settings: dict[str, Any]) -> None:
        module = importlib.import_module(f"pytf.convert.scripts.{script}")
        module.use_model(self._keras, self._model, folder, **settings)

    def graph(self, script: str, purpose: str, **settings: Any) -> bytes:
        with Scratch() as folder:
            self._run(script, folder, settings)
            return (folder / "graph.pb").read_bytes()

    def write(self, folder: Path, **settings: Any) -> None:
        self._run("to_keras", folder, settings)
