import hashlib
import os
import time
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memories.errors import InvalidError
from memories.rules import expirations
from memories.text import times
from tests.support import DATABASES, STORES, assert_sound, git, repository

pytestmark = STORES

START = datetime(2026, 3, 1, tzinfo=UTC)
JUNE = datetime(2026, 6, 1, tzinfo=UTC)


@pytest.fixture
def clock(monkeypatch):
    def set_to(instant):
        monkeypatch.setattr(times, "now", lambda: instant)

    set_to(START)
    return set_to


def shown(here, memory):
    """Whether it is live, which every way of reading must agree on."""
    ways = [
        here.show(memory).expired is None,
        "note" in here.tags(),
        memory in here.ids(),
        memory in here.ids("fact"),
    ]
    assert len(set(ways)) == 1, ways
    return ways[0]


@pytest.mark.parametrize(
    ("value", "end"),
    [
        ("90", START + timedelta(seconds=90)),
        ("30m", START + timedelta(minutes=30)),
        ("2H", START + timedelta(hours=2)),
        ("2w", START + timedelta(days=14)),
        ("3 days", START + timedelta(days=3)),
        ("2026-06-01", JUNE),
        ("2026/6/1", JUNE),
        ("1 June 2026", JUNE),
        ("13.06.2026", JUNE + timedelta(days=12)),
        ("6/13/2026", JUNE + timedelta(days=12)),
        ("2026-06-01T00:00:00", JUNE),
        ("2026-06-01t02:00:00.000000000+02:00", JUNE),
    ],
)
def test_times_are_read_as_utc(here, value, end):
    assert expirations.parse(here.caller, "Time", value, START).ends_at == end


@pytest.mark.parametrize(
    ("value", "ends"),
    [
        ("2026-03-01..2026-06-01", (START, JUNE)),
        ("2026-03-01, 2026-06-01", (START, JUNE)),
        ("..2026-06-01", (None, JUNE)),
        ("2026-03-01T00:00:00.0Z..", (START, None)),
        ('{"start": "2026-03-01", "end": "2026-06-01"}', (START, JUNE)),
        ('{"end": "2026-06-01"}', (None, JUNE)),
    ],
)
def test_periods(here, value, ends):
    expiry = expirations.parse(here.caller, "period", value, START)
    assert (expiry.starts_at, expiry.ends_at) == ends


@pytest.mark.parametrize(
    ("condition", "value"),
    [
        *(("time", each) for each in ["soon", "-5m", "1.5h", "01/02/2026", "2026-13-01", ""]),
        *(("usage", each) for each in ["0", "-1", "2.5", "many"]),
        *(
            ("period", each)
            for each in ["2026-06-01", "2026-06-01..2026-01-01", "a..b", '{"from": 1}']
        ),
        ("ttl", "5"),
        (None, "5"),
    ],
)
def test_a_bad_condition_is_refused(here, condition, value):
    with pytest.raises(InvalidError, match="expiration_"):
        here.set("A fact", expires=(condition, value))


@given(
    condition=st.sampled_from(["time", "usage", "period"]),
    value=st.text('0123456789-.,:TZdw+ {}"', min_size=1),
)
def test_any_value_is_refused_or_can_be_stored(here, settings, condition, value):
    settings.EMBEDDINGS = "none"
    try:
        memory = here.set("A fact", expires=(condition, value))
    except InvalidError:
        return
    assert here.show(memory).body.expiration.value == value.strip()


@DATABASES
@given(
    start=st.integers(-3, 3),
    length=st.integers(1, 3),
    moments=st.lists(st.integers(-4, 7), max_size=3),
)
def test_a_period_shows_its_memory_exactly_while_it_lasts(here, clock, start, length, moments):
    here.start_again()
    first, last = (START + timedelta(days=days) for days in (start, start + length))
    memory = here.set("A fact", expires=("period", f"{first.isoformat()}..{last.isoformat()}"))
    for moment in moments:
        clock(START + timedelta(days=moment))
        assert shown(here, memory) == (start <= moment < start + length)


@given(uses=st.integers(1, 4), queries=st.lists(st.sampled_from(["", "fact"]), max_size=6))
def test_a_memory_is_returned_as_often_as_it_allows(here, uses, queries):
    here.start_again()
    memory = here.set("A fact", expires=("usage", str(uses)))
    returned = [here.ids(query) == [memory] for query in queries]
    assert returned == [turn < uses for turn in range(len(queries))]


@DATABASES
def test_a_repeat_restarts_the_time(here, clock):
    memory = here.set("A fact", expires=("time", "1h"))
    clock(START + timedelta(minutes=50))
    assert here.set("A fact", expires=("time", "1h")) == memory
    clock(START + timedelta(minutes=109))
    assert shown(here, memory)
    clock(START + timedelta(minutes=110))
    assert not shown(here, memory)
    assert here.set("A fact", expires=("time", "1h")) != memory
    assert_sound()


def test_a_repeat_restarts_the_uses(here):
    memory = here.set("A fact", expires=("usage", "2"))
    here.ids("fact")
    assert here.set("A fact", expires=("usage", "2")) == memory
    assert [here.ids("fact") for _ in range(3)] == [[memory], [memory], []]


@pytest.mark.parametrize(("value", "kept"), [("1h", True), ("2026-03-02", False)])
@DATABASES
def test_restoring_an_expired_memory_restarts_or_removes_its_expiration(here, clock, value, kept):
    memory = here.set("A fact", expires=("time", value))
    clock(JUNE)
    restored = here.restore(memory)
    assert shown(here, memory)
    assert bool(restored.record.body.expiration) == kept
    assert ("restarted" if kept else "removed") in restored.notices[0]


def test_file_exist_follows_the_file(here):
    saved = here.save("A fact", expires=("FILE-EXIST", "flag"))
    assert "flag does not exist" in saved.notices[0]
    assert not shown(here, saved.record.id)
    (here.folder / "flag").touch()
    assert shown(here, saved.record.id)


def test_file_pristine_follows_the_content(here):
    file = here.folder / "lib.py"
    file.write_text("one")
    memory = here.set("A fact", expires=("file_pristine", "lib.py"))
    os.utime(file, (1, 1))
    assert shown(here, memory)
    file.write_text("two")
    os.utime(file, (1, 1))
    assert not shown(here, memory)
    assert here.show(memory).expired == "lib.py changed"
    file.write_text("one")
    assert shown(here, memory)


def test_a_relative_path_is_resolved_when_written(here, tmp_path_factory):
    (repository(here.folder / "app") / "src").mkdir()
    (here.folder / "app/src/lib.py").write_text("one")
    here.move(here.folder / "app/src")
    memory = here.set("A fact", expires=("file_pristine", "lib.py"))
    assert here.show(memory).body.expiration.path == "src/lib.py"
    here.move(tmp_path_factory.mktemp("elsewhere"))
    assert shown(here, memory)


def test_each_worktree_checks_its_own_copy(here):
    main = repository(here.folder / "main")
    (main / "lib.py").write_text("one")
    git(main, "worktree", "add", here.folder / "branch")
    here.move(main)
    memory = here.set("A fact", expires=("file_pristine", "lib.py"))
    here.move(here.folder / "branch")
    (here.folder / "branch/lib.py").write_text("two")
    assert not shown(here, memory)
    (here.folder / "branch/lib.py").write_text("one")
    assert shown(here, memory)


@pytest.mark.parametrize("path", ["pipe", "/dev/zero", "missing", ".mii-memory.db"])
def test_file_pristine_needs_an_ordinary_file(here, path):
    os.mkfifo(here.folder / "pipe")
    with pytest.raises(InvalidError, match=r"file_pristine needs|store's own"):
        here.set("A fact", expires=("file_pristine", path))


def test_a_file_that_becomes_a_pipe_has_changed(here):
    (here.folder / "file").touch()
    memory = here.set("A fact", expires=("file_pristine", "file"))
    (here.folder / "file").unlink()
    os.mkfifo(here.folder / "file")
    assert not shown(here, memory)


def test_an_unchanged_file_is_not_hashed_again(here, monkeypatch):
    (here.folder / "large").write_bytes(b"x" * 1000)
    time.sleep(0.05)
    memory = here.set("A fact", expires=("file_pristine", "large"))
    monkeypatch.delattr(hashlib, "file_digest")
    assert shown(here, memory)


def test_the_time_zone_changes_nothing(cli):
    east, west = {"TZ": "Pacific/Kiritimati"}, {"TZ": "America/Los_Angeles"}
    soon = (datetime.now(UTC) + timedelta(hours=1)).strftime("%Y-%m-%dT%H:%M:%S")
    cli("set", "A fact", "-t", "a", "--expiration-condition", "time", soon, env=east)
    [read_east], [read_west] = cli("get", "", env=east), cli("get", "", env=west)
    assert read_east["created_at"] == read_west["created_at"]
    assert abs(datetime.fromisoformat(read_west["created_at"]) - datetime.now(UTC)) < timedelta(
        hours=1
    )
