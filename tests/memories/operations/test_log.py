import json

import pytest
from django.db import connection
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from memories.errors import StoreError
from memories.index import indexing
from memories.models import Memory
from memories.operations import actions, log
from memories.records import UNPUBLISHED, Query
from memories.retention.policies import POLICIES
from memories.text import times
from tests.support import DATABASES, SQLITE, assert_sound, sql

pytestmark = DATABASES

TEXTS = ["We use npm", "We moved to pnpm", "Port 6380", "Port 6381", "Never deploy on [[1]] Friday"]


@pytest.mark.parametrize(
    ("tampering", "fault"),
    [
        ("UPDATE memories_memory SET content = 'x' WHERE id = 2", "Memory 2 does not match"),
        ("UPDATE memories_memory SET anchored = 1 WHERE id = 2", "Memory 2 does not match"),
        ("UPDATE memories_memory SET updated_at = '2020-01-01 00:00:00'", "Memory 1 does not"),
        ("UPDATE memories_memory SET tag_names = '[' || '1]' WHERE id = 2", "Memory 2 does not"),
        ("UPDATE memories_memory SET created_at = 'x' WHERE id = 2", "Memory 2 cannot be read"),
        ("UPDATE memories_expiration SET max_uses = 9", "Memory 2 does not match"),
        ("UPDATE memories_tag SET name = 'x'", "Memory 1 does not match"),
        ("DELETE FROM memories_memory WHERE id = 2", "of event 3 is missing"),
        ("UPDATE memories_version SET body = '{}'", "Version 1 of memory 1"),
        ("DELETE FROM memories_version", "Version 1 of memory 1"),
        ("UPDATE memories_event SET actor_kind = 'agent' WHERE number = 2", "Event 2 does not"),
        ("UPDATE memories_event SET memory = 'x' WHERE number = 2", "Event 2 cannot be read"),
        ("UPDATE memories_event SET at = 'x' WHERE number = 2", "Event 2"),
        ("UPDATE memories_event SET actor = x'ff' WHERE number = 2", "Event 2"),
        ("UPDATE memories_memory SET content = CAST(x'ff' AS TEXT) WHERE id = 2", "Memory 2"),
        ("DELETE FROM memories_ledger", "its head is missing"),
        ("DELETE FROM memories_event WHERE number = 2", "Event 2 is missing"),
        ("DELETE FROM memories_event WHERE number = 3", "ends at event 2"),
    ],
)
@SQLITE
def test_verify_names_the_first_fault(here, tampering, fault):
    here.edit(here.set("One"), content="Uno")
    here.set("Two", expires=("usage", "2"))
    assert log.verify(here.caller, None).fault is None
    sql(here.path, tampering)
    assert fault in log.verify(here.caller, None).fault


def test_the_command_prints_the_head_and_notices_a_rewritten_log(here, cli):
    here.set("One")
    [first] = cli("log", "verify")
    assert first == {"ok": True, "events": 1, "head": cli("log", "show")[0]["hash"]}
    here.purge(here.set("Two"))
    assert cli("log", "verify", "--head", first["head"])[0]["ok"]
    assert [each["id"] for each in cli("log", "show")] == [1, None, None]
    assert [each["action"] for each in cli("log", "show", "--limit", "1")] == ["purge"]
    here.start_again()
    here.set("One")
    done = cli.run("log", "verify", "--head", first["head"])
    assert (done.returncode, json.loads(done.stdout)["ok"]) == (1, False)
    assert "written anew" in done.stderr


def test_after_any_mix_of_operations_the_log_verifies_and_reindex_changes_nothing(here):  # noqa: C901
    ids, texts = st.integers(1, 6), st.sampled_from(TEXTS)
    callers = st.sampled_from([None, {}, {"reviewed": True}])

    def results(texts=("", *TEXTS), **query):
        reader = type(here.caller)(**vars(here.caller) | {"read_only": True})
        found = (here.store.search(reader, Query(text, **query)).hits for text in texts)
        return [
            [(hit.record.id, hit.record.body.text, round(hit.score, 5)) for hit in each]
            for each in found
        ]

    def listed(**query):
        return results([""], **query)[0]

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            here.start_again()
            for text in TEXTS[:3]:
                here.set(text)
            self.believed = {}

        def attempt(self, agent, operation, *arguments, **fields):
            anchors = list(Memory.objects.filter(anchored=True).values_list("id", "version"))
            before = listed()
            try:
                if agent is None:
                    operation(*arguments, **fields)
                    return
                with here.as_agent(**agent):
                    operation(*arguments, **fields)
            except StoreError:
                assert listed() == before
            assert anchors == list(
                Memory.objects.filter(anchored=True).values_list("id", "version")
            )
            assert not agent or listed() == before

        @rule(agent=callers, text=texts, tag=st.sampled_from("ab"), old=st.none() | ids)
        def store(self, agent, text, tag, old):
            self.attempt(agent, here.set, text, tag, supersedes=old, mode="workspace")

        @rule(agent=callers, number=ids, text=texts, title=st.sampled_from([None, "", "Heading"]))
        def edit(self, agent, number, text, title):
            self.attempt(agent, here.edit, number, content=text, title=title)

        @rule(agent=callers, number=ids, action=st.sampled_from(list(actions.ACTIONS)))
        def act(self, agent, number, action):
            self.attempt(agent, here.act, number, action)

        @rule(accept=st.booleans())
        def review(self, accept):
            for each in here.store.pending(here.caller, 1, 0):
                decide = here.accept if accept else lambda n: here.store.reject(here.caller, n)
                self.attempt(None, decide, each.record.id)

        @rule(text=texts)
        def search(self, text):
            here.search(text)

        @rule(number=ids)
        def purge(self, number):
            self.attempt(None, here.purge, number)
            self.believed.clear()

        @rule(policy=st.sampled_from(list(POLICIES)), count=st.integers(0, 4), undo=st.booleans())
        def trim(self, policy, count, undo):
            before, plan = listed(), here.plan(policy, max_count=count)
            here.store.apply_plan(here.caller, plan.id)
            assert len(listed()) == plan.after["count"]
            if undo:
                here.store.undo_plan(here.caller, plan.id)
                assert listed() == before

        @invariant()
        def no_candidate_is_found(self):
            hidden = {*Memory.objects.filter(state__in=UNPUBLISHED).values_list("id", flat=True)}
            assert not hidden & {hit[0] for each in results(include_history=True) for hit in each}
            self.believed[times.format_instant(times.now())] = listed()

        def teardown(self):
            assert_sound()
            for moment, believed in self.believed.items():
                assert listed(as_of=moment) == believed
            before = results()
            indexing.reindex(lambda done, total: None)
            assert results() == before
            assert not connection.in_atomic_block

    run_state_machine_as_test(Machine, settings=settings(max_examples=12, stateful_step_count=20))
