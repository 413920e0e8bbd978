"""Sparse matrices as TensorFlow's three tensors: indices, values and dense shape."""

from typing import Any

import numpy as np

from pytf.arrays import shapes
from pytf.arrays.values import as_array, is_sparse
from pytf.base.checks import wrong
from pytf.binding.tensors import Array

PARTS = ("indices", "values", "dense_shape")


def to_parts(value: Any, what: str, declared: shapes.Shape | None) -> list[Any]:
    """The parts of a sparse or dense matrix, or of a struct (dict) that holds them by name."""
    if isinstance(value, dict):
        if set(value) != set(PARTS):
            raise wrong(what, f"a sparse matrix, or a struct of {', '.join(PARTS)}", value)
        return [value[part] for part in PARTS]
    if is_sparse(value):
        if not shapes.compatible(value.shape, declared):
            raise shapes.misfit(value.shape, declared, what)
        # TensorFlow's ops expect row-major order without repeats.
        entries = value.tocoo(copy=True)
        entries.sum_duplicates()
        order = np.lexsort(entries.coords[::-1])
        return [np.stack(entries.coords, axis=1)[order], entries.data[order], entries.shape]
    dense = as_array(value, what)
    dense = np.asarray(shapes.fit(dense, declared, what) if declared else dense)
    present = dense != (b"" if dense.dtype.hasobject else 0)
    return [np.argwhere(present), dense[present], dense.shape]


def from_parts(indices: Array, values: Array, dense_shape: Array) -> Any:
    """A sparse matrix; or, if no sparse matrix can hold the tensor exactly, its parts by name."""
    exact = values.dtype.kind in "fcb" and values.dtype != np.float16
    if values.dtype.kind in "iu":
        # Octave's sparse matrices hold doubles.
        exact = not values.size or max(-int(values.min()), int(values.max())) <= 2**53
    if len(dense_shape) != 2 or not exact:
        return dict(zip(PARTS, (indices, values, dense_shape), strict=True))
    import scipy.sparse

    return scipy.sparse.coo_array((values, tuple(indices.T)), shape=tuple(dense_shape)).tocsr()
