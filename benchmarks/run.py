"""Print pytf's speed as ratios to stock TensorFlow's: `python benchmarks/run.py [GROUP...]`."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import models
import numpy as np
import psutil
import tensorflow as tf
from harness import OCTAVE, Result, Timer, command, in_python, octave, seconds

import pytf

X, Y = "serving_default_x", "StatefulPartitionedCall"
SAMPLE = pytf.sample_model()
PYTF = [sys.executable, "-m", "pytf"]
OCTAVES = {"Octave": False, "hosted Octave": True}
OCTAVE_CLASS = {"float32": "single", "float16": "single", "float64": "double", "bool": "logical"}


def stock(path: Path | str, **inputs: Any) -> Timer:
    """The baseline: a signature call, with NumPy in and out."""
    loaded = tf.saved_model.load(str(path))

    def call() -> None:
        tensors = {key: tf.constant(value) for key, value in inputs.items()}
        for output in loaded.signatures["serving_default"](**tensors).values():
            output.numpy()

    return in_python(call)


def compare(
    baseline: Timer, cases: dict[str, tuple[Timer, float | None]], rounds: int = 5
) -> Iterator[Result]:
    base, *ours = seconds(baseline, *(timer for timer, _ in cases.values()), rounds=rounds)
    for (work, (_, target)), time in zip(cases.items(), ours, strict=True):
        yield Result(work, time, base, target)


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
        cases[f"`predict`, {name}"] = (octave(hosted).timer("y = m.predict (x);"), 0.6)
        cases[f"callable, {name}"] = (octave(hosted).timer("y = c.call (x);"), None)
    yield from compare(stock(SAMPLE, x=x), cases, rounds=9)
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
                command([*OCTAVE, "--eval", "TFModel (__tf_test_model__ ()).predict (1:3)"]),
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


def _array_times(dtype: str, shape: tuple[int, ...], hosted: bool = False) -> list[float]:
    """From Octave, from Python, in stock TensorFlow, and through Octave's `save` and `load`."""
    path, x = (
        models.elementwise(dtype, len(shape)),
        (100 * np.random.default_rng(0).random(shape, "float32")).astype(dtype),
    )
    model, shell = pytf.TFModel(path), octave(hosted)
    shell.load("m", path)
    values = f"100 * rand ({list(shape) if len(shape) > 1 else [1, *shape]}, 'single')"
    shell.evaluate(
        f"x = {values} * (1 + 1i);"
        if "complex" in dtype
        else f"x = {OCTAVE_CLASS.get(dtype, dtype)} ({values});"
    )
    with tempfile.TemporaryDirectory(dir=os.environ.get("PYTF_RAM_FOLDER", "/dev/shm")) as ram:
        times = seconds(
            shell.timer("y = m.predict (x);"),
            in_python(lambda: model.predict(x)),
            stock(path, x=x),
            shell.timer(f"save ('-binary', '{ram}/x', 'x'); y = load ('{ram}/x');"),
            rounds=3 if x.nbytes > 5e7 else 5,
        )
    shell.evaluate("clear x y")
    return times


def arrays() -> Iterator[Result]:
    """Octave's baseline includes its own `save -binary` and `load` of the array, in RAM."""
    image = (32, 224, 224, 3)
    shapes = [
        (50, 50),
        (158, 158),
        (500, 500),
        (2_500_000,),
        (833_333, 3),
        (135, 136, 137),
        image,
        (19, 20, 21, 17, 18),
    ]
    others = ["float64", "float16", "complex64", "int64", "int16", "uint8", "bool"]
    for dtype, shape in [
        *(("float32", shape) for shape in shapes),
        *((dtype, (16, 224, 224, 3)) for dtype in others),
    ]:
        size = np.prod(shape) * np.dtype(dtype).itemsize
        work = f"{'x'.join(map(str, shape))} {dtype} ({size / 1e6:.2g} MB)"
        ours, python, theirs, files = _array_times(dtype, shape)
        yield Result(f"{work}, Octave", ours, theirs + files, 1.5 if size >= 1e6 else None)
        if shape == image:
            yield Result(f"{work}, Python", python, theirs)
            ours, _, theirs, files = _array_times(dtype, shape, hosted=True)
            yield Result(f"{work}, hosted Octave", ours, theirs + files, 1.5)
    path, words = (
        models.elementwise("string", 1),
        np.array([b"word %d" % k for k in range(100_000)], object),
    )
    model = pytf.TFModel(path)
    octave().load("m", path)
    octave().evaluate('x = ostrsplit (sprintf ("word %d,", 1:1e5)(1:end-1), ",");')
    cases = {
        "100,000 strings, Python": (in_python(lambda: model.predict(words)), None),
        "100,000 strings, Octave (no `save` in the baseline)": (
            octave().timer("y = m.predict (x);"),
            None,
        ),
    }
    yield from compare(stock(path, x=words), cases)


def large_arrays() -> Iterator[Result]:
    tenth, whole = (_array_times("float32", (rows, 5000)) for rows in (5000, 50_000))
    yield Result("100 MB, Octave", tenth[0], tenth[2] + tenth[3], 1.5)
    yield Result("1 GB, Octave", whole[0], whole[2] + whole[3], 1.5)
    yield Result("1 GB, Python", whole[1], whole[2])
    yield Result("1 GB against 100 MB, Octave", whole[0], tenth[0], 12)
    yield Result("1 GB against 100 MB, Python", whole[1], tenth[1], 12)


def networks() -> Iterator[Result]:
    targets = {
        ("MLP", 1): None,
        ("MLP", 4096): None,
        ("LSTM", 1): 0.4,
        ("GRU", 1): 0.4,
        ("transformer", 1): 0.5,
    }
    targets |= {("MobileNetV2", 1): 0.4, ("MobileNetV2", 8): 0.4, ("ResNet50", 1): 0.5}
    for (name, batch), target in targets.items():
        path = models.network(name)
        shape = [batch, *pytf.TFModel(path).inputs[0].shape[1:]]
        for variable in ("m", "fast"):
            octave().load(variable, path)
        octave().evaluate(f"x = rand ({shape}, 'single'); fast.optimize (x);")
        engine = next(
            e
            for e in ("tensorflow", "frozen", "xla", "onnx")
            if octave().evaluate("", f"strcmp (fast.Engine, '{e}')")
        )
        cases = {
            f"{name}, batch {batch}": (octave().timer("y = m.predict (x);"), 1.1),
            f"{name}, batch {batch}, optimized ({engine})": (
                octave().timer("y = fast.predict (x);"),
                target,
            ),
        }
        yield from compare(
            stock(path, x=np.random.default_rng(0).random(shape, "float32")), cases, rounds=9
        )


def gradients() -> Iterator[Result]:
    path, x = models.network("MLP"), np.ones((1, 16), "float32")
    loaded, model = tf.saved_model.load(str(path)), pytf.TFModel(path)

    def taped() -> None:
        with tf.GradientTape() as tape:
            tape.watch(tensor := tf.constant(x))
            (y,) = loaded.signatures["serving_default"](x=tensor).values()
        tape.gradient(y, tensor).numpy()

    octave().load("m", path)
    octave().evaluate("x = ones (1, 16);")
    cases = {
        "MLP gradient against `GradientTape`, Octave": (
            octave().timer("[g, y] = m.gradient (x);"),
            0.5,
        ),
        "MLP gradient against `GradientTape`, Python": (in_python(lambda: model.gradient(x)), None),
    }
    yield from compare(in_python(taped), cases)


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
    yield Result("Building 5,000 ops against `tf.Graph`, Octave", shim, stock_time)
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
    arrays,
    large_arrays,
    networks,
    gradients,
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
