"""The state of a .tflite model, read from the file itself, as LiteRT does not tell it."""

from typing import Any

from pytf.graph.effects import Effects

_RANDOM_OPS = ("RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL", "MULTINOMIAL")


def _graphs(content: bytes) -> tuple[Any, Any, list[Any]]:
    """LiteRT's schema, the parsed file, and its graphs, of which the first is the main one."""
    from ai_edge_litert import schema_py_generated as schema

    model = schema.Model.GetRootAs(content)
    return schema, model, [model.Subgraphs(k) for k in range(model.SubgraphsLength())]


def effects(content: bytes) -> Effects:
    schema, model, graphs = _graphs(content)
    names = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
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


def has_inner_fused_state(content: bytes) -> bool:
    """Whether a fused recurrent op keeps state outside the main graph, where LiteRT resets none."""
    inner = _graphs(content)[2][1:]
    return any(
        graph.Tensors(k).IsVariable() for graph in inner for k in range(graph.TensorsLength())
    )
