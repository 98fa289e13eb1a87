import time

import pytest

from memories.rules import disk, watched_files


def settle():
    """Until a change is older than the file system's tick, nothing is taken on trust."""
    time.sleep(0.05)


@pytest.fixture
def watching(here, settings):
    settings.EMBEDDINGS = "none"
    (here.folder / "src").mkdir()
    (here.folder / "src/edited").write_text("before")
    (here.folder / "src/link").symlink_to("../target")
    here.set("Edited", expires=("file_pristine", "src/edited"))
    here.set("Missing", expires=("file_exist", "src/missing"))
    here.set("Deep", expires=("file_exist", "new/folder/file"))
    here.set("Dangling", expires=("file_exist", "src/link"))
    (here.folder / "src/edited").write_text("after!")
    settle()
    return here


def test_an_answer_is_reused_while_no_file_has_changed(watching, monkeypatch):
    assert watched_files.failing(watching.caller) == {1, 2, 3, 4}
    monkeypatch.delattr(disk.Disk, "ask")
    (watching.folder / "src/unrelated").touch()
    assert watched_files.failing(watching.caller) == {1, 2, 3, 4}


@pytest.mark.parametrize(
    ("memory_id", "path"),
    [(1, "src/edited"), (2, "src/missing"), (3, "new/folder/file"), (4, "target")],
)
def test_a_change_to_a_file_shows_at_once(watching, memory_id, path):
    assert watching.tags() == watching.tags() == {}
    file = watching.folder / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("before")
    assert (watching.tags(), watching.ids()) == ({"note": 1}, [memory_id])
    file.unlink()
    assert (watching.tags(), watching.ids()) == ({}, [])
