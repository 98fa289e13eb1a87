"""What needs the visitor, and decisions on what has changed since it was shown."""

import re

import pytest
from playwright.sync_api import expect

from memories.errors import ConflictError
from memories.operations import stale
from tests.memories.operations.test_conflicts import NEW, OLD, pairs
from tests.support import git, repository

KEY = "ghp_" + "a1B2c3D4e5" * 4


def commit(here, files):
    for path, text in files.items():
        (here.folder / path).write_text(text)
    git(here.folder, "add", *files)
    git(here.folder, "commit", "-m", "Work")


@pytest.fixture
def drifted(here):
    """Memory 1 is about a file that has changed, and memory 2 about one that is gone."""
    repository(here.folder)
    here.move()
    commit(here, {"tax.txt": "rate = 20\n", "mail.txt": "by night\n"})
    here.set("The tax is a fifth", mode="workspace", files=["tax.txt"])
    here.set("Receipts go out at night", mode="workspace", files=["mail.txt"])
    git(here.folder, "rm", "mail.txt")
    commit(here, {"tax.txt": f"rate = 25\n{KEY}\n<b>bold</b>\n", "post.txt": "Letters\n"})


@pytest.fixture
def frozen(explorer, page):
    """A signed-in tab that gets no live updates, and so goes on showing what it was given."""
    page.route("**/api/events", lambda route: route.abort())
    page.clock.install()
    page.clock.pause_at("2100-01-01")
    page.goto(explorer.link)
    return page


def item(page, name):
    return page.get_by_role("form", name=name, exact=True)


def test_each_kind_is_settled_on_the_first_page_by_keyboard(here, drifted, explorer, page):
    here.set(OLD)
    here.set(NEW)
    here.set("Bees fly", propose=True)
    page.goto(explorer.link)
    expect(page.locator(".card a.text")).to_have_count(4)
    page.keyboard.press("n")
    for name, key in [("Candidate 5", "a"), ("Memories 4 and 3", "1"), ("Stale memory 1", "s")]:
        expect(item(page, name)).to_be_focused()
        page.keyboard.press(key)
    expect(item(page, "Stale memory 2")).to_be_focused()
    page.keyboard.press("m")
    page.keyboard.type("psot.txt\n")
    expect(page.get_by_text("The file psot.txt does not exist")).to_be_visible()
    expect(page.get_by_label("Where is mail.txt now?")).to_have_value("psot.txt")
    page.get_by_label("Where is mail.txt now?").fill("post.txt")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Memory 2 now names post.txt")).to_be_visible()
    expect(page.locator("#needs")).to_have_count(0)
    assert page.url == f"{explorer.address}/"
    assert [here.show(each).body.state for each in (5, 3)] == ["live", "superseded"]
    assert [here.show(each).stale for each in (1, 2)] == [None, None]


@pytest.mark.parametrize("address", ["/", "/needs"])
@pytest.mark.parametrize(
    ("number", "button"), [(1, "Invalidate"), (1, "Still holds"), (2, "Drop the path")]
)
def test_settling_a_stale_memory_can_be_undone(
    here, drifted, explorer, page, address, number, button
):
    before = here.show(number).body
    page.goto(explorer.link)
    page.goto(explorer.address + address)
    card = item(page, f"Stale memory {number}")
    if not card.is_visible():
        page.locator("#needs-dead summary").click()
    card.get_by_role("button", name=button).click()
    expect(card).to_have_count(0)
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("The change to 1 memory is undone")).to_be_visible()
    assert here.show(number).body == before


@pytest.mark.parametrize(("address", "key"), [("/", "1"), ("/conflicts", "2")])
def test_keeping_one_memory_of_a_conflict_can_be_undone(here, explorer, page, address, key):
    here.set(OLD)
    here.set(NEW)
    before = [here.show(each).body for each in (1, 2)]
    page.goto(explorer.link)
    page.goto(explorer.address + address)
    page.keyboard.press("n")
    page.keyboard.press(key)
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("is undone")).to_be_visible()
    expect(item(page, "Memories 2 and 1")).to_be_visible()
    assert [here.show(each).body for each in (1, 2)] == before


def test_a_decision_on_what_has_changed_since_it_was_shown_is_refused(
    here, drifted, explorer, frozen
):
    here.set("Redis listens on port 6380")
    here.set("Redis listens on port 6381", propose=True)
    here.edit(1, content="The tax is 20%", propose=True)

    def refused(name, button, change, reason):
        frozen.goto(f"{explorer.address}/needs")
        change()
        item(frozen, name).get_by_role("button", name=button).click()
        expect(frozen.locator("main > .note.error")).to_contain_text(reason)

    refused("Candidate 4", "in place of #3", lambda: here.act(3, "anchor"), "3 has changed")
    expect(frozen.get_by_role("button", name="Accept in place of anchor #3")).to_be_visible()
    refused("Candidate 4", "Reject", lambda: here.edit(4, tags=["new"]), "4 has changed")
    refused("Stale memory 1", "Still holds", lambda: commit(here, {"tax.txt": "0"}), "files of")
    refused("Stale memory 2", "Invalidate", lambda: here.edit(2, tags=["new"]), "2 has changed")
    refused("Candidate 5", "Accept", lambda: here.forget(1), "has been forgotten since")
    expect(item(frozen, "Candidate 5").get_by_role("button", name="Accept")).to_have_count(0)
    states = [here.show(each).body.state for each in range(1, 6)]
    assert states == ["forgotten", "live", "live", "candidate", "candidate"]


def test_counts_marks_and_paging_follow_the_store(here, drifted, explorer, page):
    for number in range(11):
        here.set(f"Candidate number {number}", propose=True)
    page.goto(explorer.link)
    expect(page.locator("#needs summary")).to_have_text(
        ["11 candidates to review", "1 stale memory", "1 memory with a dead path"]
    )
    here.act(1, "invalidate")
    expect(page.locator("#needs-stale")).to_have_count(0)
    page.get_by_label("Search memories").fill("tax")
    expect(page.locator("#needs")).to_have_count(0)
    page.goto(f"{explorer.address}/memories/1")
    expect(page.locator(".chip.stale")).to_have_count(0)

    page.goto(f"{explorer.address}/review?page=2")
    page.get_by_role("button", name="Reject").click()
    expect(page.locator("[data-need]")).to_have_count(10)
    expect(page.locator("#waiting")).to_have_text("10")
    page.goto(f"{explorer.address}/needs?kind=dead&page=3")
    page.get_by_role("button", name="Drop the path").click()
    expect(page.get_by_text("Nothing of this kind needs you")).to_be_visible()
    assert here.show(2).body.files == ()


def test_only_someone_who_signed_in_sees_the_code_and_never_a_credential(drifted, explorer):
    for address in ("/", "/needs"):
        shown = explorer.api.get(address).text
        assert all(each in shown for each in ("-rate = 20", "+rate = 25", "+&lt;b&gt;bold"))
        assert KEY not in shown
        public = explorer.anyone.get(address).text
        assert "tax.txt changed" in public
        assert "rate = 2" not in public
        assert "Still holds" not in public
    assert "rate = 2" not in explorer.api.get("/?tag=note").text
    assert explorer.api.get("/needs?kind=other").status_code == 400


def test_a_diff_is_bounded_and_has_only_what_git_tracks(here, explorer):
    repository(here.folder)
    here.move()
    commit(here, {"long.txt": "one\n", "link.txt": "two\n"})
    (here.folder / "untracked.txt").write_text("three\n")
    for name in ("long.txt", "link.txt", "untracked.txt"):
        here.set(f"About {name}", mode="workspace", files=[name])
    (here.folder / "long.txt").write_text(f"{'word ' * 100}\n" * 400)
    (here.folder / "untracked.txt").write_text("zanzibar\n")
    (here.folder / "link.txt").unlink()
    (here.folder / "link.txt").symlink_to("untracked.txt")
    shown = explorer.api.get("/needs").text
    assert "3 stale memories" in shown
    assert "zanzibar" not in shown
    assert "Lines left out: 202." in shown
    assert max(map(len, re.findall(r'class="ins">([^<]*)', shown))) == 301


def test_a_survey_goes_on_where_the_last_one_stopped(here, drifted):
    assert stale.survey(here.caller, 1, 300) == stale.Survey([1], [], unchecked=1)
    assert stale.survey(here.caller, 1, 300) == stale.Survey([1], [2], unchecked=0)
    here.act(1, "confirm")
    assert stale.survey(here.caller, 1, 300) == stale.Survey([], [2], unchecked=0)


@pytest.mark.parametrize("closing", ["forget", "invalidate"])
def test_an_edit_to_a_memory_that_was_closed_since_waits_for_its_restoring(here, closing):
    here.set("Port 6380")
    here.edit(1, content="Port 6381", propose=True)
    here.act(1, closing)
    with pytest.raises(ConflictError, match="since this was proposed"):
        here.accept(2)
    here.restore(1)
    assert here.accept(2).body.content == "Port 6381"
    assert pairs(here) == []
