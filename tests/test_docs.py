"""Every example runs and prints what it says, and the two languages have the same members."""

import doctest
import inspect
import re
import runpy
import sys

import numpy as np
import pytest
from support import ROOT, octave, succeeded

import pytf
from pytf.base.public import Object, snake_case

reference = runpy.run_path(str(ROOT / "doc" / "reference.py"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "doc" / "pages").glob("*.md"))]
CLASSES = [name for name in pytf.__all__ if name.startswith("TF")]
ONE_LANGUAGE = {
    "setup": "a Python user has an environment already",
    "octave": "only Python can host the other language",
    "sample_model": "it is __tf_test_model__ in Octave",
    "fromSavedModel": "a second spelling of from_saved_model",
    "pointer": "Octave objects are handles; Python holds the object itself",
    "close": "it is delete in Octave",
}


def run_doctests(tests):
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    for test in tests:
        assert not runner.run(test).failed, test.name
    return len(tests)


def run_octave_examples(examples, folder):
    """Each example's "##" lines are what it prints, give or take white space."""
    for number, example in enumerate(examples):
        (folder / f"example{number}.m").write_text(example)
    printed = octave(
        f'for n__ = 0:{len(examples) - 1}, source (sprintf ("example%d.m", n__)); disp ("<end>"); clear -x n__; end',
        folder,
        TMPDIR=folder,
    )
    for example, output in zip(examples, printed.stdout.split("<end>"), strict=False):
        assert output.split() == " ".join(re.findall(r"(?m)^##(.*)", example)).split(), example
    return printed.stdout.count("<end>")


def fenced(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S))


def python_members(owner):
    return {name: member for name, member in inspect.getmembers(owner) if not name.startswith("_")}


def test_python_help():
    owners = [pytf, Object.close, *(getattr(pytf, name) for name in pytf.__all__)]
    owners += [
        m
        for name in CLASSES
        for key, m in python_members(getattr(pytf, name)).items()
        if callable(m) and key not in ONE_LANGUAGE
    ]
    parse = doctest.DocTestParser().get_doctest
    tests = [
        parse(inspect.getdoc(owner), {"pytf": pytf, "np": np}, owner.__name__, None, 0)
        for owner in owners
    ]
    assert [test.name for test in tests if not test.examples] == []
    # This one releases every object in the process, so it gets a process of its own.
    succeeded(
        [
            sys.executable,
            "-c",
            "import doctest, pytf; r = doctest.DocTestRunner(); r.run(doctest.DocTestFinder().find(pytf.reset, globs=vars())[0]); assert r.tries and not r.failures",
        ]
    )
    assert run_doctests([test for test in tests if test.name != "reset"]) == 67


def test_octave_help(tmp_path):
    helps = {
        (kind, name): text
        for kind in reference["CLASSES"]
        for name, text in reference["octave_help"](kind).items()
    }
    helps["", "__tf_test_model__"] = re.sub(
        r"(?m)^## ?", "", (ROOT / "inst" / "__tf_test_model__.m").read_text()
    )
    examples = [example for text in helps.values() for example in reference["examples_in"](text)]
    assert run_octave_examples(examples, tmp_path) == len(helps) == 70
    assert "BatchSize" in octave("disp (get_help_text ('TFModel.predict'))").stdout


def test_the_manual_in_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parse = doctest.DocTestParser().get_doctest
    tests = [
        parse(fenced(page, "pycon"), {"pytf": pytf, "np": np}, page.name, None, 0) for page in PAGES
    ]
    assert run_doctests([test for test in tests if test.examples]) == 10


def test_the_manual_in_octave(tmp_path):
    scripts = [script for page in PAGES if (script := fenced(page, "octave"))]
    assert run_octave_examples(scripts, tmp_path) == 9


@pytest.mark.parametrize("kind", [*CLASSES, "pytf"])
def test_both_languages_have_the_same_members(kind):
    source = (ROOT / "inst" / f"{kind}.m").read_text()
    methods = set(re.findall(r"(?m)^ +function (?:.* = )?(\w+) \(", source)) - {kind}
    assert methods <= set(reference["octave_help"](kind))
    in_octave = {snake_case(name) for name in methods | set(re.findall(r"get\.(\w+)", source))}
    in_python = (
        set(pytf.__all__) - set(CLASSES)
        if kind == "pytf"
        else set(python_members(getattr(pytf, kind)))
    )
    assert in_octave ^ in_python <= set(ONE_LANGUAGE)


def test_the_shims_own_tests():
    counts = octave(
        'for file = glob ("TF_*[^t].m")\', [passed, all] = test (file{1}); assert (passed == all && all); end; disp (test ("TFModel.m"))',
        ROOT / "inst",
    )
    assert counts.stdout.split()[-1] == "1"
