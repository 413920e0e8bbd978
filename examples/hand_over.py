"""Hand a live session to existing Octave code, which tunes it; then go on using it in Python."""

from pathlib import Path

import numpy as np

import pytf

session = pytf.TF_Session.from_saved_model(pytf.sample_model())
blank = np.zeros((1, 3))
print("before:", session.run("serving_default_x", blank, "StatefulPartitionedCall"))

with pytf.octave() as octave:
    octave.feval(str(Path(__file__).with_name("calibrate.m")), session, blank, nout=0)

print("after: ", session.run("serving_default_x", blank, "StatefulPartitionedCall"))
