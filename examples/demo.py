"""One trained classifier, in one session, run from Python and from Octave."""

import os
from pathlib import Path

import scipy.io

import pytf

folder = Path(os.environ.get("PYTF_EXAMPLES", Path(__file__).parents[1] / "build")) / "digits"
test = scipy.io.loadmat(folder / "test.mat")
model = pytf.TFModel(folder / "model")
print(model)

guesses = model.predict(test["images"]).argmax(axis=1)
print(f"Python: {(guesses == test['labels'].ravel()).mean():.1%} of {len(guesses)} digits right")

with pytf.octave() as octave:
    octave.push(["model", "images", "labels"], [model, test["images"], test["labels"]])
    octave.eval("[~, best] = max (model.predict (images), [], 2);")
    accuracy = octave.eval("mean (best - 1 == labels);", nout=1)
    print(f"Octave: {accuracy:.1%} of {len(guesses)} digits right")
    print(f"One session in both: {octave.eval('model.Session;', nout=1) is model.session}")
