"""Check that memory and open files level off, and the peak memory for a 1 GB array."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable

import numpy as np
import psutil
from harness import octave

import pytf

CALLS, LOADS, STEPS = 200_000, 500, 10
X, Y = "serving_default_x", "StatefulPartitionedCall"

OCTAVE_STEP = f"""
for k = 1:{CALLS // STEPS // 8}
  y = m.predict ([k 2 3]); y = m.predict ([k 2 3]); y = m.predict (struct ("x", rand (mod (k, 700), 3)));
  y = s.run ("{X}", [k 2 3], {{"{Y}", "{Y}"}}); y = upper_case.call ({{repmat("a", 1, mod (k, 99)), "b"}});
  y = TF_Tensor (k).value ();
  try, m.predict ([1 2]); end; try, s.run ({{}}, {{}}, "{Y}"); end
end
for k = 1:{LOADS // STEPS}, y = TFModel (pytf.sample_model ()).predict ([1 2 3]); end
"""


def python_step(model: pytf.TFModel, upper_case: pytf.TF_Op) -> None:
    for k in range(CALLS // STEPS // 8):
        model.predict([k, 2, 3])
        model.predict(np.float32([[k, 2, 3]]))
        model.predict({"x": np.ones((k % 700, 3))})
        model.session.run(X, [[k, 2, 3]], [Y, Y])
        upper_case(["a" * (k % 99), "b"])
        pytf.TF_Tensor(k).value()
        with contextlib.suppress(pytf.Error):
            model.predict([1, 2])
        with contextlib.suppress(pytf.Error):
            model.session.run([], [], Y)
    for _ in range(LOADS // STEPS):
        pytf.TFModel(pytf.sample_model()).predict([1, 2, 3])


def soak(step: Callable[[], object], processes: dict[str, psutil.Process]) -> bool:
    def usage() -> list[tuple[int, int]]:
        time.sleep(0.2)
        return [(process.memory_info().rss, process.num_fds()) for process in processes.values()]

    step()
    before = usage()
    for _ in range(STEPS):
        step()
    is_level = True
    for name, (memory, files), (new_memory, new_files) in zip(
        processes, before, usage(), strict=True
    ):
        growth = new_memory / memory - 1
        print(
            f"{name}: memory {growth:+.1%} (limit 5%), open files {new_files - files:+d} (limit 0)"
        )
        is_level &= growth < 0.05 and new_files <= files
    return is_level


def peak(name: str, work: Callable[[], object], processes: list[psutil.Process]) -> bool:
    """`work` makes a 1 GB result from a 1 GB input that exists already, and drops it."""

    def used() -> int:
        private = (p.memory_info().rss - p.memory_info().shared for p in processes)
        return sum(private) + psutil.virtual_memory().shared

    before = highest = used()
    worker = threading.Thread(target=work)
    worker.start()
    while worker.is_alive():
        highest = max(highest, used())
        worker.join(0.005)
    time.sleep(0.5)
    beyond, kept = (highest - before - 1e9) / 2e9, (used() - before) / 1e6
    # With oneDNN, TensorFlow keeps freed memory in a pool. The next call must use that again.
    work()
    time.sleep(0.5)
    grown = (used() - before) / 1e6 - kept
    print(
        f"{name}, 1 GB in and out: peak {beyond:.2f} times both (limit 3), {kept:.0f} MB kept, "
        f"{grown:+.0f} MB after another call (limit 200)"
    )
    return beyond <= 3 and grown < 200


def main() -> bool:
    model, upper_case = pytf.TFModel(pytf.sample_model()), pytf.TF_Op("StringUpper")
    python, shell = psutil.Process(), octave()
    shell.load("m", pytf.sample_model())
    shell.evaluate('s = m.Session; upper_case = TF_Op ("StringUpper");')
    ids = {"Octave": "getpid ()", "Octave's core": "pytf.doctor ().Pid"}
    both = {name: psutil.Process(int(shell.evaluate("", code))) for name, code in ids.items()}
    results = [
        soak(lambda: python_step(model, upper_case), {"Python": python}),
        soak(lambda: shell.evaluate(OCTAVE_STEP), both),
    ]
    x = np.ones((83_333_333, 3), "float32")
    shell.evaluate('clear y; x = rand (83333333, 3, "single");')
    results.append(peak("Python", lambda: model.predict(x).shape, [python]))
    results.append(
        peak("Octave", lambda: shell.evaluate("y = m.predict (x); clear y"), [*both.values()])
    )
    return all(results)


if __name__ == "__main__":
    sys.exit(not main())
