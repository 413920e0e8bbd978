"""What a user can say about how a model's file is opened."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Options(NamedTuple):
    """The options of `TFModel`. Those of type Any are checked where they are used."""

    tags: Any = None
    signature: Any = None
    input_names: Sequence[str] = ()
    output_names: Sequence[str] = ()
    trusted: bool = False
    engine: Any = None
    max_batch_size: Any = None
    batch_timeout: Any = None
    threads: Any = None
    config: Any = None
    target: Any = ""
