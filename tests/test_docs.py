"""Every example runs and prints what it says, and the two languages have the same members."""

import doctest
import inspect
import os
import pickle
import re
import runpy
import shutil
import subprocess
import sys

import numpy as np
import pytest
from support import ROOT, octave, python

import pytf
from pytf.base.public import Object, pascal_case, snake_case

reference = runpy.run_path(str(ROOT / "doc" / "reference.py"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "doc" / "pages").glob("*.md"))]
RELEASED = ROOT / "tests" / "released"
CLASSES = [name for name in pytf.__all__ if name.startswith("TF")]
ONE_LANGUAGE = {
    "setup": "a Python user has an environment already",
    "octave": "only Python can host the other language",
    "fromSavedModel": "a second spelling of from_saved_model",
    "pointer": "Octave objects are handles; Python holds the object itself",
    "close": "it is delete in Octave",
}


def run_doctests(texts):
    """`texts` has the examples by their names. Each must have one."""
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    assert texts
    for name, text in texts.items():
        test = doctest.DocTestParser().get_doctest(text, {"pytf": pytf, "np": np}, name, None, 0)
        failed, attempted = runner.run(test)
        assert attempted and not failed, name


def run_octave_examples(examples, folder):
    """Each example's "##" lines are what it prints, give or take white space."""
    for number, example in enumerate(examples):
        (folder / f"example{number}.m").write_text(example)
    printed = octave(
        f'for n__ = 0:{len(examples) - 1}, source (sprintf ("example%d.m", n__)); disp ("<end>"); clear -x n__; end',
        folder,
        TMPDIR=folder,
    )
    outputs = printed.stdout.split("<end>")[:-1]
    assert examples
    for example, output in zip(examples, outputs, strict=True):
        assert output.split() == " ".join(re.findall(r"(?m)^##(.*)", example)).split(), example


def fenced(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S))


def python_members(owner):
    return {name: member for name, member in inspect.getmembers(owner) if not name.startswith("_")}


def python_helps():
    owners = {"pytf": pytf, "close": Object.close} | {n: getattr(pytf, n) for n in pytf.__all__}
    for kind in CLASSES:
        members = python_members(getattr(pytf, kind)).items()
        owners |= {f"{kind}.{n}": m for n, m in members if callable(m) and n not in ONE_LANGUAGE}
    return {name: inspect.getdoc(owner) for name, owner in owners.items()}


def octave_helps():
    helps = [
        text for kind in reference["CLASSES"] for text in reference["octave_help"](kind).values()
    ]
    return [
        *helps,
        re.sub(r"(?m)^## ?", "", (ROOT / "inst" / "__tf_test_model__.m").read_text("utf-8")),
    ]


def test_python_help():
    helps = python_helps()
    # This one releases every object in the process, so it gets a process of its own.
    python(
        f"import test_docs; test_docs.run_doctests({{'reset': {helps.pop('reset')!r}}})",
        PYTHONPATH=ROOT / "tests",
    )
    run_doctests(helps)


def test_octave_help(tmp_path):
    examples = list(map(reference["examples_in"], octave_helps()))
    assert all(examples)
    run_octave_examples([example for each in examples for example in each], tmp_path)


def methods_in_octave(kind):
    source = (ROOT / "inst" / f"{kind}.m").read_text("utf-8")
    return set(re.findall(r"(?m)^ +function (?:.* = )?(\w+) \(", source)) - {kind}


@pytest.mark.parametrize("kind", reference["CLASSES"])
def test_the_help_of_a_class_lists_its_methods(kind):
    shown = octave(f"help {kind}").stdout
    listed = set(re.findall(r"(?m)^ +(?:pytf\.)?([a-z]\w+) {2,}\w.*\.$", shown))
    assert listed == methods_in_octave(kind)
    assert all(f"= {name} (" in shown for name in listed & {"run", "gradient"})


def test_the_help_of_a_method():
    assert "-- pytf.setup (PYTHON)" in octave("help pytf.setup").stdout
    assert "BatchSize" in octave("help TFModel.predict").stdout


def pages_with(language):
    pages = [page for page in PAGES if f"```{language}\n" in page.read_text("utf-8")]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "doc/pages/files", tmp_path, dirs_exist_ok=True))
    return tmp_path


def test_no_example_escapes_the_tests():
    tested, others = (
        {"octave", "pycon", "console", "ipython"},
        {"sh", "text", "python", "{toctree}"},
    )
    for page in PAGES:
        fences = re.findall(r"(?m)^ *```(.*)", page.read_text("utf-8"))
        assert set(fences[::2]) <= tested | others and not any(fences[1::2]), page


@pages_with("pycon")
def test_the_manual_in_python(page, readers_folder):
    run_doctests({page.name: fenced(page, "pycon")})


@pages_with("octave")
def test_the_manual_in_octave(page, readers_folder):
    run_octave_examples([fenced(page, "octave")], readers_folder)


@pages_with("console")
def test_the_manual_in_a_shell(page, readers_folder, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    for step in re.split(r"(?m)^\$ ", fenced(page, "console"))[1:]:
        command, _, expected = step.partition("\n")
        assert subprocess.getoutput(command).split() == expected.split(), command


def released(language):
    """The examples of the last release, but for those that the tests above run word for word."""
    if language == "octave":
        today = [each for text in octave_helps() for each in reference["examples_in"](text)]
    else:
        today = list(python_helps().values())
    today += [fenced(page, language) for page in PAGES]
    blocks = re.findall(
        rf"```{language}\n(.*?)```", (RELEASED / "examples.md").read_text("utf-8"), re.S
    )
    assert blocks
    return [block for block in blocks if not any(block.strip() in text for text in today)]


def test_the_released_examples_still_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, example in enumerate(released("pycon")):
        run_doctests({f"released example {number}": example})
    for example in released("octave"):
        run_octave_examples([example], tmp_path)


def test_what_the_first_release_stored_still_opens():
    pickled = pickle.loads((RELEASED / "model.pickle").read_bytes())
    for model in (pickled, pytf.TFModel(RELEASED / "saved")):
        results = model.predict([1, 2], [3, 5])
        assert [result.tolist() for result in results] == [[[-29, -42]], [[-87, -126]]]
    code = (
        'assert (TFModel ("saved").predict ([1 2], [3 5]), {single([-29 -42]), single([-87 -126])})'
    )
    octave(code, RELEASED)


@pytest.mark.parametrize("kind", [*CLASSES, "pytf"])
def test_both_languages_have_the_same_members(kind):
    source = (ROOT / "inst" / f"{kind}.m").read_text("utf-8")
    methods = methods_in_octave(kind)
    assert methods <= set(reference["octave_help"](kind))
    in_octave = {snake_case(name) for name in methods | set(re.findall(r"get\.(\w+)", source))}
    in_python = (
        set(pytf.__all__) - set(CLASSES)
        if kind == "pytf"
        else set(python_members(getattr(pytf, kind)))
    )
    assert in_octave ^ in_python <= set(ONE_LANGUAGE)


def options_of(member):
    parameters = inspect.signature(
        member.__init__ if inspect.isclass(member) else member
    ).parameters
    names = {p.name for p in parameters.values() if p.kind is p.KEYWORD_ONLY}
    # Octave asks for a second result by its number of outputs.
    return set(map(pascal_case, names - {"with_output"}))


@pytest.mark.parametrize("kind", CLASSES)
def test_both_languages_have_the_same_options(kind):
    """Octave's calls take Python's options by themselves, so it is the help that could differ."""
    owner = getattr(pytf, kind)
    properties = {pascal_case(name) for name in python_members(owner)}
    for name, text in reference["octave_help"](kind).items():
        member = owner if name == kind else getattr(owner, snake_case(name))
        named = set(re.findall(r"@code\{([A-Z][a-zA-Z]+)\}", text.partition("@example")[0]))
        assert options_of(member) <= named, name
        assert named - properties - set(CLASSES) <= options_of(member), name


def test_the_shims_own_tests():
    files = [file for file in (ROOT / "inst").glob("*.m") if "\n%!" in file.read_text("utf-8")]
    assert files
    checks = (
        f'[passed, all] = test ("{file.name}"); assert (passed == all && all);' for file in files
    )
    octave("\n".join(checks), ROOT / "inst")
