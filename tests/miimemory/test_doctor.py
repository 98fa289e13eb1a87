"""What `doctor` does about the indexes of a project and of notes."""

import pytest

from knowledge import operations
from knowledge.index import sources
from knowledge.searching import search
from miimemory import doctor
from tests.knowledge.damaging import damage


@pytest.fixture
def caller(here, settings, monkeypatch, tmp_path_factory):
    """A person with an analysed project, a folder of notes, and an empty home folder."""
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.delenv("CODEX_HOME", raising=False)
    settings.STORE, settings.EMBEDDINGS = str(here.path), "none"
    for name, text in {"shop/a.py": "def brew(): pass", "notes/Tea.md": "Steep it."}.items():
        (here.folder / name).parent.mkdir()
        (here.folder / name).write_text(text)
    here.move(here.folder / "shop")
    operations.analyze(here.caller)
    operations.index_notes(here.caller, here.folder / "notes")
    return here.caller


def result(caller, check):
    [found] = [each for each in doctor.results(caller) if each.check == check]
    return found


def test_damage_to_a_projects_index_is_named_and_rebuilt(caller):
    for how in ("cut to nothing", "page", "keywords gone"):
        damage(sources.project(caller).file, how)
        found = result(caller, "knowledge")
        assert (found.ok, "is damaged" in found.detail, "rebuilt" in found.detail) == (True,) * 3
        assert search(caller, "brew")["hits"][0]["ref"] == "a.py#brew", how
    assert "damaged" not in result(caller, "knowledge").detail


@pytest.mark.parametrize("how", ["cut to nothing", "header"])
def test_an_index_of_notes_is_rebuilt_although_it_has_lost_its_folder(caller, how):
    [source] = sources.all_notes(caller)
    damage(source.file, how)
    assert "rebuilt" in result(caller, "notes").detail
    assert search(caller, "steep")["hits"][0]["text"] == "Steep it."


def test_notes_whose_folder_is_away_are_not_forgotten(caller):
    [source] = sources.all_notes(caller)
    damage(source.file, "header")
    source.root.rename(source.root.with_name("away"))
    found = result(caller, "notes")
    assert (found.ok, "cannot be rebuilt" in found.detail) == (False, True)
    assert sources.all_notes(caller) == [source]


def test_an_index_of_notes_whose_folder_is_unknown_is_named_and_deleted(caller):
    [source] = sources.all_notes(caller)
    source.file.with_suffix(".root").unlink()  # Release 0.4.0 wrote none.
    damage(source.file, "header")
    found = result(caller, "notes")
    assert (found.ok, str(source.file) in found.detail) == (False, True)
    assert sources.all_notes(caller) == []
