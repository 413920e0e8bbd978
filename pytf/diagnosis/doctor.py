"""What pytf runs on, and the fix for anything that is wrong."""

import importlib
import os
import platform
import shutil
import subprocess
import sys

from pytf.base import installation, requirements
from pytf.base.public import pascal_case
from pytf.base.results import Record
from pytf.base.tables import table


class Report(Record):
    """The findings, which print as a table."""

    def __repr__(self) -> str:
        rows = [
            (pascal_case(name), ", ".join(value) if isinstance(value, list) else value)
            for name, value in self.items()
            if name not in ("problems", "hints")
        ]
        notes = [f"Problem: {text}" for text in self.problems] or ["No problems found."]
        return "\n".join([table(rows, ""), *(f"Optional: {text}" for text in self.hints), *notes])


def _hosting_problems() -> list[str]:
    # In a process of its own, because importing oct2py starts an Octave that stays.
    code = (
        "import sys; sys.path.insert(0, sys.argv[1]); import pytf\n"
        "with pytf.octave() as octave: octave.predict(pytf.TFModel(pytf.sample_model()), [1, 2, 3])"
    )
    words = [sys.executable, "-P", "-c", code, str(installation.PACKAGE.parent)]
    tried = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    if not tried.returncode:
        return []
    cause = tried.stderr.strip().rpartition("\n")[2] or f"status {tried.returncode}"
    return [f"pytf.octave() fails ({cause}); set OCTAVE_EXECUTABLE to an Octave 7.3 or later"]


def doctor() -> Report:
    """Check the installation. The result is a dict that prints as a report.

    It checks the versions of the packages, runs a model, converts a Keras file, derives a gradient,
    and tries each installed extra and Octave. That takes some seconds.

    Its keys are `python`, `reason` (why that Python), `python_version`, `version`, `tensorflow`,
    `extras`, `devices`, `pid` (the core's process), `log`, `cache`, and `problems` and `hints`,
    each of which comes with its fix.

    >>> pytf.doctor()["problems"]
    []
    """
    # The user may have installed something since this process last looked.
    importlib.invalidate_caches()
    installation.installed_version.cache_clear()
    extras = [extra for extra in installation.EXTRAS if installation.has_extra(extra)]
    hints = [
        f"for the extra '{extra}', run {installation.extra_command(extra)}"
        for extra in installation.EXTRAS
        if extra not in extras
    ]
    problems, cache = requirements.problems(extras), ""
    devices: list[str] = []
    if not problems:
        # Only now is it known that these can be imported.
        from pytf.convert.cache import cache_folder
        from pytf.diagnosis import trials

        devices, problems = trials.try_all(extras)
        cache = str(folder := cache_folder())
        if not os.access(next(p for p in (folder, *folder.parents) if p.exists()), os.W_OK):
            problems.append(f"cannot write to '{cache}'; set PYTF_CACHE to a folder of yours")
    if "PYTF_CHOSEN_AS" not in os.environ:
        if not (os.environ.get("OCTAVE_EXECUTABLE") or shutil.which("octave")):
            hints.append("pytf.octave() needs Octave 7.3 or later on the PATH")
        elif not problems:
            problems += _hosting_problems()
    # A core that Octave started has the two variables below.
    return Report(
        python=sys.executable,
        reason=os.environ.get("PYTF_CHOSEN_AS", "it is the running interpreter"),
        python_version=platform.python_version(),
        version=installation.version(),
        tensorflow=installation.tensorflow()[1],
        extras=extras,
        devices=devices,
        pid=os.getpid(),
        log=os.environ.get("PYTF_LOG", "standard error"),
        cache=cache,
        hints=hints,
        problems=problems,
    )


def with_text() -> tuple[Report, str]:
    """For Octave, which cannot print a struct as a report."""
    report = doctor()
    return report, repr(report)
