"""The reference page, written from the Octave help texts and the Python docstrings."""

import inspect
import re
import textwrap
from pathlib import Path
from typing import Any

import pytf
from pytf.base.public import Object, snake_case
from pytf.remote.octave.dispatch import MADE_BY

SHIMS = Path(__file__).parents[1] / "inst"
CLASSES = [
    "TFModel",
    "TF_Session",
    "TF_Tensor",
    "TF_Graph",
    "TF_Operation",
    "TF_OperationDescription",
]
CLASSES += ["TF_SessionRunArgs", "TF_Callable", "TF_Function", "TF_Op", "TF_Object", "pytf"]
_HELP = re.compile(
    r"^ *(?:classdef (\w+).*|function (?:.* = )?(\w+) \(.*)\n"
    r" *## -\*- texinfo -\*-\n((?: *##.*\n)+)",
    re.M,
)


def octave_help(name: str) -> dict[str, str]:
    """The Texinfo of a class, under its own name, and of each of its methods."""
    found = _HELP.findall((SHIMS / f"{name}.m").read_text("utf-8"))
    return {owner or method: re.sub(r"(?m)^ *## ?", "", text) for owner, method, text in found}


def plain(texinfo: str) -> str:
    text = re.sub(r"@var\{(\w+)\}", r"\1", texinfo).replace("@dots{}", "...")
    text = re.sub(r"@code\{([^{}]*)\}", r"`\1`", text)
    return re.sub(r"@([{}@])", r"\1", text)


def examples_in(texinfo: str) -> list[str]:
    """Each example, with "## " before what it prints."""
    blocks = re.findall(r"@example\n(.*?)@end example", texinfo, re.S)
    return [plain(re.sub(r"(?m)^ *@(result|print)\{\}", "##", block)) for block in blocks]


def _octave_side(texinfo: str) -> str:
    usages = re.findall(r"@deftypefnx? +\{\} \{(.*)\} (\S.*)", plain(texinfo))
    prose = texinfo.partition("@example")[0]
    code = r"@code\{(?:[^{}]|\{\w*\})*\}|@display.*?@end display"
    prose = re.sub(rf"(?s)({code})|@var\{{", lambda found: found[1] or "@code{", prose)
    prose = re.sub(r"(?m)^@item (\S+) @tab ", r"- @code{\1}: ", prose)
    prose = re.sub(r"(?m)^@item (.*)\n", r"- \1: ", prose)
    prose = re.sub(r"(?m)^@(end )?display$", "```", prose)
    prose = re.sub(r"(?m)^@(deftypefn|deftp|table|multitable|end).*\n", "", prose)
    heading = "\n".join(" ".join(usage).strip() for usage in usages)
    examples = "".join(f"```octave\n{example}```\n" for example in examples_in(texinfo))
    head = f"```octave\n{heading}\n```\n\n" if usages else ""
    return f"{head}{plain(prose)}\n{examples}"


def _python_side(name: str, member: Any) -> str:
    prose, prompt, example = (inspect.getdoc(member) or "").partition(">>>")
    shown = member.__init__ if inspect.isclass(member) else member
    parameters = [
        p.replace(annotation=p.empty)
        for p in inspect.signature(shown).parameters.values()
        if p.name != "self"
    ]
    usage = textwrap.fill(f"{name}{inspect.Signature(parameters)}", 44, subsequent_indent="  ")
    is_made_by_others = name in MADE_BY
    properties = (
        inspect.getmembers(member, lambda m: isinstance(m, property))
        if inspect.isclass(member)
        else []
    )
    listed = "".join(f"- `{key}`: {inspect.getdoc(value)}\n" for key, value in properties)
    head = "" if is_made_by_others else f"```python\n{usage}\n```\n\n"
    return f"{head}{prose}\n{listed}\n```pycon\n{prompt}{example}\n```\n"


def _section(level: str, title: str, octave: str | None, name: str, python: Any) -> str:
    left = _octave_side(octave) if octave else "Only in Python."
    right = _python_side(name, python) if python else "Only in Octave."
    sides = "".join(f":::side\n{side}\n:::\n" for side in (left, right))
    return f"{level} {title}\n\n::::pair\n{sides}::::\n\n"


def reference() -> str:
    page = ""
    for kind in CLASSES:
        helps = octave_help(kind)
        owner = {"pytf": pytf, "TF_Object": Object}.get(kind) or getattr(pytf, kind)
        page += _section(
            "##", kind, helps.pop(kind), kind, None if owner in (pytf, Object) else owner
        ).replace("Only in Octave.", "")
        for method, text in helps.items():
            name = "close" if method == "delete" else snake_case(method)
            page += _section("###", f"{kind}.{method}", text, name, getattr(owner, name, None))
    return page + _section("###", "pytf.octave", None, "octave", pytf.octave)
