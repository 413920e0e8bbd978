"""What has been renamed, or has changed its meaning, since older Kerases wrote their files."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from pytf.convert.keras_configs import Item, items_in, settings_of

Change = Callable[[Item], None]


class Repair(NamedTuple):
    """A change to the classes that match a pattern, in files of versions `first` to `last`."""

    first: str
    last: str
    classes: str
    change: Change
    # Such a change would be wrong for other versions, so a file must say that it is of these.
    changes_results: bool = False


def _defaults(**old: Any) -> Change:
    return lambda item: settings_of(item).update(old | settings_of(item))


def _settings(**values: Any) -> Change:
    return lambda item: settings_of(item).update(values)


def _without(*names: str) -> Change:
    def change(item: Item) -> None:
        for name in names:
            settings_of(item).pop(name, None)

    return change


def _renamed(pattern: str, replacement: str, module: str) -> Change:
    def change(item: Item) -> None:
        item["class_name"] = re.sub(pattern, replacement, item["class_name"])
        if "module" in item:
            item.update(module=module, registered_name=None)

    return change


def _plain_numbers(item: Item) -> None:
    for name, value in settings_of(item).items():
        if isinstance(value, dict) and value.get("type") == "ndarray":
            item["config"][name] = value["value"]


def _from_merge(item: Item) -> None:
    settings = settings_of(item)
    kinds = {"sum": "Add", "mul": "Multiply", "ave": "Average", "max": "Maximum"}
    kind, more = {
        "concat": ("Concatenate", {"axis": settings.get("concat_axis")}),
        "dot": ("Dot", {"axes": settings.get("dot_axes")}),
    }.get(str(settings.get("mode")), (kinds.get(str(settings.get("mode"))), {}))
    if kind and "layers" not in settings:
        item.update(class_name=kind, config={"name": settings["name"], **more})


def _built_from_input_layer(item: Item) -> None:
    first = settings_of(next(iter(settings_of(item).get("layers", [])), {}))
    if "batch_shape" in first and not any((item.get("build_config") or {}).values()):
        item["build_config"] = {"input_shape": first["batch_shape"]}


def _float_weights(item: Item) -> None:
    """Keras noted the type of the indices, where it now notes that of the weights."""
    if str(settings_of(item).get("dtype")).startswith("int"):
        item["config"]["dtype"] = "float32"


def _old_bilinear(item: Item) -> None:
    if settings_of(item).get("interpolation") == "bilinear":
        item["class_name"] = "OldBilinearUpSampling2D"


def _without_recorded_training(item: Item) -> None:
    """Keras noted each call's `training`, even a default of true, but did not obey it."""
    for node in item.get("inbound_nodes") or ():
        node.get("kwargs", {}).pop("training", None)


def _in_module(module: str, unless: str = "module") -> Change:
    """Keras 3 misreads these in an .h5 file, which names no modules."""

    def change(item: Item) -> None:
        if "module" not in item and unless not in settings_of(item):
            item.update(module=module, registered_name=item["class_name"])

    return change


def _authors_activations(*names: str) -> Change:
    """Keras had none of these yet, and the author's own may differ from today's."""

    def change(item: Item) -> None:
        for key, value in settings_of(item).items():
            if key.endswith("activation") and value in names:
                item["config"][key] = f"custom>{value}"

    return change


def _authors_layer(item: Item) -> None:
    """Many wrote such a layer themselves before Keras had one. Its settings tell them apart."""
    if "module" not in item and _TELLING_SETTINGS[item["class_name"]] not in settings_of(item):
        item["class_name"] = f"custom>{item['class_name']}"


# A setting that Keras's own layer of each name has always had
_TELLING_SETTINGS = {
    "AdditiveAttention": "use_scale", "Attention": "use_scale", "GroupNormalization": "groups",
    "LayerNormalization": "axis", "MultiHeadAttention": "key_dim", "Normalization": "axis",
    "Rescaling": "scale", "Resizing": "interpolation", "RMSNormalization": "axis",
    "SpectralNormalization": "power_iterations", "UnitNormalization": "axis",
}  # fmt: skip
_OPERATIONS = (
    "Absolute|Add|Any|Clip|Concatenate|Cos|Divide|Equal|Exp|ExpandDims|GetItem|Greater|Less|Log"
    "|LogicalAnd|LogicalOr|Matmul|Max|Maximum|Mean|Min|Minimum|Multiply|Negative|NotEqual|Power"
    "|Reshape|Sin|Sqrt|Square|Squeeze|Stack|Subtract|Sum|Transpose|TrueDivide"
)
REPAIRS = [
    Repair("2.0", "2", "|".join(_TELLING_SETTINGS), _authors_layer),
    Repair("3.0", "3", "|".join(_TELLING_SETTINGS), _authors_layer),
    Repair("2.0", "2.2", ".*", _authors_activations("swish")),
    Repair("2.3", "2.3", ".*", _authors_activations("swish"), changes_results=True),
    Repair("2.0", "2.3", ".*", _authors_activations("gelu", "leaky_relu")),
    Repair("2.0", "2.11", ".*", _authors_activations("mish")),
    Repair("2.0", "2.0.3", "Dense", _settings(bias_initializer="zeros")),
    Repair("2.0", "2.0.7", "Embedding", _float_weights),
    Repair("2.0", "2.1.4", "GRU(Cell)?", _defaults(reset_after=False)),
    Repair("2.0", "2.1", "Merge", _from_merge),
    Repair("2.0", "2.2", "LeakyReLU|ELU|ReLU|ThresholdedReLU", _plain_numbers),
    Repair("2.2.3", "2.3.1", "UpSampling2D", _old_bilinear, changes_results=True),
    Repair(
        "2.4",
        "2.4",
        "MultiHeadAttention",
        _defaults(query_shape=None, key_shape=None, value_shape=None),
    ),
    # These have no CPU kernel. Keras converts their weights for the plain layers.
    Repair("2.0", "2", "CuDNN(GRU|LSTM)", _settings(recurrent_activation="sigmoid")),
    Repair("2.0", "2", "CuDNNGRU", _settings(reset_after=True)),
    Repair("2.0", "2", "CuDNN(GRU|LSTM)", _renamed("CuDNN", "", "keras.layers")),
    Repair("3.0", "3.5", "RandomRotation", _without("value_range")),
    Repair(
        "3.0",
        "3.6",
        "(Identity|Orthogonal)Initializer",
        _renamed("Initializer", "", "keras.initializers"),
    ),
    Repair("3.0", "3.15", r"Rand\w+|AugMix|CutMix|MixUp|Solarization", _without_recorded_training),
    Repair("3.0", "3.15", ".*", _without_recorded_training, changes_results=True),
    Repair("3.0", "3", "Sequential", _built_from_input_layer),
    Repair("3.0", "3", "Attention", _in_module("keras.layers")),
    # An operation such as `x + 1` is told from the layer of its name by having no "trainable".
    Repair("3.0", "3", _OPERATIONS, _in_module("keras.src.ops.numpy", unless="trainable")),
]


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


def _is_certain(config: Any, version: str) -> bool:
    """Whether the version says how the file's layers computed.

    TensorFlow's own Keras said "2.2.4-tf" from TensorFlow 1.13 to 2.1, though it changed in 1.15.
    Since then, an InputLayer has had the setting "ragged".
    """
    inputs = [settings_of(item) for item in items_in(config) if item["class_name"] == "InputLayer"]
    if version.endswith("-tf"):
        return bool(inputs) and not any("ragged" in settings for settings in inputs)
    return "." in version


def _applies(repair: Repair, version: str) -> bool:
    """A file that names only its major version gets all the repairs for that."""
    written, first, last = map(_numbers, (version, repair.first, repair.last))
    return first[: len(written)] <= written and written[: len(last)] <= last


def repair(config: Any, version: str) -> None:
    is_certain = _is_certain(config, version)
    due = [r for r in REPAIRS if _applies(r, version) and (is_certain or not r.changes_results)]
    for item in items_in(config):
        for each in due:
            if re.fullmatch(each.classes, str(item["class_name"])):
                each.change(item)
