import pytest
import yaml

from exchange import exporting
from exchange.formats.okf_validation import validate
from exchange.items import Part
from memories.models import Memory
from tests.support import DATABASES, quiet, tree

pytestmark = DATABASES

CONCEPT = """---
type: Metric
title: Revenue
generated: { by: some_agent/1.0, at: 2026-06-30T14:00:00Z }
verified: { by: "human:ana", at: 2026-07-01T09:00:00Z }
stale_after: 2099-12-31T00:00:00Z
unknown: { kept: [1, yes] }
---
See [orders](/tables/orders.md).
"""


def bundle(folder, **files):
    for name, text in ({"metrics/revenue.md": CONCEPT} | files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def export(here):
    exporting.to_okf(here.caller, here.folder / "out", Part(), quiet)
    found = validate(here.folder / "out")
    assert (found.errors, found.warnings) == ([], [])
    files = tree(here.folder / "out")
    return {name: yaml.safe_load(data.split(b"\n---\n")[0]) for name, data in files.items()}


@pytest.mark.parametrize(
    ("name", "text", "errors", "warnings"),
    [
        ("log.md", "---\ntype: Log\n---\n# Log\n## 2026-07-01\n- b\n## 2026-06-01\n- a", 0, 0),
        ("index.md", "# All\n* [Gone](gone.md) - a broken link", 0, 0),
        ("index.md", '---\nokf_version: "9"\n---\n# All', 0, 1),
        ("a.md", "---\ntype: X\nstatus: odd\nsources: [{id: a}]\nstale_after: soon\n---\n", 0, 3),
        ("README.md", "No frontmatter", 1, 0),
        ("a.md", "---\ntype: ''\n---\n", 1, 0),
        ("a.md", "---\ntype: a: b\n---\n", 1, 0),
        ("metrics/index.md", '---\nokf_version: "0.2"\n---\n# All', 1, 0),
        ("index.md", "# All\n* no link", 1, 0),
        ("log.md", "## July 1\n- a", 1, 0),
        ("log.md", "## 2026-06-01\n- a\n## 2026-07-01\n- b", 1, 0),
    ],
)
def test_validation_fails_only_what_the_format_forbids(
    here, tmp_path, name, text, errors, warnings
):
    found = validate(bundle(tmp_path, **{name: text}))
    assert (len(found.errors), len(found.warnings)) == (errors, warnings)
    assert errors or not here.load(tmp_path).problems


def test_a_foreign_bundle_keeps_its_paths_and_keys(here):
    assert here.load(bundle(here.folder / "in", **{"index.md": "# All"})).added == 1
    body = here.show(1).body
    assert (body.written_by, body.verdict.by, body.expiration.ends_at.year) == (
        "agent",
        "person",
        2099,
    )
    keys = export(here)["metrics/revenue.md"]
    assert (keys["type"], keys["unknown"]) == ("Metric", {"kept": [1, "yes"]})
    assert (keys["generated"]["by"], [each["by"] for each in keys["verified"]]) == (
        "some_agent/1.0",
        ["human:ana"],
    )


def test_our_export_says_each_state_and_imports_whole(here):
    here.act(here.set("index", expires=("time", "2099-01-01"), metadata="m"), "confirm")
    here.forget(here.set("log", title="A ] b"))
    here.set("Proposed", propose=True, mode="session")
    here.load([{"content": "Odd", "okf_path": "../outside.md", "type": ["x"]}])
    here.set("Purged")
    export(here)
    here.purge(5)
    concepts = {name.split("-")[0]: keys for name, keys in export(here).items()}
    assert {name: keys.get("status") for name, keys in concepts.items()} == {
        "index.md": None,
        "memories/index": "stable",
        "memories/a": "deprecated",
        "memories/proposed": "draft",
        "memories/odd": "stable",
    }
    first = concepts["memories/index"]
    assert (first["stale_after"].year, first["verified"][0]["by"]) == (2099, "human:owner")
    before = {each.uuid: each.body for each in Memory.objects.whole()}
    here.start_again()
    assert not here.load(here.folder / "out").problems
    assert {each.uuid: each.body for each in Memory.objects.whole()} == before
