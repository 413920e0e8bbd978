"""Make the files that the tutorial and the recipes open: `python doc/make_files.py`.

Run it with the lowest Keras that pytf allows, so that every later one can read them.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import keras
import numpy as np
import scipy.io

EXAMPLES = Path(__file__).parents[1] / "examples"
FILES = Path(__file__).parent / "pages" / "files"


def from_the_examples(folder: Path) -> None:
    for script in ("train_digits.py", "train_surrogates.py"):
        subprocess.run([sys.executable, EXAMPLES / script, folder], check=True)
    for name, source in ("digits", "model"), ("oscillator",) * 2, ("pendulum",) * 2:
        model = keras.models.load_model(folder / f"{source}.keras", compile=False)
        model.save(FILES / f"{name}.keras")
    test = scipy.io.loadmat(folder / "test.mat")
    data = {name: test[name] for name in ("images", "labels")}
    data["scores"] = keras.models.load_model(FILES / "digits.keras").predict(test["images"])
    scipy.io.savemat(FILES / "digits.mat", data, do_compression=True)
    keras.utils.save_img(FILES / "digit.png", test["images"][0, ..., None] * 255 / 16, scale=False)


def smoother() -> keras.Model:
    """Each output is the mean of the input and of the last output."""
    layer = keras.layers.SimpleRNN(1, None, False, return_sequences=True, stateful=True)
    model = keras.Sequential([keras.Input(batch_shape=[1, None, 1], name="series"), layer])
    layer.set_weights([np.full((1, 1), 0.5)] * 2)
    return model


def weather() -> keras.Model:
    """How often a text has other words, "rain" and "sun"."""
    counts = keras.layers.TextVectorization(output_mode="count", vocabulary=["rain", "sun"])
    return keras.Sequential([keras.Input([], dtype="string", name="text"), counts])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        from_the_examples(Path(temporary))
    for make in (smoother, weather):
        make().save(FILES / f"{make.__name__}.keras")
