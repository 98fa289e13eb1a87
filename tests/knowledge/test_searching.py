import pytest

from knowledge import operations
from knowledge.searching import search
from memories.errors import NotFoundError
from tests.support import tree

TOTALS = "billing/totals.py"


def test_a_named_symbol_leads_and_feedback_is_bounded(shop):
    caller = shop.here.caller
    first = search(caller, "who uses round_cents in the invoice total", explain=True)["hits"][0]
    assert first["ref"] == f"{TOTALS}#round_cents"
    assert sum(first["explain"].values()) == pytest.approx(first["score"], abs=0.01)
    entry = search(caller, ref=first["ref"])
    assert "half up" in entry["text"]
    assert {"ref": "billing/mail.py", "why": "imports this"} in entry["related"]
    for _ in range(20):
        search(caller, ref=first["ref"], useful=True)
    assert search(caller, "round_cents", explain=True)["hits"][0]["explain"]["useful"] == 0.03
    for ref in ("../outside", "/etc/passwd", ".git/config"):
        with pytest.raises(NotFoundError):
            search(caller, ref=ref)


def test_notes_are_searched_by_section_and_never_written_to(project):
    caller, folder = project.here.caller, project.here.folder / "notes"
    folder.mkdir()
    (folder / "Tea.md").write_bytes(
        b"\xef\xbb\xbf---\r\nTags: drinks\r\n---\r\n# Tea\r\n```\r\n# no heading\r\n```\r\n"
        b"## Brewing\r\nSteep it for three minutes. See [[water|the water]].\r\n"
    )
    (folder / "Water.md").write_text("Soft is best.\n")
    (folder / "Coffee.md").write_text("Grind it fine. #drinks\n")
    before = tree(folder)
    assert operations.index_notes(caller, folder)["files"] == 3
    hit = search(caller, "how long should it infuse?", "notes")["hits"][0]
    entry = search(caller, ref=hit["ref"])
    assert (hit["ref"].partition(":")[2], entry["tags"]) == ("Tea.md#Brewing", ["drinks"])
    assert [each["why"] for each in entry["related"]] == ["linked from here", "also tagged drinks"]
    assert (len(entry["sections"]), tree(folder)) == (2, before)
    (folder / "Water.md").write_text("Zanzibar has good wells.\n")
    assert search(caller, "zanzibar")["hits"][0]["path"] == str(folder / "Water.md")
    operations.remove_notes(caller, folder)
    assert operations.list_notes(caller) == []
