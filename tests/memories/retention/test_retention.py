import pytest

from memories.errors import ConflictError, ForbiddenError, InvalidError
from memories.records import Scope
from memories.retention.policies import POLICIES
from tests.support import STORES, assert_sound

pytestmark = STORES


def actions(plan):
    return {each.id: each.action for each in plan.decisions if each.action != "keep"}


@pytest.mark.parametrize(
    ("policy", "first"),
    [("fifo", 1), ("lru", 2), ("decay", 3), ("salience", 4), ("novelty", 5)],
)
def test_each_policy_evicts_by_its_own_measure(here, policy, first):
    here.load(
        [
            {"content": text, "created_at": f"2026-01-{day:02}", "usage_count": uses, **more}
            for text, day, uses, more in [
                ("Glaciers carve valleys", 1, 9, {"last_used_at": "2026-06-01"}),
                ("Comets have icy cores", 2, 900, {}),
                ("Bees pollinate orchards", 3, 1, {}),
                ("Violins need rosin", 25, 0, {}),
                ("And that is what it is, so there it is", 26, 1, {}),
            ]
        ]
    )
    assert actions(here.plan(policy, max_count=4)) == {first: "evict"}


@pytest.mark.parametrize("policy", POLICIES)
def test_a_plan_is_repeatable_exact_and_can_be_undone(here, policy):
    here.load([{"content": f"Note {n} {'é' * n}", "mode": "workspace"} for n in range(250)])
    here.act(1, "anchor")
    outside = here.set("Global")
    budget = {"max_bytes": 5000, "scope": Scope("workspace")}
    plan = here.plan(policy, **budget)
    assert plan.decisions == here.plan(policy, **budget).decisions
    assert (len(plan.decisions), all(each.reason for each in plan.decisions)) == (250, True)

    newer = here.set("Written since", mode="workspace")
    here.store.apply_plan(here.caller, plan.id)
    left = {hit.record.id: hit.record for hit in here.search("", limit=300).hits}
    evicted = {number for number, action in actions(plan).items() if action == "evict"}
    assert left.keys() == {*range(1, 251), outside, newer} - evicted
    size = sum(len(each.body.content.encode()) for n, each in left.items() if n <= 250)
    assert (1 in left, size) == (True, plan.after["bytes"])
    assert 4400 < size <= 5000
    with pytest.raises(InvalidError, match="applied already"):
        here.store.apply_plan(here.caller, plan.id)
    here.store.undo_plan(here.caller, plan.id)
    assert len(here.ids("", limit=300)) == 252
    assert_sound()


@pytest.mark.parametrize("change", ["anchor", "forget", "purge"])
@pytest.mark.parametrize("memory", [1, 3])
def test_a_plan_is_refused_once_one_of_its_memories_has_changed(here, change, memory):
    here.load([{"content": text} for text in ("One", "Two", "Three")])
    plan = here.plan("fifo", max_count=1)
    here.purge(memory) if change == "purge" else here.act(memory, change)
    with pytest.raises(ConflictError, match=f"Memory {memory} has changed"):
        here.store.apply_plan(here.caller, plan.id)
    assert 2 in here.ids("")


def test_anchors_can_make_a_budget_impossible(here, cli):
    for text in ("One", "Two"):
        here.act(here.set(text), "anchor")
    done = cli.run("retention", "plan", "--max-count", "1")
    assert '"fits":false' in done.stdout
    assert "anchors alone" in done.stderr
    with here.as_agent(), pytest.raises(ForbiddenError):
        here.store.apply_plan(here.caller, 1)


def test_consolidation_merges_exact_duplicates_and_proposes_near_ones(here):
    deploys = "The deploy script must run from the main branch after the tests pass on the server"
    for text, tag, fields in [
        ("Bees pollinate orchards", "a", {}),
        ("Bees pollinate orchards", "b", {}),
        ("Bees pollinate orchards", "a", {"mode": "workspace"}),
        (deploys, "a", {}),
        (f"{deploys}, always.", "a", {}),
        (deploys.replace("must", "must not"), "a", {}),
        (deploys.replace("must", "mustn't").replace("pass", "don't pass"), "a", {}),
        *((f"{deploys}, within {n} minutes", "a", {}) for n in ("10", "15", "ten", "1.5")),
    ]:
        here.set(text, tag, **fields)
    plan = here.plan("consolidate_then_forget", max_count=10)
    assert actions(plan) == {1: "merge", 2: "absorb", 4: "propose"}
    here.store.apply_plan(here.caller, plan.id)
    assert (here.show(2).body.tags, here.show(4).body.state) == (("b", "a"), "live")
    assert actions(here.plan("consolidate_then_forget", max_count=10)) == {}

    [pending] = here.store.pending(here.caller, 10, 0)
    assert here.accept(pending.record.id).id == 5
    assert here.show(4).body.superseded_by == here.show(5).uuid
    here.store.undo_plan(here.caller, plan.id)
    assert (here.show(1).body.state, here.show(2).body.tags) == ("live", ("b",))
    assert_sound()
