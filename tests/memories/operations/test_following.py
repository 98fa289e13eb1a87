"""Memories follow a checkout that is renamed or moved, and no other project gets them."""

import contextlib
import json
import shlex
import shutil
import sqlite3

import pytest

from memories import database
from memories.index import indexing
from memories.operations import following, former_workspaces, workspaces
from memories.records import Scope
from memories.text import times
from tests.support import DATABASES, assert_sound, git, repository, sqlite_steps

REMOTE = "git@example.com:acme/shop.git"


@pytest.fixture(autouse=True)
def no_model(settings, monkeypatch):
    settings.EMBEDDINGS = "none"
    monkeypatch.setenv("MII_MEMORY_EMBEDDINGS", "none")


def project(folder, remote=None, text="shop"):
    """A repository with a file. Its history depends on `text`."""
    git(folder, "init")
    (folder / "money.py").write_text(f"# {text}\n")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Start")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def remembered(here, remote=REMOTE):
    """The repository `shop`, with memory 1."""
    here.move(shop := project(here.folder / "shop", remote))
    here.set("Prices are in cents.", mode="workspace")
    return shop


def as_release_04_wrote_it():
    database.execute("UPDATE memories_workspace SET stamp = NULL")


def seen_from(here, folder):
    """The ids that a search finds there, and whether it tells of an old path."""
    here.move(folder)
    found = here.search(here=True)
    return sorted(hit.record.id for hit in found.hits), "workspace move" in str(found.notices)


def clone(source, folder):
    git(source, "clone", source, folder)
    git(folder, "remote", "set-url", "origin", REMOTE)
    return folder


@DATABASES
@pytest.mark.parametrize("remote", [REMOTE, None])
def test_all_that_belongs_to_a_renamed_repository_follows_it(here, remote):
    shop = remembered(here, remote)
    here.act(1, "anchor")
    here.set("Rounding is in here", mode="session", files=["money.py"])
    here.set("While it is unchanged", expires=("file_pristine", "money.py"))
    here.forget(here.set("Prices are in euros.", mode="workspace"))
    candidate = here.set("Tax is added last.", mode="workspace", propose=True)
    here.move(repository(here.folder / "other"))
    outside = here.set("Named from afar", expires=("file_exist", str(shop / "money.py")))
    before = times.now().isoformat()

    here.move(webshop := shop.rename(here.folder / "webshop"))
    with here.as_agent(reviewed=True):
        found = here.search(here=True)
    assert {hit.record.id for hit in found.hits} == {1, 2, 3, outside}
    assert not found.notices
    assert not any(hit.record.stale for hit in found.hits)
    assert {each.id for each in here.store.covering(here.caller, ["money.py"])} >= {2, 3}
    assert {here.show(each).body.mode_ref for each in (1, 4, candidate)} == {str(webshop)}
    assert here.ids("cents", here=True, as_of=before) == [1]
    last = here.store.revisions(here.caller, 1)[-1]
    assert (last.action, last.actor_kind) == ("move", "agent")
    assert 1 in seen_from(here, webshop.rename(shop))[0]
    assert_sound()


def test_a_copy_or_a_clone_takes_nothing_from_the_original(here):
    shop = remembered(here)
    copy = shutil.copytree(shop, here.folder / "copy")
    second = clone(shop, here.folder / "second")
    assert seen_from(here, copy) == seen_from(here, second) == ([], False)
    third = clone(shop, here.folder / "third")
    webshop = shop.rename(here.folder / "webshop")
    assert seen_from(here, third) == ([], True)
    assert seen_from(here, webshop) == ([1], False)
    assert seen_from(here, third) == ([], False)


@pytest.mark.parametrize("old_store", [False, True])
def test_another_repository_of_the_same_name_gets_none(here, old_store):
    shop = remembered(here)
    if old_store:
        as_release_04_wrote_it()
    shutil.rmtree(shop)
    assert seen_from(here, project(here.folder / "other/shop", text="other")) == ([], False)


@pytest.mark.parametrize("newcomer_is_first", [False, True])
@pytest.mark.parametrize(("remote", "old_store"), [(REMOTE, False), (None, False), (REMOTE, True)])
def test_another_project_at_the_old_path_is_kept_apart(here, remote, old_store, newcomer_is_first):
    shop = remembered(here, remote)
    if old_store:
        as_release_04_wrote_it()
    webshop = shop.rename(here.folder / "webshop")
    project(shop, text="other")
    if not newcomer_is_first:
        assert seen_from(here, webshop) == ([1], False)
    assert seen_from(here, shop) == ([], newcomer_is_first)
    here.set("This one is a blog.", mode="workspace")
    assert seen_from(here, webshop) == ([1], False)
    assert seen_from(here, shop) == ([2], False)
    assert_sound()


def test_two_projects_can_swap_their_folders(here):
    shop = remembered(here)
    here.move(blog := project(here.folder / "blog", text="blog"))
    here.set("This one is a blog.", mode="workspace")
    spare = shop.rename(here.folder / "spare")
    blog.rename(shop)
    spare.rename(blog)
    assert (seen_from(here, shop)[0], seen_from(here, blog)[0]) == ([2], [1])


def test_a_new_clone_or_a_new_history_at_the_same_path_keeps_the_memories(here):
    shop = remembered(here)
    kept = shop.rename(here.folder / "kept")
    clone(kept, shop)
    assert seen_from(here, kept) == ([], True)
    assert seen_from(here, shop) == ([1], False)
    shutil.rmtree(shop / ".git")
    assert seen_from(here, project(shop, text="anew")) == ([1], False)


@pytest.mark.parametrize(("remote", "expected"), [(REMOTE, ([1], False)), (None, ([], True))])
def test_a_store_without_stamps_follows_only_by_the_origin(here, remote, expected):
    shop = remembered(here, remote)
    as_release_04_wrote_it()
    assert seen_from(here, clone(shop, here.folder / "second")) == ([], False)
    webshop = shop.rename(here.folder / "webshop")
    assert seen_from(here, clone(webshop, here.folder / "later")) == ([], True)
    assert seen_from(here, webshop) == expected


def test_a_folder_outside_git_is_only_told(here):
    (notes := here.folder / "notes").mkdir()
    here.move(notes)
    here.set("Chapters start on odd pages.", mode="workspace")
    assert seen_from(here, notes.rename(here.folder / "book")) == ([], True)


def test_a_busy_store_is_read_at_the_old_path_and_moved_later(here):
    shop = remembered(here)
    webshop = shop.rename(here.folder / "webshop")
    project(shop, text="other")
    with contextlib.closing(sqlite3.connect(here.path, isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert seen_from(here, shop)[0] == []
        assert seen_from(here, webshop) == ([1], False)
        assert here.show(1).body.mode_ref == str(shop)
    assert here.show(1).body.mode_ref == str(webshop)


def test_a_move_that_is_cut_short_hides_nothing_and_goes_on(here, monkeypatch):
    shop = remembered(here)
    for number in range(3):
        here.set(f"Rule {number}", mode="workspace")
    as_release_04_wrote_it()
    monkeypatch.setattr(indexing, "BATCH", 1)
    monkeypatch.setattr(following, "READER_SECONDS", 0)
    webshop = shop.rename(here.folder / "webshop")
    assert seen_from(here, webshop) == ([1, 2, 3, 4], False)
    assert [each.memories for each in workspaces.listed(here.caller)] == [3, 1]
    assert_sound()
    here.set("A write finishes it", mode="workspace")
    assert [each.memories for each in workspaces.listed(here.caller)] == [5]


def test_a_server_that_was_started_before_the_rename_goes_along(here):
    shop = remembered(here)
    server = here.caller
    seen_from(here, webshop := shop.rename(here.folder / "webshop"))
    here.caller = server
    assert here.ids(here=True) == [1]
    assert here.save("Later", mode="workspace").record.body.mode_ref == str(webshop)


def test_each_door_follows(cli, monkeypatch):
    monkeypatch.setenv("MII_MEMORY_DB", str(cli.path))
    monkeypatch.setenv("HOME", str(cli.folder / "home"))
    shop = project(cli.folder / "shop", REMOTE)
    cli("set", "Prices are in cents.", "-t", "money", "--mode", "workspace", cwd=shop)
    cli("project", "protect", "money.py", "--reason", "Audited", cwd=shop)

    shop = shop.rename(cli.folder / "for the command")
    assert cli("get", "prices", "--here", cwd=shop)[0]["id"] == 1
    shop = shop.rename(cli.folder / "for the server")
    assert "in cents" in str(cli.server(cwd=shop).call("memory_get", query="prices"))
    shop = shop.rename(cli.folder / "for the hook")
    payload = {"session_id": "s", "cwd": str(shop), "tool_name": "Edit"}
    payload["tool_input"] = {"file_path": str(shop / "money.py")}
    assert "deny" in cli.run("hook", "pre-edit", stdin=json.dumps(payload).encode()).stdout


def test_where_it_is_not_certain_the_way_to_take_them_over_is_given(cli, monkeypatch):
    monkeypatch.setenv("MII_MEMORY_DB", str(cli.path))
    monkeypatch.setenv("HOME", str(cli.folder / "home"))
    repository(cli.folder)  # The old path must not be taken for the repository around it.
    shop = project(cli.folder / "my shop")
    cli("set", "Prices are in cents.", "-t", "money", "--mode", "workspace", cwd=shop)
    moved = shutil.copytree(shop, cli.folder / "on another disk")
    shutil.rmtree(shop)

    notice = cli.run("get", "prices", "--here", cwd=moved).stderr
    command = next(part for part in notice.split("`") if "workspace move" in part)
    assert command in cli.run("context", cwd=moved).stderr
    start = json.dumps({"session_id": "s", "cwd": str(moved), "source": "startup"})
    assert command in cli.run("hook", "session-start", stdin=start.encode()).stdout
    doctor = cli.run("doctor", cwd=moved)
    assert (doctor.returncode, command in doctor.stdout) == (1, True)
    assert [(each["reference"], each["gone"]) for each in cli("workspace", "list")] == [
        (str(shop), True)
    ]
    assert cli(*shlex.split(command)[1:])[0]["memories"] == 1
    assert cli("get", "prices", "--here", cwd=moved)[0]["id"] == 1
    assert cli.run("doctor", cwd=moved).returncode == 0


@pytest.mark.parametrize("in_git", [True, False])
def test_a_store_in_the_folder_goes_along(cli, in_git):
    (shop := cli.folder / "shop").mkdir()
    if in_git:
        project(shop)
    cli("set", "Prices are in cents.", "-t", "money", "--mode", "workspace", cwd=shop)
    webshop = shop.rename(cli.folder / "webshop")
    assert len(cli("get", "prices", "--here", cwd=webshop)) == 1
    copy = shutil.copytree(webshop, cli.folder / "copy")
    done = cli.run("get", "prices", "--here", cwd=copy)
    assert "cents" in done.stdout if in_git else "workspace move" in done.stderr
    assert len(cli("get", "prices", "--here", cwd=webshop)) == 1


def test_a_running_server_keeps_the_store_that_is_in_the_renamed_folder(cli):
    shop = project(cli.folder / "shop")
    server = cli.server(cwd=shop, env={"CLAUDE_PROJECT_DIR": shop})
    server.call("memory_set", content="Cents", tags=["a"], mode="workspace", files=["money.py"])
    webshop = shop.rename(cli.folder / "webshop")
    [hit] = server.call("memory_get", query="cents")["memories"]
    assert (hit["mode_ref"], hit.get("stale"), shop.exists()) == (str(webshop), None, False)


def test_a_bare_repository_inside_its_worktrees_folder_is_not_taken_for_gone(here):
    source = project(here.folder / "source")
    git(source, "clone", "--bare", source, bare := here.folder / "shop/.bare")
    git(bare, "remote", "set-url", "origin", REMOTE)
    (bare.parent / ".git").write_text("gitdir: ./.bare\n")
    git(bare, "worktree", "add", tree := bare.parent / "fix")
    second = clone(source, here.folder / "second")
    here.move(tree)
    here.set("Prices are in cents.", mode="workspace")
    as_release_04_wrote_it()

    assert [each.gone for each in workspaces.listed(here.caller)] == [False]
    assert seen_from(here, second) == ([], False)
    assert seen_from(here, tree) == ([1], False)


def test_telling_of_an_old_path_does_not_read_the_whole_store(here):
    shop = remembered(here)
    again = clone(shop, here.folder / "again")
    shutil.rmtree(shop)
    here.move(again)

    def tell():
        [notice] = former_workspaces.notices(here.caller, Scope())
        assert "(1 of them)" in notice

    at_first = sqlite_steps(tell)
    here.load([{"content": f"Note {number}"} for number in range(1000)])
    assert sqlite_steps(tell) < at_first + 10
