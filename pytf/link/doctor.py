"""What pytf runs on, and the fix for anything that is wrong."""

import os
import platform
import shutil
import sys

from pytf.base import installation
from pytf.base.errors import Error
from pytf.base.public import Record, pascal_case
from pytf.base.tables import table

# A core that Octave started fills these in.
this_core = {"reason": "it is the running interpreter", "log": "standard error"}


class Report(Record):
    def __repr__(self) -> str:
        rows = [
            (pascal_case(name), ", ".join(value) if isinstance(value, list) else value)
            for name, value in self.items()
            if name not in ("problems", "hints")
        ]
        notes = [f"Problem: {text}" for text in self.problems] or ["No problems found."]
        return "\n".join([table(rows, ""), *(f"Optional: {text}" for text in self.hints), *notes])


def doctor() -> Report:
    """Check the installation by running a model. The result is a dict that prints as a report.

    Its keys are `python`, `reason` (why that Python), `python_version`, `version`, `tensorflow`,
    `extras`, `devices`, `pid` (the core's process), `log`, `cache`, and `problems` and `hints`,
    each of which comes with its fix.

    >>> pytf.doctor()["problems"]
    []
    """
    from pytf.convert.cache import cache_folder
    from pytf.runtime.session import TF_Session

    problems, devices = [], []
    try:
        with TF_Session.from_saved_model(installation.sample_model()) as session:
            session.run("serving_default_x", [[1, 2, 3]], "StatefulPartitionedCall")
            devices = [device.name for device in session.devices()]
    except Error as error:
        again = installation.install_command("--force-reinstall", "tensorflow")
        broken = installation.installed_version("tensorflow")
        problems.append(f"{error.reason}; try: {again}" if broken else error.reason)
    cache = cache_folder()
    if not os.access(next(p for p in (cache, *cache.parents) if p.exists()), os.W_OK):
        problems.append(f"cannot write to '{cache}'; set PYTF_CACHE to a folder of yours")
    extras = [extra for extra in installation.EXTRAS if installation.has_extra(extra)]
    hints = [
        f"for the extra '{extra}', run {installation.extra_command(extra)}"
        for extra in installation.EXTRAS
        if extra not in extras
    ]
    if not (shutil.which("octave") or "PYTF_CHOSEN_AS" in os.environ):
        hints.append("pytf.octave() needs Octave 7.3 or later on the PATH")
    return Report(
        python=sys.executable,
        reason=this_core["reason"],
        python_version=platform.python_version(),
        version=installation.version(),
        tensorflow=installation.installed_version("tensorflow"),
        extras=extras,
        devices=devices,
        pid=os.getpid(),
        log=this_core["log"],
        cache=str(cache),
        hints=hints,
        problems=problems,
    )


def with_text() -> tuple[Report, str]:
    """For Octave, which cannot print a struct as a report."""
    report = doctor()
    return report, repr(report)
