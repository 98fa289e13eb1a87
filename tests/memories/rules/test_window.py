"""Every way of asking agrees on whether a memory has expired."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memories import database
from memories.errors import InvalidError
from memories.models import Memory
from memories.records import Body, Expiry
from memories.rules import expirations
from memories.write.apply import Change, apply
from tests.support import DATABASES

NOW = datetime(2030, 6, 1, tzinfo=UTC)
INSTANTS = st.sampled_from([NOW + timedelta(microseconds=n) for n in (-(10**12), -1, 0, 1, 10**12)])
EXPIRIES = st.none() | st.builds(
    Expiry,
    st.just("period"),
    st.just("as typed"),
    st.none() | INSTANTS,
    st.none() | INSTANTS,
    st.none() | st.integers(1, 3),
)


@DATABASES
@settings(max_examples=40)
@given(EXPIRIES, st.integers(0, 4))
def test_the_rule_its_sql_the_index_and_the_counts_agree(here, settings, monkeypatch, expiry, uses):
    settings.EMBEDDINGS = "none"
    monkeypatch.setattr("memories.text.times.now", lambda: NOW)
    tag = f"t{Memory.objects.count()}"
    body = Body("A fact", (tag,), NOW, expiration=expiry)
    with database.writing():
        [memory] = apply(here.caller, [Change("create", body, Memory(usage_count=uses))])
    here.move(read_only=True)

    visible = expirations.run_out(expiry, uses, NOW) is None
    assert Memory.objects.live(NOW).filter(id=memory.id).exists() == visible
    assert bool(here.ids("fact", tags=[tag])) == visible
    assert (tag in here.tags()) == visible
    here.move()


@pytest.mark.parametrize(
    ("value", "date"),
    [
        ("20260601", "2026-06-01"),
        ("202606011230", "2026-06-01T12:30:00Z"),
        ("20260601123015", "2026-06-01T12:30:15Z"),
        ("1780272000", "2026-06-01"),
        ("1780272000000", "2026-06-01"),
    ],
)
def test_a_number_that_is_also_a_date_is_refused_with_both_readings(here, value, date):
    with pytest.raises(InvalidError, match=f"write {date} or {value}s"):
        expirations.parse(here.caller, "time", value, NOW)
    assert expirations.parse(here.caller, "time", f"{value}s", NOW).ends_at > NOW


@pytest.mark.parametrize("seconds", [90, 2026, 31536000, 10000101, 20261301, 3153600000])
def test_any_other_number_is_seconds(here, seconds):
    expiry = expirations.parse(here.caller, "time", str(seconds), NOW)
    assert expiry.ends_at == NOW + timedelta(seconds=seconds)
