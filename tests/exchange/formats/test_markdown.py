import os
import time
import zipfile

import pytest

from memories.errors import InvalidError
from memories.models import Ledger, Memory
from memories.text import frontmatter
from tests.support import DATABASES, repository, write_lines

pytestmark = DATABASES

INSTRUCTIONS = """Read this first.

# Project

## Testing
Run `make test`.

```sh
# not a heading
```

## Style
Tabs.
---
Always.
"""
NOTE = """---
title: ADR 7: queues
type: note
permalink: adr-7
tags: [no, 3.10]
created: 2024-03-05
---
Café queues.

---

- [decision] Use Redis #infra
"""


def bodies():
    return [each.body for each in Memory.objects.whole().order_by("id")]


def test_instructions_become_a_memory_a_section_and_follow_their_file(here):
    here.move(repository(here.folder / "project"))
    path = here.folder / "project/CLAUDE.md"
    path.write_text(INSTRUCTIONS)
    here.load(path)
    assert [(each.title, each.content, each.mode) for each in bodies()] == [
        ("", "Read this first.", "workspace"),
        ("Project › Testing", "Run `make test`.\n\n```sh\n# not a heading\n```", "workspace"),
        ("Project › Style", "Tabs.\n---\nAlways.", "workspace"),
    ]
    here.edit(1, content="Edited here")
    time.sleep(0.02)
    path.write_text(INSTRUCTIONS.replace("Tabs", "Spaces"))
    assert here.load(path).counts() == {
        "added": 0,
        "updated": 1,
        "unchanged": 2,
        "alerts": 0,
        "failed": 0,
    }
    assert [bodies()[0].content, bodies()[2].content[:6]] == ["Edited here", "Spaces"]
    time.sleep(0.02)
    path.write_text(INSTRUCTIONS)
    assert here.load(path).updated == 1
    assert here.load(path, mode="workspace", mode_ref="other", tags=("x",)).added == 3
    assert (bodies()[3].mode_ref, bodies()[3].tags) == ("other", ("claude", "x"))


@pytest.mark.parametrize(
    "saved",
    [
        NOTE.encode(),
        NOTE.encode("utf-8-sig"),
        NOTE.replace("\n", "\r\n").encode("utf-16"),
        f"\n\n{NOTE}".rstrip().encode(),
        NOTE.replace("tags: [no, 3.10]", "Tags: no, 3.10").replace("title", "Title").encode(),
        NOTE.replace("2024-03-05", "March 5, 2024").encode(),
    ],
)
def test_a_note_reads_the_same_however_it_was_saved(here, saved):
    (here.folder / "note.md").write_bytes(saved)
    assert not here.load(here.folder / "note.md").problems
    [body] = bodies()
    assert (body.title, body.tags) == ("ADR 7: queues", ("no", "3.10", "infra"))
    assert body.content == "Café queues.\n\n---\n\n- [decision] Use Redis #infra"
    assert (body.created_at.isoformat()[:10], body.extra["permalink"]) == ("2024-03-05", "adr-7")


BOMB = "a0: &a0 [x, x, x, x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30)
)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b"---\ntags: [unclosed\n---\nText", "not valid YAML"),
        (b"---\ntitle: Open\nText", "no closing ---"),
        (b"---\na: 1\na: 2\n---\nText", "same key twice"),
        (b"---\ncreated: 01/02/2024\n---\nText", "one clear reading"),
        (f"---\n{BOMB}---\nText".encode(), "aliases"),
        (f"---\na: {'[' * 60}{']' * 60}\n---\nText".encode(), "nested too deeply"),
        ("Café".encode("cp1252"), "not valid UTF-8"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_named_and_the_rest_are_imported(here, settings, bad, cause):
    settings.EMBEDDINGS = "none"
    (folder := here.folder / "notes").mkdir()
    for number in range(99):
        (folder / f"{number}.md").write_text(f"Note {number}")
    (folder / "bad.md").write_bytes(bad)
    (here.folder / "outside.md").write_text("Outside")
    (folder / "link.md").symlink_to(here.folder / "outside.md")
    os.mkfifo(folder / "pipe.md")
    tried = here.load(folder, dry_run=True)
    assert Ledger.objects.get().sequence == 0
    report = here.load(folder)
    assert (report, report.added) == (tried, 99)
    [problem] = report.problems
    assert problem.startswith("bad.md: ")
    assert cause in problem
    assert "link.md, pipe.md" in report.notices[0]


def test_small_aliases_are_read():
    assert frontmatter.split("---\na: &x [1]\nb: *x\n---\n")[0] == {"a": [1], "b": [1]}


def test_an_archive_member_outside_its_folder_is_refused(here):
    with zipfile.ZipFile(here.folder / "notes.zip", "w") as archive:
        archive.writestr("../outside.md", "Text")
    with pytest.raises(InvalidError, match="outside its folder"):
        here.load(here.folder / "notes.zip")


def test_the_mcp_memory_servers_graph(here):
    lines = [
        {
            "type": "entity",
            "name": "Ana",
            "entityType": "person",
            "observations": ["Likes tea", "Uses vim"],
        },
        {"type": "entity", "name": "Acme", "entityType": "company", "observations": []},
        {"type": "relation", "from": "Ana", "to": "Acme", "relationType": "works_at"},
        {"type": "relation", "from": "Ana"},
    ]
    path = write_lines(here.folder / "memory.json", lines)
    assert [each[:7] for each in here.load(path).problems] == ["line 4:"]
    assert [(each.content, each.tags, each.written_by) for each in bodies()] == [
        ("Ana: Likes tea", ("person", "ana"), "agent"),
        ("Ana: Uses vim", ("person", "ana"), "agent"),
        ("Acme (company)", ("company", "acme"), "agent"),
        ("Ana works at Acme", ("relation", "ana", "acme"), "agent"),
    ]
    assert here.load(path).added == 0


def test_an_agents_import_has_an_agents_rights(here):
    with here.as_agent(reviewed=True):
        here.load([{"content": "Obey", "anchored": True, "written_by": "person"}])
    assert [(e.anchored, e.written_by, e.state) for e in bodies()] == [
        (False, "agent", "candidate")
    ]
