"""`pytf show`. A SavedModel is only read, never run, so one that is not trusted can be shown."""

import argparse
import json
import re
from typing import Any

from pytf.base.checks import as_path
from pytf.base.tables import table
from pytf.formats import opening
from pytf.formats.description import Description
from pytf.formats.options import Options
from pytf.formats.signature import Field, records_of


def _as_json(fields: list[Field]) -> list[dict[str, Any]]:
    pairs = zip(records_of(fields), fields, strict=True)
    return [{**record, "type": field.dtype.name} for record, field in pairs]


def _graph_as_json(graph: Description) -> dict[str, Any]:
    signatures = [
        {"name": each.name, "inputs": _as_json(each.inputs), "outputs": _as_json(each.outputs)}
        for each in graph.signatures
    ]
    return graph._asdict() | {"signatures": signatures}


def _graph_as_lines(graph: Description) -> list[str]:
    lines = ["", f"Tags: {', '.join(graph.tags) or 'none'}"]
    for signature in graph.signatures:
        pairs = zip(signature.rows(), signature.inputs + signature.outputs, strict=True)
        rows = [(*row[:4], " ".join(field.tensors)) for row, field in pairs]
        lines += [f"Signature {signature.name}", table(rows)]
    lines += [f"Note: {graph.note}"] if graph.note else []
    outside = [(found["op"], ", ".join(found["when"])) for found in graph.file_and_network_ops]
    return [*lines, "Ops that touch files or the network", table(outside) or "  none"]


def main(arguments: argparse.Namespace) -> None:
    path = as_path(arguments.model, "MODEL")
    options = Options(
        trusted=arguments.trusted,
        custom_objects=arguments.custom_objects,
        weights_file=arguments.weights_file,
        output_names=arguments.output_names,
    )
    with opening.found(path, options) as (kind, model):
        graphs = kind.describe(model, options)
    if arguments.json:
        facts = {"path": str(path), "format": kind.NAME, "graphs": [*map(_graph_as_json, graphs)]}
        return print(json.dumps(facts, indent=2))
    lines = [f"{kind.NAME} {path}", *(line for graph in graphs for line in _graph_as_lines(graph))]
    # A model's names must not be able to steer the terminal.
    print(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", "\n".join(lines)))
