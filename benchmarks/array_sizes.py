"""Arrays of each size and type, on their way to TensorFlow and back."""

import os
import tempfile
from collections.abc import Iterator
from typing import Any

import models
import numpy as np
from harness import Result, in_python, octave, seconds, stock

import pytf

OCTAVE_CLASS = {"float32": "single", "float16": "single", "float64": "double", "bool": "logical"}


def _ram_folder() -> Any:
    return tempfile.TemporaryDirectory(dir=os.environ.get("PYTF_RAM_FOLDER", "/dev/shm"))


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
    with _ram_folder() as ram:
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
        np.array([b"word %d" % k for k in range(60_000)], object),
    )
    model = pytf.TFModel(path)
    octave().load("m", path)
    octave().evaluate('x = ostrsplit (sprintf ("word %d,", 1:6e4)(1:end-1), ",");')
    with _ram_folder() as ram:
        ours, python, theirs, files = seconds(
            octave().timer("y = m.predict (x);"),
            in_python(lambda: model.predict(words)),
            stock(path, x=words),
            octave().timer(f"save ('-binary', '{ram}/x', 'x'); y = load ('{ram}/x');"),
        )
    yield Result("60,000 strings, Octave", ours, theirs + files, 1.5)
    yield Result("60,000 strings, Python", python, theirs)


def large_arrays() -> Iterator[Result]:
    tenth, whole = (_array_times("float32", (rows, 5000)) for rows in (5000, 50_000))
    yield Result("100 MB, Octave", tenth[0], tenth[2] + tenth[3], 1.5)
    yield Result("1 GB, Octave", whole[0], whole[2] + whole[3], 1.5)
    yield Result("1 GB, Python", whole[1], whole[2])
    yield Result("1 GB against 100 MB, Octave", whole[0], tenth[0], 12)
    yield Result("1 GB against 100 MB, Python", whole[1], tenth[1], 12)
