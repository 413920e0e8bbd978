"""Find the parameters of a measured curve with SciPy, and a network as the forward model."""

import os
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares, minimize

import pytf

folder = Path(os.environ.get("PYTF_EXAMPLES", Path(__file__).parents[1] / "build"))
model = pytf.TFModel(folder / "oscillator", precision="double")

# These are the parameters 0.7, 0.4, 0.6 and 0.3.
t, noise = np.linspace(0, 1, 40), np.random.default_rng(1).normal(0, 0.02, 40)
measured = 1.2 * np.exp(-1.2 * t) * np.cos(8.4 * t) + 0.3 + noise
start = np.full(4, 0.5)

found = minimize(lambda p: np.sum((model(p) - measured) ** 2), start)
print("finite differences:", found.x.round(2))
found = least_squares(lambda p: model(p)[0] - measured, start, lambda p: model.jacobian(p)[0])
print("exact Jacobians:   ", found.x.round(2))
