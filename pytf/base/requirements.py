"""Comparing the installed packages with those that pyproject.toml asks for."""

import re
from collections.abc import Iterable

from pytf.base import installation
from pytf.base.installation import installed_version, minor_version, pip_command


def _declared(extras: Iterable[str] = ()) -> dict[str, str]:
    """Each requirement's text, by the name of its distribution."""
    import tomllib

    file = installation.OCTAVE_PACKAGE / "pyproject.toml"
    project = tomllib.loads(file.read_text("utf-8"))["project"]
    optional = [text for extra in extras for text in project["optional-dependencies"][extra]]
    return {re.split("[<>=]", text)[0]: text for text in project["dependencies"] + optional}


def _allows(requirement: str, version: str) -> bool:
    from packaging.requirements import Requirement

    return bool(version) and Requirement(requirement).specifier.contains(version, prereleases=True)


def _overlaid_tensorflows() -> list[str]:
    """The TensorFlow distributions in the folder that `import tensorflow` reaches first."""
    from importlib import metadata

    found = [
        each for name in installation.TENSORFLOWS for each in metadata.distributions(name=name)
    ]
    return [each.name for each in found if each.locate_file("") == found[0].locate_file("")]


def tensorflow_repair() -> str:
    """The commands that leave one whole TensorFlow, of the kind that the user chose."""
    declared = _declared()
    name, found = installation.tensorflow()
    wanted = declared["tensorflow"].replace("tensorflow", name)
    if found and _allows(wanted, found):
        wanted = f"{name}=={found}"
    install = pip_command("install", wanted, declared["numpy"])
    present = _overlaid_tensorflows()
    return f"{pip_command('uninstall', '-y', *present)} && {install}" if present else install


def reinstall_command(*distributions: str) -> str:
    """The command that writes these packages' files again, at the versions that they have."""
    pinned = [f"{name}=={installed_version(name)}" for name in distributions]
    return pip_command("install", "--force-reinstall", "--no-deps", *pinned)


def problems(extras: list[str]) -> list[str]:
    """What is missing or has the wrong version, each with its fix. `extras` are those installed."""
    declared = _declared(extras)
    name, version = installation.tensorflow()
    if len(overlaid := _overlaid_tensorflows()) > 1:
        both = " and ".join(f"{each} {installed_version(each)}" for each in overlaid)
        return [f"{both} are installed over each other; to keep {name}, run: {tensorflow_repair()}"]
    if not _allows(declared.pop("tensorflow"), version):
        state = f"{version} is not supported" if version else "is not installed"
        return [f"TensorFlow {state}; run: {tensorflow_repair()}"]
    found = []
    if declared.pop("tf-keras", None):
        keras2 = installed_version("tf-keras")
        if minor_version(keras2) != minor_version(version):
            fix = pip_command("install", "--no-deps", f"tf-keras=={minor_version(version)}.*")
            found.append(f"tf-keras {keras2} does not go with TensorFlow {version}; run: {fix}")
    unmet = {k: text for k, text in declared.items() if not _allows(text, installed_version(k))}
    if unmet:
        states = (f"{text} ({installed_version(k) or 'missing'})" for k, text in unmet.items())
        # Naming NumPy's range keeps pip from leaving it for another package's sake.
        fix = installation.install_command(*(unmet | {"numpy": declared["numpy"]}).values())
        found.append(f"pytf needs {', '.join(states)}; run: {fix}")
    return found
