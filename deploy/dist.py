"""Builds a wheel that holds the default model, and so needs no network. `make dist` runs it."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import tomlkit

from plugins.gather import copy_source
from plugins.generate import ROOT
from weights import ModelError, download


def gather(folder: Path) -> None:
    """Copy the source and the model into a folder, as a project that states both licences."""
    model = download.fetch_default(insist=True)
    for name in download.FILES:
        target = folder / download.PACKAGED.relative_to(ROOT) / name
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(model / name, target)
    ours = copy_source(folder)
    shutil.copy(ROOT / "README.md", folder)
    shutil.copy(ROOT / "deploy/MODEL-LICENSE", folder)
    ours["project"]["license"] = "MIT AND Apache-2.0"
    ours["project"]["license-files"] = ["LICENSE", "MODEL-LICENSE"]
    (folder / "pyproject.toml").write_text(tomlkit.dumps(ours), "utf-8")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        try:
            gather(Path(folder))
        except ModelError as error:
            raise SystemExit(f"No wheel was built: {error}.") from error
        command = [sys.executable, "-m", "build", "--wheel", "--outdir", sys.argv[1], folder]
        raise SystemExit(subprocess.call(command))


if __name__ == "__main__":
    main()
