"""Each input is so long that code which is quadratic in it would run for hours."""

import pytest

from exchange.formats.okf_validation import validate
from exchange.items import MOST_MESSAGES
from memories.errors import InvalidError
from memories.text import frontmatter

MANY = 1_000_000


@pytest.fixture(autouse=True)
def without_the_model(clean_environment, settings):
    settings.EMBEDDINGS = "none"


def dry_import(here, text):
    (here.folder / "note.md").write_text(text)
    report = here.load(here.folder / "note.md", dry_run=True)
    return report.added, report.problems


@pytest.mark.parametrize(
    "parts",
    [
        ("---\ntitle: T\n---\na", "\n", "b"),
        ("---\ntitle: T\n---\na", "[", "b"),
        ("# T\n", "[", "b"),
        ('---\ntags: "a', " ", 'b"\n---\nText'),
    ],
    ids=["blank lines", "brackets under frontmatter", "brackets in a section", "spaces in tags"],
)
def test_a_repetitive_note_is_read(here, parts):
    before, repeated, after = parts
    assert dry_import(here, before + repeated * MANY + after) == (1, [])


def test_conflict_markers_that_never_close_are_text(here):
    text = "---\nchecksum: x\n---\n" + "<<<<<<<\n=======\n" * 100_000
    (here.vault() / "note.md").write_text(text)
    assert here.sync(dry=True).steps == [("add", "note.md", None)]


@pytest.mark.parametrize(("repeated", "cause"), [("a: ", "not valid YAML"), ("[", "nest")])
def test_repetitive_frontmatter_is_refused(repeated, cause):
    with pytest.raises(InvalidError, match=cause):
        frontmatter.split(f"---\nkey: {repeated * MANY}\n more\n---\nText")


def test_a_repetitive_bundle_is_validated(tmp_path):
    (tmp_path / "a.md").write_text(f'---\ntype: A\ngenerated: {{by: "{":" * MANY}\\n"}}\n---\n')
    (tmp_path / "index.md").write_text(f"# All\n* [A](a.md) {'![' * MANY}")
    found = validate(tmp_path)
    assert (found.errors, len(found.warnings)) == ([], 1)


def test_a_report_names_the_first_problems_and_counts_them_all(here):
    (here.folder / "bad.jsonl").write_text("{oops\n" * (MOST_MESSAGES + 7))
    report = here.load(here.folder / "bad.jsonl")
    assert report.counts()["failed"] == MOST_MESSAGES + 7
    assert report.problems[MOST_MESSAGES:] == ["7 more are not listed."]
