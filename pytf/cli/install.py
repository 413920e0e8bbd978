"""`pytf install-octave`: the Octave package, tied to this interpreter."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from pytf.base.errors import UnavailableError
from pytf.base.installation import OCTAVE_PACKAGE

# Without -local, root would install it for every user, tied to a Python that is root's own.
_INSTALL = r"""
pkg ("install", "-local", getenv ("PYTF_ARCHIVE"));
printf ("Installed the Octave package in %s\n", pkg ("list", "pytf"){1}.dir);
"""


def main(arguments: argparse.Namespace) -> None:
    if not shutil.which(octave := arguments.octave):
        raise UnavailableError(
            f"'{octave}' was not found; install Octave, or name it with --octave"
        )
    with tempfile.TemporaryDirectory(prefix="pytf-") as scratch:
        package = Path(scratch, "pytf")
        shutil.copytree(OCTAVE_PACKAGE / "inst", package / "inst")
        for name in ("COPYING", "DESCRIPTION", "INDEX", "NEWS"):
            shutil.copy(OCTAVE_PACKAGE / name, package)
        (package / "inst" / "interpreter").write_bytes(os.fsencode(sys.executable))
        archive = shutil.make_archive(str(package), "gztar", scratch, "pytf")
        finished = subprocess.run(
            [octave, "--no-history", "--quiet", "--eval", _INSTALL],
            env=os.environ | {"PYTF_ARCHIVE": archive},
            stdin=subprocess.DEVNULL,
        )
    if finished.returncode:
        raise UnavailableError("Octave could not install the package; its message is above")
    print(f"It uses {sys.executable}. In Octave, run: pkg load pytf")
