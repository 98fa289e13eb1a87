"""Gathers the files of the .mcpb bundle in a new folder. `make bundle` runs it, and packs them."""

import shutil
import sys
import tomllib
from pathlib import Path
from typing import Any

import tomlkit

from miimemory import __version__
from plugins.generate import ROOT

IGNORE = shutil.ignore_patterns("__pycache__")


def copy_source(folder: Path) -> dict[str, Any]:
    """Copy the program's packages and its licence, and return what pyproject.toml says."""
    ours = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    for package in ours["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]:
        shutil.copytree(ROOT / package, folder / package, ignore=IGNORE, dirs_exist_ok=True)
    shutil.copy(ROOT / "LICENSE", folder)
    return ours


def gather(folder: Path) -> None:
    """Copy the program's source and the manifest, and list the libraries that uv is to install."""
    shutil.copytree(ROOT / "plugins/bundle", folder, ignore=IGNORE)
    ours = copy_source(folder)
    project = {
        "name": "mii-memory-bundle",
        "version": __version__,
        "requires-python": ours["project"]["requires-python"],
        "dependencies": ours["project"]["dependencies"],
    }
    (folder / "pyproject.toml").write_text(tomlkit.dumps({"project": project}), "utf-8")


if __name__ == "__main__":
    gather(Path(sys.argv[1]))
