"""What a graph does besides computing. This is the one account of a model's state."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from pytf.binding import dtypes, graphdefs
from pytf.binding.protos import Message
from pytf.graph import opdefs

# Ops that TensorFlow marks stateful, but that leave weights and tables as they are, and whose
# results depend on nothing else.
_READ_ONLY = graphdefs.VARIABLE_OPS | graphdefs.CALL_OPS | {
    "Assert", "Case", "CheckNumerics", "CheckNumericsV2", "If", "While", "BatchFunction",
    "ReadVariableOp", "ResourceGather", "ResourceGatherNd", "VariableShape", "VarIsInitializedOp",
    "DisableCopyOnRead", "IsVariableInitialized", "RefIdentity", "RefSwitch", "RefEnter",
    "HashTable", "HashTableV2", "MutableHashTable", "MutableHashTableV2", "MutableDenseHashTableV2",
    "LookupTableFind", "LookupTableFindV2", "LookupTableSize", "LookupTableSizeV2",
    "LookupTableExport", "LookupTableExportV2", "SaveV2", "MergeV2Checkpoints",
}  # fmt: skip
_PER_RUN_STATE = ("TensorArray", "Stack", "TensorList")
_RANDOM = re.compile(
    r".*(Random|Rng|Normal|Uniform|Multinomial|Sample|Fractional\w+Pool|CudnnRNN).*"
)
_CONTAINERS = re.compile(r".*(Table|Queue|Iterator|Stage|stage|Accumulator|Barrier|Reader).*")
_VARIABLES = re.compile(r"(Assign|Resource|Destroy|Scatter|Apply|SparseApply|CountUpTo).*")
# A variable can reach the op that writes it by way of these.
_PASSING_ON = re.compile(
    r"(Ref)?(IdentityN?|Switch|Enter|Exit|Merge|NextIteration)|(Stateless)?(While|If|Case)"
)
# Keras 3 draws random numbers from a counter of this name.
KERAS_SEED = "seed_generator_state"


class Effects(NamedTuple):
    """The types of the ops that have each kind of effect."""

    on_variables: tuple[str, ...] = ()
    on_containers: tuple[str, ...] = ()
    random: tuple[str, ...] = ()
    # Files, the console, the clock, and whatever is not known
    outside: tuple[str, ...] = ()

    @property
    def on_state(self) -> tuple[str, ...]:
        return self.on_variables + self.on_containers

    @property
    def all(self) -> list[str]:
        return sorted(op for kind in self for op in kind)


def _kind(op: Message) -> str:
    takes_reference = any(arg.is_ref for arg in op.input_arg)
    if not (op.is_stateful or takes_reference) or op.name.startswith(_PER_RUN_STATE):
        return ""
    if _CONTAINERS.fullmatch(op.name):
        return "on_containers"
    if takes_reference or _VARIABLES.fullmatch(op.name):
        return "on_variables"
    return "random" if _RANDOM.fullmatch(op.name) else "outside"


def of_run(graph_def: Message, ends: Iterable[str], fed: Collection[str]) -> Effects:
    return of_nodes(graphdefs.needed_for(graph_def, ends, fed), graph_def.library)


def of_nodes(nodes: Iterable[Message], library: Message) -> Effects:
    types = sorted({node.op for node in graphdefs.with_bodies(nodes, library)} - _READ_ONLY)
    kinds = {
        op: _kind(opdefs.registered(op).definition) for op in types if opdefs.is_registered(op)
    }
    return Effects(*(tuple(op for op in kinds if kinds[op] == kind) for kind in Effects._fields))


def of_flat_graph(flat: Message) -> Effects:
    """As `of_run`, but stepping a random seed counts as randomness, not as state."""
    found = of_nodes(flat.node, flat.library)
    written = written_variables(flat) if found.on_variables else ()
    if written and all(KERAS_SEED in name for name in written):
        return found._replace(on_variables=(), random=(*found.random, KERAS_SEED))
    return found


def _writing_ops(flat: Message) -> set[str]:
    whole = of_nodes(flat.node, flat.library)
    # The ops of a tf.random.Generator write its variable.
    return {*whole.on_variables, *whole.random}


def _writers(flat: Message) -> list[Message]:
    writing = _writing_ops(flat)
    return [
        node
        for node in (flat.node if writing else ())
        if any(each.op in writing for each in graphdefs.with_bodies([node], flat.library))
    ]


def _written_inputs(node: Message, functions: dict[str, Message], writing: set[str]) -> list[str]:
    """Those of a node's inputs that lead to a variable that it may change."""
    inputs = [tensor for tensor in node.input if not tensor.startswith("^")]
    if node.op in writing:
        pairs = zip(opdefs.registered(node.op).inputs, inputs, strict=False)
        return [tensor for arg, tensor in pairs if arg.is_ref or arg.type == dtypes.RESOURCE.code]
    written = []
    for name in set(graphdefs.function_names(node)) & set(functions):
        arguments = [argument.name for argument in functions[name].signature.input_arg]
        changed = _origins_of_writes(functions[name].node_def, functions, writing)
        # A branch's first input is its condition, so the arguments are matched from the last.
        pairs = zip(reversed(arguments), reversed(inputs), strict=False)
        written += [tensor for argument, tensor in pairs if argument in changed]
    return written


def _origins_of_writes(
    nodes: Iterable[Message], functions: dict[str, Message], writing: set[str]
) -> set[str]:
    """The nodes, or a function's arguments, by way of which a variable reaches what writes it."""
    by_name, seen = {node.name: node for node in nodes}, set()
    pending = [t for node in by_name.values() for t in _written_inputs(node, functions, writing)]
    while pending:
        tensor = pending.pop()
        node = by_name.get(graphdefs.node_name(tensor))
        if tensor not in seen and node and _PASSING_ON.fullmatch(node.op):
            inputs = [each for each in node.input if not each.startswith("^")]
            index = int(graphdefs.canonical(tensor).rpartition(":")[2])
            pending += [inputs[index]] if node.op.endswith(("While", "IdentityN")) else inputs
        seen.add(tensor)
    return set(map(graphdefs.node_name, seen))


def written_variables(flat: Message) -> set[str]:
    """The variables that a flat graph may change."""
    functions = {function.signature.name: function for function in flat.library.function}
    origins = _origins_of_writes(flat.node, functions, _writing_ops(flat))
    return {n.name for n in flat.node if n.name in origins and n.op in graphdefs.VARIABLE_OPS}


def relaying_variable(flat: Message, source: str, result: str) -> str:
    """A variable in which `source` is stored and then read again for `result`, or ""."""
    written, nodes = written_variables(flat), graphdefs.by_name(flat)
    if not written:
        return ""
    after_source = graphdefs.downstream(flat.node, [graphdefs.node_name(source)], data_only=True)
    before_result = graphdefs.upstream(nodes, [result], data_only=True)
    for writer in _writers(flat):
        if writer.name in after_source and _VARIABLES.fullmatch(writer.op):
            for variable in written & graphdefs.upstream(nodes, writer.input[:1], data_only=True):
                uses = graphdefs.downstream(flat.node, [variable], data_only=True)
                for name in graphdefs.downstream(flat.node, [writer.name]) & uses & before_result:
                    if name == writer.name or _reads(nodes, nodes[name], variable):
                        return variable
    return ""


def _reads(nodes: dict[str, Message], node: Message, variable: str) -> bool:
    while node.input and node.name != variable:
        node = nodes[graphdefs.node_name(node.input[0])]
        if node.op != "Identity":
            break
    return bool(node.name == variable)
