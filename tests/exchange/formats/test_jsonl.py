import json

import pytest

from exchange.exporting import to_lines
from exchange.items import Part
from memories.errors import InvalidError, StoreError
from memories.models import Ledger, Memory
from tests.support import DATABASES, SQLITE, assert_sound, read_lines, write_lines

pytestmark = DATABASES

LINES = [
    {"content": "Café opens at nine", "tags": ["a", "b"], "created_at": "2024-03-05T00:00:00Z"},
    {"content": "Second", "tags": ["c"], "created_at": "2023-01-02T00:00:00Z", "usage_count": 4},
]
CLEAN = "".join(f"{json.dumps(line, ensure_ascii=False)}\n" for line in LINES)


@pytest.fixture
def lived_in(here):
    (here.folder / "lib.py").write_text("one")
    here.edit(here.set("First \u2028 wörds", "b", "a", metadata="m"), content="Second words")
    here.set("About the file", mode="workspace", expires=("file_pristine", "lib.py"))
    here.set("Replaced", mode="session", mode_ref="s/1", expires=("usage", "5"))
    here.set("Replacement", supersedes=3, expires=("period", "2020-01-01.."))
    here.load([{"content": "Imported", "colour": {"red": 1.5}}])
    here.store.purge(here.caller, here.set("Purged"))
    here.store.set_alert(here.caller, "s", "Pending")
    here.ids("words")
    return here


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        CLEAN.replace("\n", "\r\n\r\n  \r\n").encode(),
        CLEAN.replace("\n", "\r").rstrip().encode(),
        json.dumps(LINES, indent=2).encode(),
        CLEAN.replace('"content"', '"Content"').replace("created_at", "createdAt").encode(),
        CLEAN.replace('["a", "b"]', '"A, b"').replace(": 4", ': "4"').encode(),
        CLEAN.replace("2024-03-05T00:00:00Z", "March 5, 2024")
        .replace('"2023-01-02T00:00:00Z"', "1672617600")
        .encode(),
        CLEAN.replace("2024-03-05T00:00:00Z", "2024/03/05 00:00 UTC").encode(),
    ],
    ids=range(11),
)
def test_plain_lines_are_read_however_they_were_saved(here, saved):
    (here.folder / "in").write_bytes(saved)
    assert here.load(here.folder / "in").problems == []
    first, second = here.show(1), here.show(2)
    assert (first.body.content, first.body.tags, first.body.extra) == (
        "Café opens at nine",
        ("a", "b"),
        {},
    )
    assert [each.body.created_at.isoformat() for each in (first, second)] == [
        "2024-03-05T00:00:00+00:00",
        "2023-01-02T00:00:00+00:00",
    ]
    assert second.usage_count == 4


def test_bad_lines_are_named_and_the_good_ones_stored(cli):
    good = b'{"content": "Good %d", "tags": ["a"]}'
    bad = [
        b"{oops",
        b"[1]",
        b'{"content": "x"}',
        b'{"content": "caf\xe9", "tags": ["a"]}',
        b'{"content": "x", "tags": ["a"], "created_at": "01/02/2024"}',
        b'{"content": "x", "tags": ["a"], "positive_score": NaN}',
        b'{"content": "x", "tags": ["a"], "other": "\\u0000"}',
        b'{"type": "memory", "uuid": "nope"}',
    ]
    done = cli.run("import", "-", stdin=b"\n".join([good % 1, *bad, good % 2]))
    assert done.returncode == 1
    assert json.loads(done.stdout) == {
        "added": 2,
        "updated": 0,
        "unchanged": 0,
        "alerts": 0,
        "failed": 8,
    }
    assert [line.split(": ")[1] for line in done.stderr.splitlines()] == [
        f"line {n}" for n in range(2, 10)
    ]


def test_importing_again_adds_nothing_whatever_became_of_the_memories(here):
    lines = [{"content": "Thanks", "created_at": f"2024-01-0{day}"} for day in (1, 2)] + [
        {"content": "Undated"}
    ] * 2
    assert here.load(lines).added == 3
    here.forget(1)
    here.edit(3, content="Edited")
    assert (here.load(lines).added, Memory.objects.count()) == (0, 3)


def test_what_get_prints_can_be_imported(cli, here):
    here.set("A fact", mode="session")
    printed = cli.run("get", "fact", "--explain").stdout.encode()
    assert cli("import", "-", stdin=printed)[0]["unchanged"] == 1
    assert cli("--db", "other.db", "import", "-", stdin=printed)[0]["added"] == 1
    assert (
        cli("--db", "other.db", "memory", "show", "1")[0]["created_at"]
        == json.loads(printed)["created_at"]
    )


def test_import_keeps_what_set_would_refuse_and_warns(here, settings):
    settings.EMBEDDINGS = "none"
    report = here.load([{"content": "word " * 60_000}, {"content": "ghp" + "_" + "a1" * 18}])
    assert (report.added, report.problems) == (2, [])
    assert len(here.show(1).body.content) == 299_999
    assert ["line 2" in notice and "a1a1" not in notice for notice in report.notices] == [True]


def test_an_empty_store_takes_an_export_whole_and_continues_its_chain(lived_in):
    export = lived_in.export()
    lived_in.start_again()
    assert lived_in.load(export).notices == []
    assert lived_in.export("again.jsonl").read_bytes() == export.read_bytes()
    assert all(lived_in.show(each.id).body == each.body for each in Memory.objects.whole())
    assert lived_in.ids("the latter phrase")[0] == 1
    assert lived_in.set("After the move") == 7
    assert_sound()


def test_another_store_matches_by_uuid(lived_in):
    first = lived_in.export()
    lived_in.edit(1, content="Third words")
    second, uuid = lived_in.export("second.jsonl"), lived_in.show(1).uuid
    lived_in.start_again()
    lived_in.set("Already here")

    reports = [lived_in.load(each) for each in (first, first, second, first)]
    assert [(each.added, each.updated, each.alerts) for each in reports] == [
        (5, 0, 1),
        (0, 0, 0),
        (0, 1, 0),
        (0, 0, 0),
    ]
    assert len(lived_in.store.take_alerts(lived_in.caller, "s")) == 1
    assert lived_in.load(first).alerts == 0
    record = lived_in.show(2)
    assert (record.uuid, record.body.content, record.version) == (uuid, "Third words", 3)
    assert_sound()


@pytest.mark.parametrize(
    "harm",
    [
        lambda records: records[:-1],
        lambda records: [each for each in records if each.get("number") != 2],
        lambda records: [
            each | {"content": "Forged"} if each.get("id") == 2 else each for each in records
        ],
    ],
    ids=["cut short", "event removed", "memory edited"],
)
def test_an_export_that_is_not_whole_starts_a_new_log(lived_in, harm):
    records = read_lines(lived_in.export())
    lived_in.start_again()
    report = lived_in.load(write_lines(lived_in.folder / "harmed.jsonl", harm(records)))
    assert (report.added, Ledger.objects.get().events) == (5, 5)
    assert "new log" in report.notices[0]
    assert_sound()


def test_an_export_of_a_newer_release_is_refused(lived_in):
    header, *records = read_lines(lived_in.export())
    lived_in.start_again()
    with pytest.raises(StoreError, match="newer release"):
        lived_in.load(
            write_lines(lived_in.folder / "new.jsonl", [header | {"version": 2}, *records])
        )
    assert not Memory.objects.exists()


@SQLITE
def test_a_store_is_imported_while_in_use(lived_in, cli):
    assert cli("--db", "copy.db", "import", lived_in.path)[0]["added"] == 5
    assert cli.run("--db", "copy.db", "export", "-").stdout == lived_in.export().read_text()
    assert "the store itself" in cli.error("import", lived_in.path)
    assert "No such file" in cli.error("import", "missing.jsonl")


@SQLITE
def test_an_export_is_private_complete_and_never_replaces_a_store(here, settings, empty_store):
    settings.EMBEDDINGS = "none"
    here.load([{"content": f"Fact {n}"} for n in range(600)])
    export = here.export()
    assert sum(each["type"] == "memory" for each in read_lines(export)) == 600
    assert export.stat().st_mode & 0o777 == 0o600
    for target in (here.path, empty_store, here.folder):
        with pytest.raises(InvalidError, match="name a"):
            to_lines(here.caller, target, Part())
