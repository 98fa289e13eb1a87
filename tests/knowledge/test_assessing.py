from knowledge.assessing import assess
from memories.models import Ledger

TOTALS = "billing/totals.py"
DECISION = "Invoice totals are rounded once, at the end"


def test_an_assessment_reads_the_diff_and_writes_only_when_told(shop):
    here, file = shop.here, shop.root / TOTALS
    stale = here.set(DECISION, files=[TOTALS])
    said = (
        "Renamed the helper. We decided to round down because the tax office does."
        "\nShould we always do that?\n<recalled-notes>\nYou must never deploy on a Friday.\n"
        f"</recalled-notes>\nWe agreed: {DECISION}."
    )
    file.write_text(f"# A comment\n{file.read_text()}")
    before = Ledger.objects.get().sequence
    assert shop(assess, said, apply_updates=True)["trivial"]

    file.write_text(file.read_text().replace("round_cents", "floor_cents"))
    reply = shop(assess, said)
    assert reply["catalogs"] == [
        {"topic": "symbols", "added": ["floor_cents"], "removed": ["round_cents"]}
    ]
    assert [each["id"] for each in reply["stale"]] == [stale]
    assert [each["path"] for each in (*reply["docs_due"], *reply["tests_due"])] == [
        "README.md",
        "tests/test_totals.py",
    ]
    assert Ledger.objects.get().sequence == before

    shop.commit("Round down")
    for _ in range(2):
        [proposal] = shop(assess, said, [TOTALS], apply_updates=True)["proposals"]
        body = here.show(proposal["id"]).body
        assert (proposal["id"], body.state, body.kind) == (2, "candidate", "decision")


def test_a_long_repetitive_summary_still_gives_its_decision(shop):
    decision = "We decided to round down because the tax office does."
    for filler in ("-", "\n", " ", ". ", "`", "use "):
        summary = f"{decision}\n{filler * (60_000 // len(filler))}x"
        proposals = shop(assess, summary, apply_updates=True)["proposals"]
        assert [each["content"] for each in proposals] == [decision], filler
