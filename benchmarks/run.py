"""Print pytf's speed as ratios to stock TensorFlow's: `python benchmarks/run.py [GROUP...]`."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import array_sizes
import learning
import models
import numpy as np
import psutil
import tensorflow as tf
from harness import OCTAVE, Octave, Result, command, compare, in_python, octave, seconds, stock

import pytf

X, Y = "serving_default_x", "StatefulPartitionedCall"
SAMPLE = pytf.sample_model()
PYTF = [sys.executable, "-m", "pytf"]
OCTAVES = {"Octave": False, "hosted Octave": True}


def small_calls() -> Iterator[Result]:
    model, x = pytf.TFModel(SAMPLE), np.float32([[1, 2, 3]])
    session = model.session
    call = session.make_callable(feed=X, fetch=Y)
    cases = {
        "`run`, Python": (in_python(lambda: session.run(X, x, Y)), 0.12),
        "`predict`, Python": (in_python(lambda: model.predict(x)), None),
        "callable, Python": (in_python(lambda: call(x)), None),
    }
    for name, hosted in OCTAVES.items():
        octave(hosted).load("m", SAMPLE)
        octave(hosted).evaluate(
            f's = m.Session; x = single ([1 2 3]); c = s.makeCallable ("Feed", "{X}", "Fetch", "{Y}");'
        )
        cases[f"`run`, {name}"] = (octave(hosted).timer(f'y = s.run ("{X}", x, "{Y}");'), 0.6)
        cases[f"`predict`, {name}"] = (octave(hosted).timer("y = m.predict (x);"), 0.5)
        cases[f"callable, {name}"] = (octave(hosted).timer("y = c.call (x);"), None)
    yield from compare(stock(SAMPLE, x=x), cases, rounds=9)
    (piped := Octave(False, "pipes")).load("m", SAMPLE)
    for size, rows in ("A small call", 1), ("1 MB", 83_333):
        usual, other = (each.timer("y = m.predict (many);") for each in (octave(), piped))
        for each in (octave(), piped):
            each.evaluate(f"many = ones ({rows}, 3, 'single');")
        work = f"{size} through the link for Windows, against the usual link"
        yield from compare(usual, {work: (other, 1.5 if rows == 1 else None)}, rounds=9)
    octave().load("other", SAMPLE)
    octave().load("two", models.two_outputs())
    octave().evaluate("s = struct ('x', x);")
    in_turn = octave().timer("y = m.predict (x); y = other.predict (x);")
    cases = {
        "By key, Octave": (octave().timer("y = m.predict (s);"), 0.6),
        "Two models in turn, Octave": (lambda count: in_turn(count) / 2, 0.6),
    }
    yield from compare(stock(SAMPLE, x=x), cases, rounds=9)
    cases = {"Two outputs, Octave": (octave().timer("[y, z] = two.predict (x);"), 0.6)}
    yield from compare(stock(models.two_outputs(), x=x), cases, rounds=9)
    path, model = models.many_inputs(50), pytf.TFModel(models.many_inputs(50))
    octave().load("m", path)
    octave().evaluate("xs = repmat ({single([1 2 3])}, 1, 50);")
    cases = {
        "50 inputs, Python": (in_python(lambda: model.predict(*[x] * 50)), None),
        "50 inputs, Octave": (octave().timer("y = m.predict (xs{:});"), None),
    }
    yield from compare(stock(path, **{f"x{k}": x for k in range(50)}), cases)


def start_up() -> Iterator[Result]:
    theirs = f"import tensorflow as tf; m = tf.saved_model.load({SAMPLE!r}); m.signatures['serving_default'](x=tf.ones([1, 3]))"
    ours = "import pytf; pytf.TFModel(pytf.sample_model()).predict([1, 2, 3])"
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/x.npy", np.ones((1, 3)))
        cases = {
            "First result, Python": (command([sys.executable, "-c", ours]), 0.25),
            "First result, Octave": (
                command([*OCTAVE, "--eval", "TFModel (pytf.sample_model ()).predict (1:3)"]),
                0.25,
            ),
            "First result, `pytf run`": (command([*PYTF, "run", SAMPLE, f"{folder}/x.npy"]), None),
        }
        yield from compare(command([sys.executable, "-c", theirs]), cases, rounds=3)
    path = models.network("MobileNetV2")
    cli = command(
        [
            sys.executable,
            "-m",
            "tensorflow.python.tools.saved_model_cli",
            "show",
            "--all",
            "--dir",
            path,
        ]
    )
    yield from compare(
        cli,
        {"`pytf show`, against `saved_model_cli`": (command([*PYTF, "show", path]), 0.25)},
        rounds=1,
    )
    for name in ("MLP", "wide", "ResNet50"):
        path = models.network(name)
        cached = in_python(partial(pytf.TFModel, path.with_suffix(".keras")))
        yield from compare(
            in_python(partial(pytf.TFModel, path)),
            {f"Cached .keras load of {name}, against its SavedModel's": (cached, 1.5)},
        )


def networks() -> Iterator[Result]:
    targets = {
        ("MLP", 1): None,
        ("MLP", 4096): None,
        ("LSTM", 1): 0.4,
        ("GRU", 1): 0.4,
        ("transformer", 1): 0.5,
    }
    targets |= {("MobileNetV2", 1): 0.4, ("MobileNetV2", 12): 0.4, ("ResNet50", 1): 0.5}
    for (name, batch), target in targets.items():
        path = models.network(name)
        shape = [batch, *pytf.TFModel(path).inputs[0].shape[1:]]
        for variable in ("m", "fast"):
            octave().load(variable, path)
        octave().evaluate(f"x = rand ({shape}, 'single'); fast.optimize (x);")
        engine = next(
            e
            for e in ("tensorflow", "frozen", "xla", "onnx", "litert")
            if octave().evaluate("", f"strcmp (fast.Engine, '{e}')")
        )
        cases = {
            f"{name}, batch {batch}": (octave().timer("y = m.predict (x);"), 1.1),
            f"{name}, batch {batch}, optimized ({engine})": (
                octave().timer("y = fast.predict (x);"),
                target,
            ),
        }
        if name in ("MobileNetV2", "ResNet50"):
            octave().load("rough", path)
            octave().evaluate(f"rough.optimize (rand ({[8, *shape[1:]]}), 'Precision', 'int8');")
            timer = octave().timer("y = rough.predict (x);")
            cases[f"{name}, batch {batch}, int8"] = timer, 0.3 if name == "ResNet50" else None
        yield from compare(
            stock(path, x=np.random.default_rng(0).random(shape, "float32")), cases, rounds=9
        )


def _time_and_memory(words: list[Any]) -> tuple[float, int]:
    # A child's peak counts from its parent's size, so a small process stands between.
    code = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, check=True)
    return time.perf_counter() - started, 1024 * int(done.stdout)


def tables() -> Iterator[Result]:
    """The baseline reads and writes with pandas."""
    theirs = f"""import sys, pandas, tensorflow as tf
x = tf.constant(pandas.read_csv(sys.argv[1]).to_numpy('float32'))
y = tf.saved_model.load({SAMPLE!r}).signatures['serving_default'](x=x)['y']
pandas.DataFrame(y.numpy()).to_csv(sys.argv[2], index=False, header=False)"""
    with tempfile.TemporaryDirectory() as folder:
        given, written = f"{folder}/x.csv", f"{folder}/y.csv"
        np.savetxt(
            given,
            np.random.default_rng(0).random((10**6, 3)),
            "%.8f",
            ",",
            header="a,b,c",
            comments="",
        )
        ours = _time_and_memory([*PYTF, "run", SAMPLE, given, "-o", written])
        baseline = _time_and_memory([sys.executable, "-c", theirs, given, written])
    yield Result("`pytf run` on a million rows of CSV", ours[0], baseline[0], 0.5)
    yield Result("Its peak memory", ours[1], baseline[1], 0.5, "B")


def graphs() -> Iterator[Result]:
    a, op = np.ones((3, 3), "float32"), pytf.TF_Op("MatMul")
    octave().evaluate('op = TF_Op ("MatMul"); x = ones (3, "single");')
    cases = {
        "Eager op against `tf.raw_ops`, Python": (in_python(lambda: op(a, a)), 1),
        "Eager op against `tf.raw_ops`, Octave": (octave().timer("y = op.call (x, x);"), None),
    }
    yield from compare(in_python(lambda: tf.raw_ops.MatMul(a=a, b=a).numpy()), cases, rounds=9)

    def ours(count: int) -> None:
        graph = pytf.TF_Graph()
        x = last = graph.op("Placeholder", dtype="float32")
        for _ in range(count):
            last = graph.op("AddV2", [last, x])

    def theirs() -> None:
        with tf.Graph().as_default():
            x = last = tf.raw_ops.Placeholder(dtype="float32")
            for _ in range(5000):
                last = tf.raw_ops.AddV2(x=last, y=x)

    building = 'g = TF_Graph (); x = y = g.op ("Placeholder", {}, "dtype", "single"); for j = 1:5000, y = g.op ("AddV2", {y, x}); end;'
    stock_time, small, large, shim = seconds(
        in_python(theirs),
        in_python(lambda: ours(5000)),
        in_python(lambda: ours(50_000)),
        octave().timer(building),
        rounds=3,
    )
    yield Result("Building 5,000 ops against `tf.Graph`, Python", small, stock_time, 0.5)
    yield Result("Building 5,000 ops against `tf.Graph`, Octave", shim, stock_time, 1.5)
    yield Result("Building 50,000 ops against 5,000, Python", large, small, 12)


def _memory_of(code: str, count: int) -> int:
    """The proportional set size of so many processes, once each has run the code."""
    words = [
        sys.executable,
        "-c",
        f"import pytf, numpy; {code}.predict(numpy.ones((224, 224, 3))); print(flush=True); input()",
    ]
    processes = [
        subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(count)
    ]
    for process in processes:
        process.stdout.readline()
    total = sum(psutil.Process(process.pid).memory_full_info().pss for process in processes)
    for process in processes:
        process.communicate(b"\n")
    return total


def sharing() -> Iterator[Result]:
    path, x = models.network("wide"), np.ones((1, 2048), "float32")
    alone, merging = pytf.TFModel(path), pytf.TFModel(path, max_batch_size=16, batch_timeout=0.002)
    with ThreadPoolExecutor(16) as pool:
        plain, batched = (
            in_python(lambda m=m: list(pool.map(m.predict, [x] * 160))) for m in (alone, merging)
        )
        yield from compare(
            plain, {"160 rows from 16 threads, with batching against without": (batched, 0.5)}
        )
    load = f"pytf.TFModel({str(models.network('ResNet50'))!r})"
    code = f"import pytf; print(pytf.share({load}), flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as owner:
        shared = _memory_of(f"(m := pytf.attach({owner.stdout.readline().strip()!r}))", 4)
        shared += psutil.Process(owner.pid).memory_full_info().pss
        owner.communicate("\n")
    yield Result(
        "Four clients and their owner, against four loads of ResNet50",
        shared,
        _memory_of(f"(m := {load})", 4),
        0.5,
        "B",
    )


GROUPS: list[Callable[[], Iterator[Result]]] = [
    small_calls,
    start_up,
    array_sizes.arrays,
    array_sizes.large_arrays,
    networks,
    learning.derivatives,
    learning.training,
    learning.first_use,
    tables,
    graphs,
    sharing,
]

if __name__ == "__main__":
    for group in GROUPS:
        if group.__name__ in sys.argv or len(sys.argv) == 1:
            print(f"\n### {group.__name__.replace('_', ' ').capitalize()}\n")
            print("| Work | pytf | Baseline | Ratio | Target |\n|---|--:|--:|--:|---|")
            for result in group():
                print(result.row(), flush=True)
