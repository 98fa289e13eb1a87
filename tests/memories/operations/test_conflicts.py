import gzip
from pathlib import Path

import pytest

from memories.errors import ForbiddenError, InvalidError, NotFoundError
from memories.models import Pair, Uncompared
from memories.operations import comparing
from memories.records import Draft, Scope
from tests.support import DATABASES, SQLITE, STORES, assert_sound, sql, sqlite_steps

OLD = "We deploy on Tuesdays"
NEW = "We no longer deploy on Tuesdays; we deploy on Thursdays now"
NEWEST = "Deploys moved from Thursdays to Mondays"


def pairs(here, only_here=False):
    found = here.store.conflicts(here.caller, Scope(here=only_here))
    return [(each.newer.id, each.older.id) for each in found.pairs]


def mark(here, memory_id):
    return here.show(memory_id).maybe_replaced_by


def keep(here, first, second):
    return here.store.keep_both(here.caller, first, second)


def dated(content, day):
    return {"content": content, "created_at": f"2026-01-{day:02}T00:00:00Z"}


@STORES
def test_a_correction_marks_the_older_memory_and_closes_nothing(here):
    old, _ = here.set(OLD), here.set("The logo is green")
    saved = here.save(NEW)
    new = saved.record.id
    assert ([each.id for each in saved.similar], [*saved.relations]) == ([old], ["replaces"])
    assert pairs(here) == [(new, old)]
    hits = here.search("when do we deploy?").hits
    assert [(each.record.id, each.record.maybe_replaced_by) for each in hits[:2]] == [
        (new, None),
        (old, new),
    ]
    assert not Uncompared.objects.exists()


@STORES
def test_keeping_both_outlasts_all_but_new_words(here):
    old, new = here.set(OLD), here.set(NEW)
    kept = keep(here, old, new)
    assert (kept.newer.id, kept.older.id, kept.older.maybe_replaced_by) == (new, old, None)
    assert not here.save(NEW).similar
    here.edit(new, tags=["deploy"], content=f"{NEW}.")
    here.forget(old)
    here.restore(old)
    assert pairs(here) == []
    here.edit(new, content="We no longer deploy on Tuesdays; we deploy on Fridays now")
    assert pairs(here) == [(new, old)]


@DATABASES
@pytest.mark.parametrize("closed", [1, 2])
def test_closing_either_memory_settles_the_pair_until_it_is_restored(here, closed):
    old, new = here.set(OLD), here.set(NEW)
    here.edit(old + new - closed, supersedes=closed)
    assert (pairs(here), mark(here, old)) == ([], None)
    here.restore(closed)
    assert pairs(here) == [(new, old)]
    here.forget(closed)
    assert pairs(here) == []
    here.purge(closed)
    assert not Pair.objects.exists()
    assert_sound()


@DATABASES
def test_an_expired_or_disputed_memory_replaces_nothing(here):
    old, new = here.set(OLD), here.set(NEW, expires=("usage", "1"))
    assert mark(here, old) == new
    here.search("deploy")
    assert (pairs(here), mark(here, old)) == ([], None)
    here.restore(new)
    assert mark(here, old) == new
    here.act(new, "dispute")
    assert (pairs(here), mark(here, old)) == ([], None)


def test_a_pair_is_not_listed_while_a_file_condition_fails(here):
    (here.folder / "flag").touch()
    old, new = here.set(OLD), here.set(NEW, expires=("file_exist", "flag"))
    assert pairs(here) == [(new, old)]
    (here.folder / "flag").unlink()
    assert pairs(here) == []


@DATABASES
def test_what_an_edit_of_the_older_memory_does(here):
    old, new = here.set(OLD), here.set(NEW)
    here.edit(old, content=f"{OLD}.", tags=["deploy"])
    assert pairs(here) == [(new, old)]
    here.act(old, "confirm")
    assert pairs(here) == [(old, new)]
    here.edit(old, content="The logo is green")
    assert pairs(here) == []


@DATABASES
@pytest.mark.parametrize("closing", ["supersede", "forget"])
def test_the_first_of_a_chain_stays_marked_when_the_middle_is_closed(here, closing):
    first, middle, last = here.set(OLD), here.set(NEW), here.set(NEWEST)
    assert mark(here, middle) == last
    Pair.objects.filter(newer=last, older=first).delete()
    if closing == "supersede":
        here.edit(last, supersedes=middle)
    else:
        here.forget(middle)
    assert pairs(here) == [(last, first)]


def test_a_correction_that_loses_leaves_no_mark_on_the_others(here):
    first, second = here.set(OLD), here.set(OLD, "other")
    new = here.set(NEW)
    assert pairs(here) == [(new, second), (new, first)]
    here.edit(first, supersedes=new)
    assert pairs(here) == []


@STORES
def test_a_candidate_replaces_nothing_until_it_is_accepted(here):
    old, new = here.set(OLD), here.set(NEW, propose=True)
    assert pairs(here) == []
    with pytest.raises(InvalidError, match="is candidate"):
        keep(here, old, new)
    here.accept(new)
    assert pairs(here) == [(new, old)]


def test_a_memory_that_comes_back_or_into_the_scope_is_marked_at_once(here):
    old, local = here.set(OLD), here.set(OLD, mode="workspace")
    here.forget(old)
    new = here.set(NEW)
    assert mark(here, local) is None
    assert here.restore(old).record.maybe_replaced_by == new
    assert here.act(local, "promote").record.maybe_replaced_by == new


def test_here_leaves_out_other_workspaces(here):
    old, new = (here.set(each, mode="workspace", mode_ref="other") for each in (OLD, NEW))
    assert (pairs(here), pairs(here, only_here=True)) == ([(new, old)], [])


@STORES
def test_keeping_needs_two_live_memories(here):
    old, new = here.set(OLD), here.set(NEW)
    with pytest.raises(InvalidError, match="two different ids"):
        keep(here, old, old)
    with pytest.raises(NotFoundError):
        keep(here, old, 10**30)
    here.forget(new)
    with pytest.raises(InvalidError, match="is forgotten"):
        keep(here, old, new)


def test_an_agent_settles_nothing_under_review_or_about_an_anchor(here):
    old = here.set(OLD)
    with here.as_agent():
        new = here.set(NEW)
    with here.as_agent(reviewed=True), pytest.raises(ForbiddenError, match="review"):
        keep(here, old, new)
    here.act(old, "anchor")
    with here.as_agent(), pytest.raises(ForbiddenError, match="Only a person"):
        keep(here, old, new)
    assert (pairs(here), mark(here, old)) == ([(new, old)], None)


@DATABASES
def test_imported_memories_are_paired_by_their_dates_in_any_order(here):
    here.load([dated(NEW, 2)])
    assert pairs(here) == []
    here.load([dated(OLD, 1)])
    assert pairs(here) == [(1, 2)]
    assert not Uncompared.objects.exists()


@DATABASES
@pytest.mark.parametrize("reading", ["search", "context"])
def test_a_reader_gets_the_mark_of_an_imported_memory(here, reading):
    here.load([dated(OLD, 1), dated(NEW, 2)])
    found = here.search("deploy") if reading == "search" else here.store.context(here.caller, 2000)
    assert [(hit.record.id, hit.record.maybe_replaced_by) for hit in found.hits] == [
        (2, None),
        (1, 2),
    ]


def test_an_edit_names_the_memory_that_its_new_words_replace(here):
    old, edited = here.set(OLD), here.set("We deploy on Thursdays now, with the blue pipeline")
    saved = here.store.edit(here.caller, edited, Draft(NEW))
    assert ([each.id for each in saved.similar], [*saved.relations]) == ([old], ["replaces"])


def test_a_backlog_is_worked_off_in_turns(here, monkeypatch):
    monkeypatch.setattr(comparing, "TURN", 1)
    monkeypatch.setattr(comparing, "FEW", 1)
    here.load([dated(OLD, 1), dated(NEW, 2)])
    comparing.before_search()
    assert Uncompared.objects.count() == 2
    assert [comparing.catch_up(), comparing.catch_up()] == [True, False]
    assert mark(here, 1) == 2


def test_what_was_written_without_the_model_is_named_and_then_compared(cli):
    for each in (OLD, NEW):
        cli("set", each, "-t", "deploy", "--embeddings", "none")
    done = cli.run("memory", "conflicts", "--embeddings", "none")
    assert (done.stdout, "2 memories have not been compared" in done.stderr) == ("", True)

    [pair] = cli("memory", "conflicts")
    assert (pair["newer"]["content"], pair["older"]["content"]) == (NEW, OLD)
    assert f"older: #1: {OLD}" in cli.run("memory", "conflicts", "--pretty").stdout
    cli("memory", "conflicts", "--keep", "1", "2")
    assert cli("memory", "conflicts", "--here") == []


@SQLITE
def test_the_live_memories_of_an_upgraded_store_are_all_compared(cli):
    released = Path(__file__).parents[2] / "data/release-0.4.db.gz"
    cli.path.write_bytes(gzip.decompress(released.read_bytes()))
    cli("status", "--json")
    live = sql(cli.path, "SELECT id FROM memories_memory WHERE state = 'live' ORDER BY id")
    assert sql(cli.path, "SELECT memory_id FROM memories_uncompared ORDER BY 1") == live != []
    cli("memory", "conflicts")
    assert sql(cli.path, "SELECT memory_id FROM memories_uncompared") == []


@DATABASES
def test_imported_memories_get_the_marks_that_saving_them_gives(here):
    texts = [f"The default timeout is {seconds} seconds" for seconds in (5, 10, 30)]
    texts.append("The default timeout is 5 seconds.")
    for text in texts:
        here.set(text)
    saved = pairs(here)
    assert (4, 3) in saved
    here.start_again()
    here.load([dated(text, day) for day, text in enumerate(texts, 1)])
    assert pairs(here) == saved


def test_an_exports_work_on_pairs_does_not_grow_with_the_square_of_the_store(here, settings):
    settings.EMBEDDINGS = "none"

    here.load([{"content": f"Note {number}"} for number in range(100)])
    at_100 = sqlite_steps(here.export)
    here.load([{"content": f"Note {number}"} for number in range(100, 500)])
    assert sqlite_steps(lambda: here.export("larger.jsonl")) < 8 * at_100
