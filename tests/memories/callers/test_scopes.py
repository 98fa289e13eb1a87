from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memories.callers.sessions import under_parent
from memories.callers.workspaces import find_place
from memories.models import Workspace
from tests.support import DATABASES, STORES, git, repository

pytestmark = STORES

SESSIONS = st.lists(
    st.sampled_from(["a", "ab", "A", "a0", "a.", "%", "_", "é"]), min_size=1, max_size=3
).map("/".join)


def test_a_repository_is_one_workspace_and_its_namesake_another(here):
    first, second = repository(here.folder / "a/api"), repository(here.folder / "b/api")
    (first / "src").mkdir()
    (here.folder / "link").symlink_to(first)
    git(first, "worktree", "add", here.folder / "branch")
    here.move(first)
    memory = here.set("The port is 8080", mode="workspace")

    for inside in (first / "src", here.folder / "branch"):
        here.move(inside)
        assert here.ids("port", mode="workspace") == [memory]
    here.move(second)
    assert here.ids("port", mode="workspace") == here.ids("port", here=True) == []
    assert here.ids("port") == here.ids("port", reference=str(here.folder / "link/src")) == [memory]
    assert here.ids("port", mode="workspace", reference="../../a/api") == [memory]


@pytest.mark.parametrize(
    "spelling", ["C:\\Dev\\App", "c:/dev/app/", "file:///c%3A/Dev/App", "C:/Dev/x/../App"]
)
def test_windows_paths_have_one_spelling(spelling):
    assert find_place(spelling, Path("/")).reference == "c:/dev/app"


@pytest.mark.parametrize(
    ("typed", "reference"),
    [
        ("/no/such/App/", "/no/such/App"),
        ("file:///no/such/My%20App", "/no/such/My App"),
        ("Client-A", "Client-A"),
        ("org/project", "org/project"),
    ],
)
def test_posix_paths_keep_their_case_and_names_stay_as_typed(typed, reference, tmp_path):
    assert find_place(typed, tmp_path).reference == reference


@DATABASES
def test_remotes_are_recorded_without_credentials(here):
    folder = repository(here.folder / "app")
    git(folder, "remote", "add", "origin", "https://me:hunter2@Example.com:443/org/app.git")
    git(folder, "remote", "add", "ssh", "git@example.com:org/app.git")
    here.move(folder)
    here.set("The port is 8080", mode="workspace")
    workspace = Workspace.objects.get()
    assert (workspace.paths, workspace.remotes) == ([str(folder)], ["example.com/org/app"])


def test_here_is_global_this_workspace_and_this_lineage(here):
    here.move(session="a/b")
    seen = [here.set("fact", mode="global"), here.set("fact", mode="workspace")]
    seen += [here.set("fact", mode="session", mode_ref=each) for each in ("a", "a/b", "a/b/c")]
    here.set("fact", "hidden", mode="session", mode_ref="a/sibling")
    here.set("fact", "hidden", mode="workspace", mode_ref="other")
    assert sorted(here.ids("fact", here=True)) == seen
    assert here.tags(here=True) == {"note": 5}
    assert len(here.ids("fact")) == 7


@given(stored=st.lists(SESSIONS, min_size=1, max_size=5, unique=True), reader=SESSIONS)
def test_a_session_sees_its_ancestors_and_descendants_only(here, stored, reader):
    def related(session):
        return all(a == b for a, b in zip(session.split("/"), reader.split("/"), strict=False))

    here.start_again()
    for session in stored:
        here.set("fact", mode="session", mode_ref=session)
        here.store.set_alert(here.caller, session, "alert")
    expected = list(filter(related, stored))
    for text in ("", "fact"):
        hits = here.search(text, mode="session", reference=reader).hits
        assert {hit.record.body.mode_ref for hit in hits} == set(expected)
    assert [each.session_ref for each in here.store.take_alerts(here.caller, reader)] == expected


@given(reference=SESSIONS, parent=SESSIONS)
def test_a_parent_is_put_in_front_once(reference, parent):
    placed = under_parent(reference, parent)
    assert f"{placed}/".startswith(f"{parent}/")
    assert placed.endswith(reference)
    assert under_parent(placed, parent) == placed


@pytest.mark.parametrize(
    ("variables", "typed", "expected"),
    [
        ({}, [], "default"),
        ({"MCP_SESSION_ID": "m"}, [], "m"),
        (
            {"MCP_SESSION_ID": "m", "MII_MEMORY_SESSION": "s", "MII_MEMORY_SESSION_PARENT": "p"},
            [],
            "p/s",
        ),
        ({"MII_MEMORY_SESSION": "s", "MII_MEMORY_SESSION_PARENT": "p"}, ["px"], "p/px"),
    ],
)
def test_the_commands_session(cli, here, variables, typed, expected):
    cli("set", "fact", "--mode", "session", *typed, "-t", "a", env=variables)
    assert here.show(1).body.mode_ref == expected
