import shutil
import subprocess
from dataclasses import replace

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from memories.errors import InvalidError
from memories.models import Ledger
from memories.records import Query
from memories.text import times
from tests.support import DATABASES, assert_sound, read_lines, tree

pytestmark = DATABASES

AWKWARD = st.one_of(
    st.sampled_from(
        [
            *(
                "ADR 7: queues",
                "2031-04-09",
                "no",
                "3.10",
                "null",
                "~",
                "1e3",
                "#tag",
                "../x",
                "*a",
            ),
            *("a\n---\nb", "---\ntitle: x\n---", "a\r\nb\rc", "Đà Nẵng → 東京 🙂", "[x", "'\"\\"),
            *("a\u2028b\x85c\ufeff", "<<<<<<< a\nb\n=======\nc\n>>>>>>> d", "index", "CON", "a, b"),
        ]
    ),
    st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1).filter(str.strip),
)
EXTRA = st.dictionaries(
    st.sampled_from(["aliases", "Uuid", "x y", "x-y"]) | AWKWARD,
    st.recursive(
        st.none() | st.booleans() | st.integers(-9, 9) | st.just(1e-7) | AWKWARD,
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(AWKWARD, inner, max_size=2),
        max_leaves=4,
    ),
    max_size=2,
)


def file_of(folder, word):
    [path] = [each for each in folder.rglob("*.md") if word in each.name]
    return path


def rewrite(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def steps(run):
    assert not run.problems
    return sorted((action, memory) for action, _, memory in run.steps)


@settings(max_examples=30)
@pytest.mark.parametrize("form", ["jsonl", "vault"])
@given(texts=st.lists(AWKWARD, min_size=3, max_size=5), extra=EXTRA)
def test_a_store_comes_back_whole(here, form, texts, extra):
    def found():
        reader = replace(here.caller, read_only=True)
        hits = (here.store.search(reader, Query(text)).hits for text in texts)
        return [[(hit.record, round(hit.score, 5)) for hit in each] for each in hits]

    here.start_again()
    shutil.rmtree(here.folder / "vault", ignore_errors=True)
    (here.folder / "a.py").touch()
    a, b, c = texts[:3]
    for text in texts:
        here.set(text, b[:50], "x", title=c[:50], metadata=a, source=b, allow_secrets=True)
    here.edit(
        1, content=f"{b} again", files=["a.py"], mode="session", mode_ref=c, allow_secrets=True
    )
    here.forget(here.set("Forgotten", expires=("time", "7d")))
    here.act(here.set("Superseding", supersedes=1, expires=("usage", "9")), "confirm")
    here.set("Proposed", propose=True)
    typed = {"type": "memory", "uuid": "1" * 32, "created_at": "2024-01-01", "extra": extra}
    assert not here.load([{"content": f" {a}\n", **typed}]).problems
    here.store.set_alert(here.caller, "s", "Look")
    here.search("superseding")
    before, lines = found(), read_lines(here.export())
    source = here.vault() if form == "vault" else here.export()
    files = tree(here.folder / "vault")

    here.start_again()
    report = here.load(source)
    assert not report.problems
    assert (read_lines(here.export("again.jsonl")), found()) == (lines, before)
    assert_sound()
    if form == "vault":
        assert (steps(here.sync()), tree(source)) == ([], files)


def test_files_are_plain_yaml_with_stable_names_and_quiet_diffs(here):
    here.set("Deploys go out\n\n---\n\non Tuesdays", "no", "3.10", title="ADR 7: queues")
    folder = here.vault()
    first, path = tree(folder), file_of(folder, "adr-7-queues")
    keys = yaml.safe_load(path.read_text().split("\n---\n")[0])
    assert (keys["title"], keys["tags"]) == ("ADR 7: queues", ["no", "3.10"])
    assert tree(here.vault()) == tree(here.vault("fresh")) == first
    here.search("deploys")
    changed = [name for name, data in tree(here.vault()).items() if data != first[name]]
    assert changed == [f"stores/{Ledger.objects.get().uuid}.jsonl"]
    here.edit(1, title="Other")
    assert tree(here.vault()).keys() == tree(here.vault("later")).keys() == first.keys()


def test_changes_go_both_ways(here):
    with here.as_agent():
        for text in ("Ants dig", "Bees fly", "Cats nap", "Dogs bark", "Eels swim", "Foxes hunt"):
            here.set(text, expires=("time", "7d"))
    folder = here.vault()
    rewrite(file_of(folder, "ants"), "Ants dig", "Ants build hills")
    here.edit(2, content="Bees dance")
    file_of(folder, "cats").unlink()
    here.forget(4)
    file_of(folder, "eels").rename(folder / "Eels, moved.md")
    rewrite(folder / "Eels, moved.md", 'value: "7d"', "value: 30d")
    shutil.copy(file_of(folder, "foxes"), folder / "copy.md")
    rewrite(folder / "copy.md", "Foxes hunt", "Geese honk")
    (folder / "new.md").write_text("---\nTags: birds, Night\naliases: [Owl]\n---\nOwls hoot")

    before, sequence = tree(folder), Ledger.objects.get().sequence
    plan = [action for action, _ in steps(here.sync(dry=True))]
    assert (tree(folder), Ledger.objects.get().sequence) == (before, sequence)
    done = steps(here.sync())
    assert done == [
        *(("add", 7), ("add", 8), ("forget", 3), ("remove", None)),
        *(("update", 1), ("update", 5), ("write", 2)),
    ]
    assert plan == [action for action, _ in done]
    assert (here.ids("hills")[0], here.show(1).body.written_by) == (1, "person")
    eels = here.show(5).body
    assert (eels.written_by, (eels.expiration.ends_at - times.now()).days) == ("agent", 29)
    assert "Bees dance" in file_of(folder, "bees").read_text()
    assert (here.show(6).body.content, here.show(7).body.tags) == ("Foxes hunt", ("birds", "night"))
    assert "\naliases:\n  - Owl\n" in (folder / "new.md").read_text()
    assert steps(here.sync()) == []
    here.restore(3)
    assert steps(here.sync()) == [("write", 3)]
    assert_sound()


def test_when_both_changed_both_texts_are_kept(here):
    here.set("Port 6380")
    here.set("Ants dig")
    folder = here.vault()
    rewrite(file_of(folder, "port"), "Port 6380", "Port 7000")
    here.edit(1, content="Port 6381")
    file_of(folder, "ants").unlink()
    here.edit(2, content="Ants build")
    assert steps(here.sync()) == [("conflict", 1), ("write", 2), ("write", 3)]
    assert here.show(1).body.content == "Port 6381"
    assert here.accept(3).body.content == "Port 7000"
    assert steps(here.sync()) == [("remove", None), ("write", 1)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_saving_a_file_another_way_is_no_edit(here, encoding):
    here.set("Café\nau lait", title="2031-04-09")
    path = file_of(here.vault(), "2031")
    path.write_bytes(path.read_text().rstrip().replace("\n", "\r\n").encode(encoding))
    assert (steps(here.sync()), here.show(1).version) == ([], 1)
    here.edit(1, content="Tea")
    assert steps(here.sync()) == [("write", 1)]


def test_a_missing_or_emptied_folder_and_a_broken_file_lose_nothing(here):
    here.load([{"content": text} for text in ("Ants dig", "Bees fly")])
    folder = here.vault()
    folder.rename(away := here.folder / "away")
    with pytest.raises(InvalidError, match="missing"):
        here.sync()
    away.rename(folder)
    (folder / "memories").rename(away)
    with pytest.raises(InvalidError, match="lost all"):
        here.sync()
    away.rename(folder / "memories")
    broken = file_of(folder, "ants")
    rewrite(broken, "tags:", "tags: [")
    here.edit(1, content="Ants build")
    before = broken.read_text()
    [problem] = here.sync().problems
    assert problem.startswith(f"memories/{broken.name}: Its frontmatter is not valid YAML")
    assert (broken.read_text(), here.ids("")) == (before, [2, 1])


def test_an_export_overwrites_nothing_that_is_not_its_own(here, cli):
    here.set("Ants dig")
    (here.folder / "theirs").mkdir()
    (here.folder / "theirs/notes.md").write_text("Mine")
    for kind in ("vault", "okf"):
        assert "holds other files" in cli.error("export", "theirs", "--format", kind)
    folder = here.vault()
    rewrite(file_of(folder, "ants"), "Ants dig", "Edited")
    here.edit(1, content="Ants build")
    done = cli.run("export", "vault", "--format", "vault")
    assert (done.returncode, "`sync` takes it in" in done.stderr) == (1, True)
    assert "Edited" in file_of(folder, "ants").read_text()

    shutil.rmtree(folder / "memories")
    (folder / "memories").symlink_to(here.folder / "theirs")
    assert "leads outside" in cli.error("export", "vault", "--format", "vault")
    assert tree(here.folder / "theirs") == {"notes.md": b"Mine"}


def test_a_limited_vault_stays_limited(here):
    here.set("Ants dig", "shared", mode="workspace", mode_ref="a")
    here.set("Private words", "shared", mode="workspace", mode_ref="b")
    here.forget(here.set("Private too", "other", mode="workspace", mode_ref="a"))
    here.store.set_alert(here.caller, "s", "Private alert")
    folder = here.vault(mode="workspace", reference="a", tags=("shared",))
    (folder / "new.md").write_text("---\ntags: own\n---\nBees fly")
    here.sync()
    assert here.ids("", mode="workspace", reference="a", tags=["shared"]) == [4, 1]
    assert b"Private" not in b"".join(tree(folder).values())


def test_a_purge_reaches_the_vault_at_the_next_sync(here):
    here.load([{"content": text} for text in ("Xylophone secret", "Bees fly")])
    folder = here.vault()
    assert str(folder) in here.purge(1)[0]
    assert b"xylophone" not in subprocess.check_output(["cat", *here.folder.glob(".mii*")]).lower()
    assert steps(here.sync()) == [("remove", None)]
    assert b"xylophone" not in b"".join(tree(folder).values()).lower()


@pytest.mark.parametrize(
    ("written", "title", "tags", "content"),
    [
        ("---\ntitle: Fix bug #12\ntags: #a #b\n---\nText", "Fix bug #12", ("a", "b"), "Text"),
        ("---\ntags:\n  - #a\nowner: Ana\n---\n\n    code\nText", "", ("a",), "    code\nText"),
        *(
            (text, "", ("note",), text)
            for text in (
                "---\n# Shopping\n---\nmilk",
                "---\n\n## Rule\nNote: never push\n\n---\nother",
                "Markers:\n<<<<<<< a\nb\n=======\nc\n>>>>>>> d",
            )
        ),
    ],
)
def test_an_added_file_loses_none_of_its_text(here, written, title, tags, content):
    (here.vault() / "new.md").write_text(written)
    assert (steps(here.sync()), steps(here.sync())) == ([("add", 1)], [])
    body = here.show(1).body
    assert (body.title, body.tags, body.content) == (title, tags, content)
    assert body.extra == ({"owner": "Ana"} if "Ana" in written else {})


def test_a_copy_or_a_broken_rename_never_takes_the_originals_place(here):
    here.load([{"content": text} for text in ("Bees fly", "Cats nap")])
    folder = here.vault()
    shutil.copy(file_of(folder, "bees"), folder / "a.md")
    rewrite(folder / "a.md", "Bees fly", "Ants dig")
    here.start_again()
    here.load(folder)
    assert [here.show(n).body.content for n in (1, 2, 3)] == ["Bees fly", "Cats nap", "Ants dig"]
    rewrite(file_of(folder, "cats").rename(folder / "renamed.md"), "tags:", "tags: [")
    assert (len(here.sync().problems), here.show(2).body.state) == (1, "live")
