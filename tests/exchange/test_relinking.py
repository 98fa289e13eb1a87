"""`[[12]]` leads to the same memory after it has moved to a store that numbers it otherwise."""

import zipfile

import pytest

from memories.models import Memory
from memories.operations.related import links_in
from tests.support import assert_sound, tree, write_lines

FORMATS = pytest.mark.parametrize("form", ["jsonl", "vault", "okf", "vault.zip", "okf.zip"])


def linked_from(word):
    """The first word of each memory that the one starting with `word` links to."""
    memory = Memory.objects.get(content__startswith=word)
    first_words = {}
    for each in Memory.objects.all():
        first_words[each.id] = first_words[each.uuid] = each.content.split()[0]
    return [first_words.get(link) for link in links_in(memory.content)]


def fill(store, count=4):
    store.load([{"content": f"Unrelated {number}"} for number in range(count)])


@pytest.fixture
def linked(use):
    store = use("a")
    store.purge(store.set("Leaves a gap"))
    store.set("Ants follow [[3]]", "part")
    store.set("Bees follow [[#2]] and [[4]]", "part")
    store.set("Cats nap")
    return store


@FORMATS
@pytest.mark.parametrize("others", [0, 4])
def test_links_follow_their_memory(linked, use, export, form, others):
    source = export(form)
    fill(use("b"), others)
    assert not linked.load(source).problems
    assert (linked_from("Ants"), linked_from("Bees")) == (["Bees"], ["Ants", "Cats"])
    assert linked.load(source).unchanged == 3
    assert_sound()
    back = export(form)
    assert use("a").load(source).unchanged == 3
    assert linked.load(back).updated == 0


@FORMATS
def test_a_link_out_of_a_partial_export_waits_for_its_memory(linked, use, export, form):
    part, whole = export(form, tags=("part",)), export(form)
    fill(use("b"))
    linked.load(part)
    assert linked_from("Bees") == ["Ants", None]
    linked.load(whole)
    assert linked_from("Bees") == ["Ants", "Cats"]


@FORMATS
def test_code_stays_and_a_link_to_nothing_leads_nowhere(use, export, form):
    store = use("a")
    store.set("First")
    code = "rows[[1]], f([[1]]), `x = [[1]]`, [[202401011200]]\n```\n[[1]]\n```"
    store.set(f"See [[3]]: {code}")
    source = export(form)
    fill(use("b"))
    assert any("[[3?]]" in each for each in store.load(source).notices)
    assert Memory.objects.get(content__startswith="See").content == f"See [[3?]]: {code}"


def test_links_follow_through_a_shared_vault_which_then_rests(linked, use):
    folder = linked.vault()
    fill(use("b"))
    for name in "bab":
        assert not use(name).sync().problems
        assert (linked_from("Ants"), linked_from("Bees")) == (["Bees"], ["Ants", "Cats"])
    files = tree(folder / "memories")
    assert [use(name).sync().steps for name in "ab"] == [[], []]
    assert tree(folder / "memories") == files
    assert not Memory.objects.filter(state="candidate").exists()


def test_links_between_printed_lines_follow_and_others_mean_this_store(use):
    store = use("a")
    fill(store)
    lines = [
        {"id": 1, "content": "Ants follow [[2]]", "tags": ["a"]},
        {"id": 2, "content": "Bees follow [[1]]", "tags": ["a"]},
        {"content": "Cats follow [[1]]", "tags": ["a"]},
    ]
    path = write_lines(store.folder / "printed.jsonl", lines)
    assert [store.load(path).added, store.load(path).added] == [3, 0]
    found = [linked_from(word) for word in ("Ants", "Bees", "Cats")]
    assert found == [["Bees"], ["Ants"], ["Unrelated"]]


def test_links_between_numbered_notes_follow(use):
    store = use("a")
    fill(store)
    with zipfile.ZipFile(path := store.folder / "notes.zip", "w") as archive:
        archive.writestr("1.md", "Ants follow [[2]]")
        archive.writestr("2.md", "Bees follow [[1]]")
    assert [store.load(path).added, store.load(path).added] == [2, 0]
    assert (linked_from("Ants"), linked_from("Bees")) == (["Bees"], ["Ants"])
