import subprocess
from datetime import UTC, datetime

import pytest

from memories.errors import ForbiddenError
from memories.models import Event, Ledger, Version
from memories.records import Body, Writer
from memories.storage import hashes
from tests.support import DATABASES, SQLITE, assert_sound

pytestmark = DATABASES


def test_each_change_keeps_a_version_and_adds_an_event(here):
    memory = here.set("First words")
    here.edit(memory, content="Second words")
    here.forget(memory)
    here.forget(memory)
    here.restore(memory)

    events = list(Event.objects.order_by("number"))
    assert [each.action for each in events] == ["create", "edit", "forget", "restore"]
    versions = list(Version.objects.order_by("number"))
    assert [each.body["content"] for each in versions] == [
        "First words",
        "Second words",
        "Second words",
    ]
    assert [hashes.version_hash(each.body, each.salt) for each in versions] == [
        each.version_hash for each in events[:3]
    ]
    assert_sound()


def test_a_retrieval_moves_the_sequence_but_is_no_event(here):
    here.set("First words")
    before = Ledger.objects.get()
    here.ids("words")
    after = Ledger.objects.get()
    assert (after.head, after.sequence) == (before.head, before.sequence + 1)


def test_the_canonical_bytes_never_change():
    """The expected hash is sha256sum's, over the bytes that docs/formats.md describes."""
    body = Body("é", ("a",), datetime(2026, 1, 2, tzinfo=UTC))
    expected = "24294a560946af511b5ade36cecbf80a124caf72ef1bf77848f2fece6376da43"
    assert hashes.version_hash(hashes.to_json(body), "salt") == expected


@SQLITE
def test_a_purge_leaves_no_trace_of_the_text(here, cli):
    kept = here.set("An unrelated memory")
    memory = here.set("The passphrase is xylophonist", "quixotic", metadata="zeppelin")
    here.edit(memory, content="The passphrase was marmalade")
    server = cli.server()
    assert server.call("memory_get", query="marmalade")["memories"][0]["id"] == memory

    here.store.purge(here.caller, memory)

    # Read by another process, since closing the file here would drop this one's locks.
    stored = subprocess.check_output(["cat", *here.folder.glob(".mii-memory.db*")])
    assert b"unrelated" in stored
    assert not [
        word for word in (b"xylophon", b"marmalad", b"quixot", b"zeppelin") if word in stored
    ]
    assert server.call("memory_get", query="marmalade")["memories"] == []
    assert here.ids() == [kept]
    assert here.set("Another") == memory + 1
    assert_sound()


def test_an_agent_cannot_purge(here):
    memory = here.set("Keep me")
    here.move(kind=Writer.AGENT)
    with pytest.raises(ForbiddenError):
        here.store.purge(here.caller, memory)
    assert here.ids() == [memory]
