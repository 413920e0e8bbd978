"""Run TensorFlow models from Python and GNU Octave.

>>> pytf.TFModel(pytf.sample_model()).predict([1, 2, 3])
array([[ 3.,  7., 13.]], dtype=float32)
"""

from pytf.base import errors, exports, installation

__all__ = list(exports.MODULES)
globals().update({kind.__name__: kind for kind in (errors.Error, *errors.BY_CODE.values())})


def __getattr__(name: str) -> object:
    value = installation.version() if name == "__version__" else exports.find(name)
    if value is None:
        raise AttributeError(f"module 'pytf' has no attribute '{name}'")
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return sorted([*__all__, *(name for name in globals() if name.endswith("Error"))])


def load_ipython_extension(shell: object) -> None:
    """`%load_ext pytf` gives oct2py's `%%octave` cells, and lets them use pytf."""
    from pytf.remote.octave.hosting import connect_magics

    connect_magics(shell)
