"""What pages and lists show of large or awkward stores."""

import re
from difflib import SequenceMatcher

from hypothesis import given
from hypothesis import strategies as st

from knowledge.catalogs import CATALOGS
from miimemory.explorer import differences
from tests.support import repository


def test_the_project_page_shows_the_memories_of_its_files(here, cli, explorer):
    repository(here.folder)
    (here.folder / "billing.py").write_text("def send_receipt():\n    pass\n")
    cli("project", "analyze")
    here.set("Receipts go out at night", files=["billing.py"])
    pages = [explorer.anyone.get("/project", params={"topic": topic}) for topic in CATALOGS]
    assert {page.status_code for page in pages} == {200}
    assert any("Receipts go out at night" in page.text for page in pages)
    assert "Receipts go out at night" in explorer.anyone.get("/project?task=send+receipt").text


def test_long_lists_of_the_api_are_whole_unless_a_page_is_asked_for(here, explorer):
    here.load(
        [{"content": f"Note {n}", "tags": [f"t{n}-{k}" for k in range(20)]} for n in range(7)]
    )
    for number in range(4):
        here.edit(1, content=f"Edit {number}")
    here.plan("fifo", max_count=3)
    for path, key, count in [
        ("/api/tags", "tags", 140),
        ("/api/memories/1/history", "versions", 5),
        ("/api/retention/plans/1", "memories", 7),
    ]:
        whole = explorer.api.get(path).json()[key]
        assert len(whole) == count
        assert explorer.api.get(f"{path}?limit=2&offset=1").json()[key] == whole[1:3]
        assert explorer.api.get(f"{path}?limit=&offset=3").json()[key] == whole[3:]
        assert explorer.api.get(f"{path}?offset=-1").status_code == 400


def test_every_plan_and_event_is_on_one_page(here, explorer):
    for _ in range(51):
        here.store.apply_plan(here.caller, here.plan("fifo", max_count=1).id)
    here.load([{"content": f"Note {number}"} for number in range(110)])
    for address, row, count in [("/retention", "plan", 51), ("/log", "event", 110)]:
        assert follow(explorer, address, rf'id="{row}-(\d+)"') == list(range(count, 0, -1))


def test_paging_through_a_search_gives_each_hit_once(here, explorer):
    things = ["cache", "queue", "index", "replica", "worker", "gateway", "ledger"]
    texts = [f"Deploy the {things[n % 7]} after check {n % 40} of site {n}" for n in range(140)]
    here.load([{"content": text} for text in texts])
    for thing in things:
        here.search(thing, limit=7, offset=10)

    def by_api(**paging):
        reply = explorer.api.get("/api/memories", params={"text": "deploy", **paging})
        return [row["id"] for row in reply.json()["memories"]]

    whole = by_api(limit=1000)
    assert sorted(whole) == list(range(1, 141))
    by_page, by_admin = [], []
    for page in range(6):
        by_page += by_api(limit=25, offset=25 * page)
        table = explorer.anyone.get(f"/admin/memories/memory/?q=deploy&p={page + 1}").text
        by_admin += map(int, re.findall(r'field-id"><a href="\D+(\d+)/', table))
    assert by_page == by_admin == whole
    assert follow(explorer, "/?text=deploy", r'id="memory-(\d+)"') == whole


def follow(explorer, address, pattern):
    """The numbers that `pattern` finds on a page and on all pages after it."""
    page = explorer.anyone.get(address).text
    found = [int(number) for number in re.findall(pattern, page)]
    if onward := re.search(r'href="([^"]+)">(?:Next|Older)<', page):
        found += follow(explorer, onward[1].replace("&amp;", "&"), pattern)
    return found


WORDS = st.lists(st.sampled_from(["a ", "b ", "c ", "d "]), max_size=30)


@given(WORDS, WORDS)
def test_a_diff_keeps_the_words_that_difflib_keeps(old, new):
    pieces = differences.pieces("".join(old), "".join(new))
    runs = SequenceMatcher(None, old, new).get_matching_blocks()
    kept = "".join("".join(old[run.a : run.a + run.size]) for run in runs)
    assert "".join(text for mark, text in pieces if not mark) == (kept if old != new else "")


def test_a_diff_of_repetitive_text_is_cut_short_and_loses_no_word():
    # Each word is just too rare for difflib to ignore, and no two neighbours are the same in both.
    old = "".join(f"w{number % 101} " for number in range(2000))
    new = "".join(f"w{number * 2 % 101} " for number in range(2000))
    pieces = differences.pieces(old, new)
    assert "".join(text for mark, text in pieces if mark != "ins") == old
    assert "".join(text for mark, text in pieces if mark != "del") == new
    assert len(pieces) < 100
