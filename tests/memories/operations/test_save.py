import pytest

from memories.errors import InvalidError, NotFoundError
from memories.models import Memory
from memories.records import Draft, Writer
from tests.support import DATABASES, STORES, assert_sound

pytestmark = STORES


def test_content_is_trimmed_and_tags_are_cleaned_in_order(here):
    body = here.save("  Deploy on Tuesdays \n", " Zeta", "alpha", "ZETA", " ").record.body
    assert (body.content, body.tags) == ("Deploy on Tuesdays", ("zeta", "alpha"))
    assert (body.mode, body.mode_ref, body.written_by) == ("global", None, "person")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"content": "  \n"}, "content is empty"),
        ({"tags": [" "]}, "tags are missing"),
        ({"content": "é" * (128 * 1024 + 1)}, "content is over the limit of 256 KiB"),
        ({"metadata": "x" * (64 * 1024 + 1)}, "metadata is over the limit of 64 KiB"),
        ({"tags": [f"t{n}" for n in range(65)]}, "limit of 64"),
        ({"tags": ["x" * 129]}, "limit of 128 characters"),
        ({"mode": "project"}, "mode must be one of global, workspace, session"),
    ],
)
def test_bad_input_is_refused_by_name(here, fields, cause):
    with pytest.raises(InvalidError, match=cause):
        here.store.save(here.caller, Draft(**{"content": "x", "tags": ["a"], **fields}))
    assert not Memory.objects.exists()


@pytest.mark.parametrize("bad", ["a\0b", "a\udcffb"], ids=ascii)
@pytest.mark.parametrize("field", ["content", "tags", "metadata", "mode_ref", "expiration_value"])
@pytest.mark.parametrize("mode", ["session", "workspace"])
def test_text_that_a_database_cannot_hold_is_refused(here, mode, field, bad):
    fields = {"content": "x", "tags": ["a"], "expiration_value": "file"}
    fields[field] = [bad] if field == "tags" else bad
    with pytest.raises(InvalidError, match=r"NUL|UTF-8"):
        here.store.save(here.caller, Draft(mode=mode, expiration_condition="file_exist", **fields))


def test_values_at_the_limits_are_stored(here, settings):
    settings.EMBEDDINGS = "none"
    tags = [f"{n:x>128}" for n in range(64)]
    memory = here.set("x" * 256 * 1024, *tags, metadata="m" * 64 * 1024)
    assert here.ids(tags=tags) == here.ids("anything", tags=tags) == [memory]


def test_a_repeat_is_the_same_memory_until_it_is_forgotten(here):
    first = here.set("Use tabs", "style", "editor")
    assert here.set(" Use tabs ", "Editor", "style") == first
    assert here.show(first).negative_score == 0
    here.forget(first)
    assert here.set("Use tabs", "style", "editor") == first + 1


@pytest.mark.parametrize(
    "difference",
    [{"metadata": "x"}, {"mode": "session"}, {"mode": "workspace"}, {"expires": ("time", "1d")}],
)
def test_a_difference_in_any_field_is_another_memory(here, difference):
    assert here.set("Use tabs") != here.set("Use tabs", **difference)


def test_similar_memories_of_the_same_scope_lose_score(here):
    elsewhere = here.set("The API allows 100 requests a minute", mode="workspace")
    unrelated = here.set("The logo is green")
    old = here.set("The API allows 100 requests a minute")
    saved = here.save("The API allows 500 requests a minute")
    assert [each.id for each in saved.similar] == [old]
    assert here.show(old).negative_score > 0.7
    assert [here.show(each).negative_score for each in (elsewhere, unrelated, saved.record.id)] == [
        0,
        0,
        0,
    ]


def test_superseding_closes_the_old_memory_and_can_be_undone(here):
    old = here.set("We deploy on Tuesdays")
    new = here.save("We deploy on Thursdays", supersedes=old).record
    closed = here.show(old).body
    assert (closed.state, closed.superseded_by) == ("superseded", new.uuid)
    assert closed.valid_to >= new.body.created_at
    assert here.ids("deploy") == [new.id]
    assert here.set("We deploy on Thursdays", supersedes=old) == new.id
    here.restore(old)
    assert set(here.ids("deploy")) == {old, new.id}
    assert_sound()


def test_a_closed_memory_cannot_supersede(here):
    old = here.set("One")
    new = here.set("Two", supersedes=old)
    with pytest.raises(InvalidError, match="restore it"):
        here.edit(old, supersedes=new)
    assert here.ids() == [new]


def test_superseding_a_missing_memory_stores_nothing(here):
    with pytest.raises(NotFoundError, match="no memory 7"):
        here.set("We deploy on Thursdays", supersedes=7)
    assert here.ids("deploy") == []
    assert_sound()


def test_an_edit_changes_only_what_it_names(here):
    memory = here.set(
        "Redis is on port 6380",
        "infra",
        metadata="m",
        mode="session",
        mode_ref="s",
        expires=("time", "1d"),
    )
    before = here.show(memory).body
    after = here.edit(memory, content="Memcached is on port 11211").body
    assert (after.tags, after.metadata, after.mode_ref, after.expiration) == (
        ("infra",),
        "m",
        "s",
        before.expiration,
    )
    assert here.ids("11211") == [memory]
    assert "keywords" not in {
        k for hit in here.search("6380", explain=True).hits for k, v in hit.parts.items() if v
    }

    after = here.edit(
        memory, tags=["cache"], metadata="", mode="global", expiration_condition="none"
    ).body
    assert (after.tags, after.metadata, after.mode_ref, after.expiration) == (
        ("cache",),
        None,
        None,
        None,
    )
    assert here.tags() == {"cache": 1}
    assert here.ids("port", mode="global", tags=["cache"]) == [memory]
    assert here.ids("port", tags=["infra"]) == here.ids("port", mode="session", reference="s") == []
    assert_sound()


def test_an_agents_rewording_is_not_the_persons_word(here):
    memory = here.set("Use tabs")
    here.move(kind=Writer.AGENT)
    assert here.edit(memory, tags=["style"]).body.written_by == "person"
    assert here.edit(memory, content="Use spaces").body.written_by == "agent"


@pytest.mark.parametrize("missing", [0, 99, 10**30])
def test_an_unknown_id_is_an_error(here, missing):
    for operation in (here.forget, here.restore, here.show):
        with pytest.raises(NotFoundError):
            operation(missing)


@DATABASES
def test_another_members_private_memory_is_out_of_sight(here):
    private = here.set("The launch is in March", "plans")
    here.move(member="other")
    assert here.ids("launch") == here.ids() == []
    assert here.tags() == {}
    with pytest.raises(NotFoundError):
        here.show(private)
    saved = here.save("The launch is in March", "plans")
    assert (saved.record.id, saved.similar) == (private + 1, [])
