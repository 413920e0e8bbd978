"""The command line: arguments in, exit status out."""

import argparse
import importlib
import os
import re
import sys
from collections.abc import Sequence

import pytf
from pytf.base import installation
from pytf.base.errors import Error, as_error
from pytf.base.tables import counted, table

_INTERRUPTED, _BROKEN_PIPE = 130, 141


def _in_module(arguments: argparse.Namespace) -> None:
    """These commands are imported only if they are run, to keep start-up fast."""
    importlib.import_module(f"pytf.cli.{arguments.name.partition('-')[0]}").main(arguments)


def _cache(arguments: argparse.Namespace) -> None:
    from pytf.convert import cache

    entries = cache.entries()
    total = f"{counted(len(entries), 'item')}, {sum(e.bytes for e in entries) / 1e6:.1f} MB"
    if arguments.clear or arguments.action == "clear":
        cache.clear()
        print(f"Removed {total}, from {cache.cache_folder()}")
    else:
        limit = f"at most {cache.most_bytes() / 1e9:g} GB"
        rows = table((entry.name, f"{entry.bytes / 1e6:.1f} MB") for entry in entries)
        print(f"{cache.cache_folder()}: {total}, of {limit}\n{rows}".rstrip())


def _doctor(_: argparse.Namespace) -> int:
    report = pytf.doctor()
    print(report)
    return 1 if report.problems else 0


def _names(text: str) -> list[str]:
    return text.split(",")


def line_numbers(text: str) -> list[int]:
    return list(map(int, _names(text)))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="pytf", description="Inspect and run TensorFlow models.")
    parser.add_argument("--version", action="version", version=f"pytf {installation.version()}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, summary: str, action: object = _in_module) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.set_defaults(command=action, name=name)
        return sub

    show = command("show", "list a model's signatures, and its file and network ops")
    run = command("run", "run a model on .npy, .npz, .mat, .csv, .tsv or .txt files")
    for sub in (show, run):
        sub.add_argument("model", metavar="MODEL")
        sub.add_argument("--trusted", action="store_true", help="let a Keras file run its own code")
        sub.add_argument(
            "--custom-objects",
            action="append",
            metavar="FILE",
            help="a Python file or module with the layers that a Keras file lacks",
        )
        sub.add_argument("--weights-file", metavar="FILE", help="the weights for an architecture")
        sub.add_argument(
            "--output-names",
            type=_names,
            default=(),
            metavar="NAMES",
            help="tensors to give, separated by commas",
        )
    run.add_argument(
        "--input-names", type=_names, default=(), metavar="NAMES", help="tensors to feed"
    )
    show.add_argument("--json", action="store_true", help="print JSON")
    run.add_argument(
        "inputs",
        nargs="*",
        metavar="INPUT",
        help="FILE, KEY=FILE, FILE:VARIABLE, or - for standard input",
    )
    run.add_argument("-o", "--output", metavar="OUT", help="default: CSV on standard output")
    run.add_argument("--tags", help="separated by commas; default: serve")
    run.add_argument("--signature")
    run.add_argument("--format", help="labels of the inputs' axes, such as SSCB")
    run.add_argument("--batch-size", type=int, metavar="ROWS", help="run this many rows at a time")
    tables = run.add_argument_group(
        "tables", "A column goes by its name, or its number from 1. Commas separate several."
    )
    for name, kind, meaning in (
        ("--columns", _names, "the columns that feed the model"),
        ("--keep", _names, "the columns to copy to the output"),
        ("--skip", line_numbers, "the numbers of lines to leave out"),
    ):
        tables.add_argument(name, type=kind, action="extend", default=[], help=meaning)
    tables.add_argument(
        "--header", action=argparse.BooleanOptionalAction, help="whether it has one"
    )
    tables.add_argument("--delimiter", default="", help="one character, or tab or space")
    tables.add_argument("--decimal-comma", action="store_true", help="read 1,250 as 1.25")
    tables.add_argument(
        "--codes",
        action=argparse.BooleanOptionalAction,
        help="whether its numbers are a quantized input's own integers, or values to quantize",
    )
    tables.add_argument("--encoding", default="UTF-8", help="such as cp1252; default: UTF-8")
    cache = command("cache", "show or clear the cache of converted models", _cache)
    cache.add_argument("action", nargs="?", choices=["show", "clear"])
    cache.add_argument("--clear", action="store_true", help="the same as the action clear")
    command("doctor", "try everything that is installed, and say how to fix what fails", _doctor)
    install = command("install-octave", "install the Octave package for this Python")
    octave = os.environ.get("OCTAVE_EXECUTABLE", "octave")
    install.add_argument("--octave", default=octave, metavar="PROGRAM")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        status = arguments.command(arguments) or 0
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except (Error, OSError, MemoryError) as problem:
        # Messages name an option as Octave and Python spell it.
        reason = re.sub(
            r"\w+ \((\w+)= in Python\)",
            lambda m: f"--{m[1]}".replace("_", "-"),
            as_error(problem).reason,
        )
        print(f"pytf {arguments.name}: {reason}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return status
