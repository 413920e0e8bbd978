"""Train the demo's classifier: `python train_digits.py FOLDER`.

The data are the 8x8 handwritten digits of E. Alpaydin and C. Kaynak (UCI Machine Learning
Repository, CC BY 4.0), as scikit-learn ships them.
"""

import sys
from pathlib import Path

import scipy.io
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from pytf.binding.library import silenced


def main(folder: Path) -> None:
    print("Training a small convolutional network on handwritten digits...")
    digits = load_digits()
    train_x, test_x, train_y, test_y = train_test_split(
        digits.images, digits.target, random_state=0
    )
    with silenced():
        import keras

        keras.utils.set_random_seed(0)
        model = keras.Sequential(
            [
                keras.Input([8, 8, 1], name="image"),
                keras.layers.Rescaling(1 / 16),
                keras.layers.Conv2D(16, 3, activation="relu", name="strokes"),
                keras.layers.Flatten(),
                keras.layers.Dense(10, name="scores"),
            ]
        )
        model.compile(keras.optimizers.Adam(0.01), keras.losses.SparseCategoricalCrossentropy(True))
        model.fit(train_x, train_y, epochs=12, verbose=0)
        folder.mkdir(parents=True, exist_ok=True)
        scipy.io.savemat(folder / "test.mat", {"images": test_x, "labels": test_y[:, None] * 1.0})
        model.save(folder / "model.keras")
        model.export(folder / "model", verbose=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
