"""Copying an array into another memory order, as between Octave's and TensorFlow's.

A plain copy of that kind misses the cache at nearly every element. Here each tile is first read
in its own order into a buffer that fits the cache, and then written in the destination's.
"""

import functools
import itertools
import math
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytf.base.system import processes

_TILE_BYTES = 1 << 18
# Steps of a power of two all meet the same few places in the cache, so such a tile must be small.
_SMALL_TILE_BYTES, _CLASHING_STRIDE = 1 << 15, 1024
_THREADED_BYTES = 1 << 21
_MOST_THREADS = 4
# NumPy's inner loop is too short to pay below this length, so such an axis is looped over here.
_SHORT_AXIS = 8

Tile = tuple[slice, ...]


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_MOST_THREADS - 1, "pytf-copy")


processes.after_fork(_pool.cache_clear)


@functools.lru_cache(maxsize=16)
def _tiles(shape: tuple[int, ...], source_order: tuple[int, ...], elements: int) -> list[Tile]:
    """Tiles that make long runs in both orders. `source_order` has the fastest axis first."""
    extents = [1] * len(shape)
    orders = (source_order, tuple(reversed(range(len(shape)))))

    def run(order: tuple[int, ...]) -> tuple[int, int]:
        """The length of a tile's contiguous runs, and the axis that would lengthen them."""
        partial = next(k for k, axis in enumerate(order) if extents[axis] < shape[axis])
        return math.prod(extents[axis] for axis in order[: partial + 1]), order[partial]

    while math.prod(extents) * 2 <= elements and tuple(extents) != shape:
        axis = min(map(run, orders))[1]
        extents[axis] = min(2 * extents[axis], shape[axis])
    steps = [
        math.ceil(size / math.ceil(size / extent))
        for size, extent in zip(shape, extents, strict=True)
    ]
    cuts = (
        [slice(at, at + step) for at in range(0, size, step)]
        for size, step in zip(shape, steps, strict=True)
    )
    return list(itertools.product(*cuts))


def _copy_tiles(destination: NDArray[Any], source: NDArray[Any], tiles: list[Tile]) -> None:
    for tile in tiles:
        cached, part = source[tile].copy("K"), destination[tile]
        if part.shape[-1] < _SHORT_AXIS:
            for index in range(part.shape[-1]):
                part[..., index] = cached[..., index]
        else:
            part[...] = cached


def copy_into(destination: NDArray[Any], source: NDArray[Any]) -> None:
    """Fill a C-ordered array from one of the same shape, in any order."""
    is_plain = source.shape[-1:] >= (_SHORT_AXIS,) and source.strides[-1] % _CLASHING_STRIDE
    if source.nbytes <= (4 * _TILE_BYTES if is_plain else 0):
        destination[...] = source
        return
    destination, source = destination.squeeze(), np.asarray(source).squeeze()
    if source.flags.c_contiguous:
        destination[...] = source
        return
    order = tuple(sorted(range(source.ndim), key=lambda axis: abs(source.strides[axis])))
    tiles = _tiles(source.shape, order, _TILE_BYTES // source.itemsize)
    if all(part.stop.bit_count() == 1 for part in tiles[0]):
        tiles = _tiles(source.shape, order, _SMALL_TILE_BYTES // source.itemsize)
    threads = min(os.cpu_count() or 1, _MOST_THREADS) if source.nbytes >= _THREADED_BYTES else 1
    share = math.ceil(len(tiles) / threads)
    others = [
        _pool().submit(_copy_tiles, destination, source, tiles[at : at + share])
        for at in range(share, len(tiles), share)
    ]
    try:
        _copy_tiles(destination, source, tiles[:share])
    finally:
        # Whatever happens, the destination must not be freed while it is being written.
        for other in others:
            other.result()
