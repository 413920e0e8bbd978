"""Train the networks that the examples use: `python train_surrogates.py FOLDER`."""

import sys
from pathlib import Path

import keras
import numpy as np
from numpy.typing import NDArray


def train(x: NDArray[np.float64], y: NDArray[np.float64], path: Path) -> None:
    hidden = [keras.layers.Dense(64, "tanh") for _ in range(2)]
    model = keras.Sequential([keras.Input(x.shape[1:]), *hidden, keras.layers.Dense(y.shape[1])])
    rate = keras.optimizers.schedules.CosineDecay(0.01, 3200)
    model.compile(keras.optimizers.Adam(rate), "mse", steps_per_execution=32)
    model.fit(x, y, batch_size=128, epochs=100, verbose=0)
    model.export(path, verbose=False)
    model.save(path.with_suffix(".keras"))


def main(folder: Path) -> None:
    keras.utils.set_random_seed(0)
    random = np.random.default_rng(0)

    # A damped oscillation at 40 times, from its amplitude, decay, frequency and offset
    parameters = random.uniform(0, 1, (4096, 4))
    amplitude, decay, frequency, offset = parameters.T[:, :, None]
    t = np.linspace(0, 1, 40)
    curves = (0.5 + amplitude) * np.exp(-3 * decay * t) * np.cos((6 + 4 * frequency) * t) + offset
    train(parameters, curves, folder / "oscillator")

    keras.config.set_dtype_policy("float64")
    keras.config.set_floatx("float64")
    # A damped pendulum: angle and speed, to their rates of change
    states = random.uniform(-3, 3, (4096, 2))
    angle, speed = states.T
    train(states, np.column_stack([speed, -np.sin(angle) - 0.2 * speed]), folder / "pendulum")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
