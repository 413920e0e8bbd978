"""The order of a model's inputs and outputs. One rule holds for every format.

It is the author's order, where the file records that. Otherwise it is the natural order of the
keys, but a call by position is refused if it could then swap two inputs unnoticed.
"""

import itertools
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from google.protobuf import empty_pb2, unknown_fields
from google.protobuf.message import DecodeError

from pytf.arrays import shapes
from pytf.binding import graphdefs
from pytf.binding.protos import Message
from pytf.convert.records import INPUT_ORDER, OUTPUT_ORDER

# Field numbers in Keras's saved_metadata.proto
_NODES, _NODE_PATH, _METADATA = 1, 3, 5


def natural_order(keys: Iterable[str]) -> list[str]:
    """The keys sorted with their numbers taken as numbers, so that in_2 is before in_10."""

    def rank(key: str) -> tuple[list[Any], str]:
        pieces = re.split(r"([0-9]+)", key)
        return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], key

    return sorted(keys, key=rank)


def ordered(keys: Collection[str], records: Iterable[list[str]]) -> tuple[list[str], bool]:
    """The keys as in the first record that has just those, and whether there was such a record."""
    if len(keys) < 2:
        return list(keys), True
    found = next((record for record in records if sorted(record) == sorted(keys)), None)
    return found or natural_order(keys), bool(found)


def confusable_pair(
    keys: Sequence[str], types: Sequence[object], sizes: Sequence[shapes.Shape | None]
) -> tuple[str, ...]:
    """Two inputs that take the same arrays, and whose keys do not put them in order; or none."""
    stems = [re.sub(r"_?[0-9]+", "", key) for key in keys]
    for one, other in itertools.combinations(range(len(keys)), 2):
        if (
            stems[one] != stems[other]
            and types[one] == types[other]
            and shapes.compatible(sizes[one], sizes[other])
        ):
            return keys[one], keys[other]
    return ()


def _collected(meta_graph: Message, name: str) -> list[str]:
    collection = meta_graph.collection_def.get(name)
    keys = collection.bytes_list.value if collection else []
    return [key.decode(errors="replace") for key in keys]


def _child(objects: Message, parent: Message, name: str) -> Message:
    return next(objects.nodes[c.node_id] for c in parent.children if c.local_name == name)


def _holds_mapping(value: Message) -> bool:
    fields = value.dict_value.fields.values()
    if sum(not (each.HasField("none_value") or each.HasField("bool_value")) for each in fields) > 1:
        return True
    return any(map(_holds_mapping, (*fields, *value.list_value.values, *value.tuple_value.values)))


def _authors_function(meta_graph: Message, signature: str) -> tuple[list[str], Message | None]:
    """The input keys in the order that the author's function gets them, and what is saved of it.

    TensorFlow wraps that function in one whose arguments are sorted by their keys.
    """
    objects = meta_graph.object_graph_def
    functions = {each.signature.name: each for each in meta_graph.graph_def.library.function}
    try:
        wrapper = _child(objects, _child(objects, objects.nodes[0], "signatures"), signature)
        name = wrapper.bare_concrete_function.concrete_function_name
        keys = list(wrapper.bare_concrete_function.argument_keywords)
        # A model that was loaded and saved again has one wrapper around another.
        for _ in functions:
            if "signature_wrapper" not in name:
                break
            function = functions[name]
            key_of = dict(zip((a.name for a in function.signature.input_arg), keys, strict=False))
            (call,) = (node for node in function.node_def if node.op in graphdefs.CALL_OPS)
            keys = [key_of[tensor] for tensor in call.input if tensor in key_of]
            name = call.attr["f"].func.name
    except (LookupError, StopIteration, ValueError):
        return [], None
    return keys, objects.concrete_functions.get(name)


def _argument_order(meta_graph: Message, signature: str) -> list[str]:
    keys, saved = _authors_function(meta_graph, signature)
    # TensorFlow sorts keyword arguments and the items of a dict. Where it has not saved what kind
    # the arguments were, only an order that is not sorted must be the author's.
    may_be_sorted = (
        _holds_mapping(saved.canonicalized_input_signature) if saved else keys == sorted(keys)
    )
    return [] if may_be_sorted else keys


def _fields(message: bytes) -> list[tuple[int, Any]]:
    """The wheel lacks the definition of Keras's message, so its fields are read by number."""
    parsed = unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(message))
    return [(field.field_number, field.data) for field in parsed]


def _untagged(value: Any) -> Any:
    """Keras's JSON wraps each tuple in a dict."""
    is_tuple = isinstance(value, dict) and value.get("class_name") == "__tuple__"
    return value["items"] if is_tuple else value


def _layers_in(outputs: Any) -> list[str]:
    """The layer of each output, in the order that Keras flattens them."""
    outputs = _untagged(outputs)
    if isinstance(outputs, list) and isinstance(outputs[0], str):
        return outputs[:1]
    parts = [outputs[key] for key in sorted(outputs)] if isinstance(outputs, dict) else outputs
    return [layer for part in parts for layer in _layers_in(part)]


def _keras_output_order(meta_graph: Message, keras_metadata: bytes) -> list[str]:
    """Keras 2 names a SavedModel's outputs after their layers, and saves the model's config."""
    try:
        nodes = (
            dict(_fields(data)) for number, data in _fields(keras_metadata) if number == _NODES
        )
        root = next((node[_METADATA] for node in nodes if node[_NODE_PATH] == b"root"), None)
        # Before TensorFlow 2.5 it was in the object graph.
        text = root or meta_graph.object_graph_def.nodes[0].user_object.metadata
        outputs = json.loads(text)["config"]["output_layers"]
        outputs = _untagged(outputs)
        by_key = outputs if isinstance(outputs, dict) else {"": outputs}
        layers = {key: _layers_in(by_key[key]) for key in sorted(by_key)}
    except (DecodeError, LookupError, RecursionError, TypeError, ValueError):
        return []
    # A layer that gives several outputs has its name numbered from the second on.
    seen: Counter[str] = Counter()
    for names in layers.values():
        for position, layer in enumerate(names):
            names[position] = f"{layer}_{seen[layer]}" if seen[layer] else layer
            seen[layer] += 1
    return [name for key in by_key for name in layers[key]]


def of_inputs(meta_graph: Message, signature: str) -> tuple[list[str], bool]:
    """A signature's input keys in order, and whether that is known to be their author's."""
    records = _collected(meta_graph, INPUT_ORDER), _argument_order(meta_graph, signature)
    return ordered(meta_graph.signature_def[signature].inputs, records)


def of_outputs(meta_graph: Message, signature: str, keras_metadata: bytes) -> list[str]:
    def records() -> Iterator[list[str]]:
        yield _collected(meta_graph, OUTPUT_ORDER)
        yield _keras_output_order(meta_graph, keras_metadata)
        if saved := _authors_function(meta_graph, signature)[1]:
            yield [field.key for field in saved.output_signature.named_tuple_value.values]

    return ordered(meta_graph.signature_def[signature].outputs, records())[0]
