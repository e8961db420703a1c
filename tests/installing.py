"""Environments that hold only what pyproject.toml asks for. They link to this one's packages, so nothing is fetched."""

import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

from tests.running import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = {name: wanted for name, wanted in PROJECT["optional-dependencies"].items() if name != "dev"}


def _distributions(requirements, extra, found):
    for wanted in map(Requirement, requirements):
        if wanted.marker is None or wanted.marker.evaluate({"extra": extra}):
            package = distribution(wanted.name)
            for part in ["", *wanted.extras]:
                if (package.name, part) not in found:
                    found[package.name, part] = package
                    _distributions(package.requires or [], part, found)
    return found.values()


def built(kind, folder, source=ROOT):
    """An `sdist` or a `wheel`."""
    command = [sys.executable, "-m", "hatchling", "build", "--target", kind, "--directory", folder]
    subprocess.run(command, cwd=source, check=True, capture_output=True)
    return next(folder.glob("*.whl" if kind == "wheel" else "*.tar.gz"))


def base_install(folder, wheel):
    """The Python of a new environment that has the wheel and its dependencies, and no extra."""
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    packages = _distributions(PROJECT["dependencies"], "", {})
    entries = {package.locate_file(file.partition("/")[0]) for package in packages for file in _files(package)}
    for entry in entries:
        if entry.name not in ("..", "__pycache__"):
            (site / entry.name).symlink_to(entry)
    python = folder / "bin" / "python"
    install = ["install", "--quiet", "--no-index", "--no-compile", wheel]
    subprocess.run([sys.executable, "-m", "pip", "--python", python, *install], check=True)
    return python


def _files(package):
    return (line.partition(",")[0] for line in package.read_text("RECORD").splitlines())
