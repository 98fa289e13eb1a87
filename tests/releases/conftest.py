import gzip
import hashlib
import json
from pathlib import Path

import pytest

from tests.releases.laptop import KNOWLEDGE, RECORDED_ROOT, STORE, Laptop, relocate
from tests.support import COMMAND, LAUNCHER
from tests.teams.conftest import team  # noqa: F401 (a fixture)

RECORDINGS = sorted(each.parent for each in Path(__file__).parents[1].glob("data/*/calls.jsonl"))


class Recording:
    """One folder of tests/data that record.py wrote, read as if it had been made at `root`."""

    def __init__(self, folder, root):
        self.folder, self.root = folder, root

    def files(self, name="files.json"):
        return json.loads(self._text(name))

    def lines(self, name):
        return [json.loads(line) for line in self._text(name).splitlines()]

    def unpack(self, name, target):
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(gzip.decompress((self.folder / name).read_bytes()))
        relocate(target, RECORDED_ROOT, str(self.root))

    def _text(self, name):
        text = (self.folder / name).read_text("utf-8")
        return text.replace(f"{RECORDED_ROOT}/", f"{self.root}/")


@pytest.fixture(params=RECORDINGS, ids=lambda folder: folder.name)
def recording(request, tmp_path):
    return Recording(request.param, tmp_path.resolve())


@pytest.fixture
def laptop(recording, model_folder):
    """The machine as the release left it, with today's command in the release's place."""
    laptop = Laptop(recording.root, COMMAND, LAUNCHER.popen)
    laptop.write(recording.files("project.json"))
    laptop.commit_project()
    laptop.write(recording.files())
    store = laptop.root / STORE
    recording.unpack("store.db.gz", store)
    # The released rule for an index's place. If today's differs, users' indexes are not found.
    laptop.index = laptop.root / KNOWLEDGE / key(store) / f"project-{key(laptop.project)}.db"
    recording.unpack("knowledge.db.gz", laptop.index)
    return laptop


def key(path):
    return hashlib.sha256(bytes(path)).hexdigest()[:16]
