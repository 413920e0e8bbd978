""".tflite files, which LiteRT reads. It is optional, and is imported at its first use."""

import contextlib
import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pytf.arrays import shapes
from pytf.base import installation
from pytf.base.checks import as_texts, is_empty
from pytf.base.errors import DataLossError, Error, InvalidArgumentError, UnimplementedError, listed
from pytf.binding import dtypes, library
from pytf.binding.status import missing_op
from pytf.formats import contents, ordering, signature
from pytf.formats.description import Description
from pytf.formats.options import Options
from pytf.formats.signature import Field, Signature
from pytf.graph.effects import Effects
from pytf.session.native import session_config

NAME = "LiteRT file"
SUFFIXES = [".tflite"]
_RANDOM_OPS = ("RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL", "MULTINOMIAL")

# What LiteRT tells of one input or output
Details = dict[str, Any]


def needs_flex(ops: list[str]) -> Error:
    return UnimplementedError(
        f"it was converted with Select TF (Flex) ops, {listed(ops)}, which LiteRT's Python package "
        "cannot run; ask for the SavedModel or Keras file that it was made from"
    )


def translated(problem: Exception) -> Error:
    text = " ".join(str(problem).split())
    if re.search(r"Select TensorFlow op|\bFlex[A-Z]", text):
        return needs_flex(re.findall(r"\bFlex([A-Z]\w+)", text))
    if missing := re.search(r"unresolved custom op: (\w+)", text):
        return UnimplementedError(missing_op(missing[1]))
    return InvalidArgumentError(text[:400])


@contextlib.contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (ValueError, RuntimeError, TypeError, SystemError) as problem:
        if "op" in str(problem).lower().split():
            raise translated(problem) from None
        raise DataLossError("it is no whole LiteRT model: damaged or cut short?") from None


def _field(key: str, details: Details) -> Field:
    kind = np.dtype(details["dtype"])
    dtype = dtypes.STRING if kind.kind in "SUO" else dtypes.from_numpy(kind)
    shape = shapes.from_sizes(details["shape_signature"])
    scale, zero = details["quantization"] if kind.kind in "iu" else (0, 0)
    return Field(key, (details["name"],), dtype, shape, scale=scale, zero=zero)


class LiteRtFile:
    """A .tflite model in memory, with an interpreter for it."""

    def __init__(self, content: bytes, threads: int | None) -> None:
        installation.require_extra("litert", "a .tflite file")
        self.content, self._threads = content, threads
        self.interpreter = self.new_interpreter()
        with _reading():
            self.signature_names = ordering.natural_order(self.interpreter.get_signature_list())

    def new_interpreter(self) -> Any:
        with library.silenced():
            from ai_edge_litert.interpreter import Interpreter

            with _reading():
                return Interpreter(model_content=self.content, num_threads=self._threads)

    def details(self, name: str) -> tuple[dict[str, Details], dict[str, Details]]:
        """A signature's inputs and outputs by key. LiteRT promises no order for them."""
        with _reading():
            if self.signature_names:
                runner = self.interpreter.get_signature_runner(name)
                return runner.get_input_details(), runner.get_output_details()
            main = self.interpreter.get_input_details(), self.interpreter.get_output_details()
        inputs, outputs = ({each["name"]: each for each in side} for side in main)
        return inputs, outputs

    def signatures(self) -> dict[str, Signature]:
        found = {}
        for name in self.signature_names or [signature.DEFAULT]:
            inputs, outputs = (
                [_field(key, side[key]) for key in ordering.natural_order(side)]
                for side in self.details(name)
            )
            # The converter leaves no sign of ragged tensors but the keys of their parts.
            found[name] = Signature(name, inputs, outputs, False, lambda: True)
        return found

    def _graphs(self) -> tuple[Any, Any, list[Any]]:
        """LiteRT's schema, the parsed file, and its graphs, of which the first is the main one."""
        from ai_edge_litert import schema_py_generated as schema

        model = schema.Model.GetRootAs(self.content)
        return schema, model, [model.Subgraphs(k) for k in range(model.SubgraphsLength())]

    @functools.cached_property
    def effects(self) -> Effects:
        """The model's state and randomness, read from the file, as the interpreter tells none."""
        schema, model, graphs = self._graphs()
        names = {
            code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()
        }
        codes = map(model.OperatorCodes, range(model.OperatorCodesLength()))
        types = [names.get(max(code.BuiltinCode(), code.DeprecatedBuiltinCode())) for code in codes]
        ops = [[graph.Operators(k) for k in range(graph.OperatorsLength())] for graph in graphs]
        # The graph that gives the variables their first values runs only once.
        for op in [op for inside in ops for op in inside if types[op.OpcodeIndex()] == "CALL_ONCE"]:
            options = schema.CallOnceOptions()
            options.Init(op.BuiltinOptions().Bytes, op.BuiltinOptions().Pos)
            ops[options.InitSubgraphIndex()] = []
        used = {types[op.OpcodeIndex()] for inside in ops for op in inside}
        return Effects(
            on_variables=("ASSIGN_VARIABLE",) if "ASSIGN_VARIABLE" in used else (),
            random=tuple(op for op in _RANDOM_OPS if op in used),
        )

    def flex_ops(self) -> list[str]:
        """The ops that only the whole of TensorFlow can run."""
        if b"Flex" not in self.content:
            return []
        model = self._graphs()[1]
        codes = (model.OperatorCodes(k).CustomCode() for k in range(model.OperatorCodesLength()))
        return [
            code[4:].decode(errors="replace") for code in codes if code and code.startswith(b"Flex")
        ]

    def has_inner_fused_state(self) -> bool:
        """Whether a fused recurrent op has state outside the main graph, where none is reset."""
        inner = self._graphs()[2][1:] if self.interpreter.num_subgraphs() > 1 else []
        return any(g.Tensors(k).IsVariable() for g in inner for k in range(g.TensorsLength()))


def recognize(path: Path) -> bool:
    return contents.head(path)[4:8] == b"TFL3"


def models_among(files: list[Path]) -> list[Path]:
    return list(filter(recognize, files))


def describe(path: Path, options: Options) -> list[Description]:
    return [Description([], list(open(path, options).signatures().values()), [])]


def open(path: Path, options: Options) -> LiteRtFile:
    other_tags = [tag for tag in as_texts(options.tags, "a tag") if tag != "serve"]
    others = [options.max_batch_size, options.batch_timeout, options.config, options.target]
    if (
        not all(map(is_empty, [other_tags, *others]))
        or str(options.engine or "litert").lower() != "litert"
    ):
        raise InvalidArgumentError(
            "a .tflite file takes only Signature, InputNames, OutputNames and Threads"
        )
    threads = session_config(options.threads).intra_op_parallelism_threads
    return LiteRtFile(path.read_bytes(), threads or os.cpu_count())
