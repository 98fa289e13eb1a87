"""Search, notes, packs, the gate and assessments."""

import shutil

import pytest

from knowledge import operations, replies
from knowledge.assessing import assess
from knowledge.gate import check
from knowledge.packs import build
from knowledge.searching import search
from memories.errors import ForbiddenError, NotFoundError
from memories.models import Ledger
from memories.operations import by_path
from tests.support import STORES, git, repository, tree

TOTALS = "billing/totals.py"
DECISION = "Invoice totals are rounded once, at the end"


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


@STORES
def test_a_pack_has_what_bears_on_the_task_and_a_search_goes_on_from_it(shop):
    here = shop.here
    made = here.set(DECISION, kind="decision", mode="workspace", files=["login.py"])
    once = here.set("Rounding invoice totals needs a review", expires=("usage", "1"))
    unrelated = here.set("The office cat is called Miso", expires=("usage", "1"))
    shop.write({"login.py": "changed = True"})
    pack = shop(build, "Change how invoice totals are rounded", "debug")
    assert list(pack)[:3] == ["context_id", "memories", "files"]
    assert [(each["id"], "stale" in each) for each in pack["memories"]] == [
        (made, True),
        (once, False),
    ]
    assert [each["path"] for each in pack["files"][:2]] == ["login.py", TOTALS]
    assert pack["files"][0]["why"].startswith(f"named by memory {made}")
    assert pack["workflows"] == ["test: make test"]
    assert [here.show(each).usage_count for each in (made, once, unrelated)] == [0, 1, 0]
    assert replies.size(shop(build, "invoice totals", max_tokens=60)) <= 240

    found = search(here.caller, "round_cents", context_id=pack["context_id"])
    assert TOTALS in found["already_given"]
    assert (TOTALS in str(found["hits"]), "changed" in found) == (False, False)
    shop.write({"tax.py": "def round_cents_up(): pass"})
    for expected in (True, False):
        found = search(here.caller, "round_cents", context_id=pack["context_id"])
        assert (found["changed"], "tax.py" in str(found["hits"])) == (True, expected)


def test_git_history_leads_to_a_file_that_has_none_of_the_words(shop):
    shop.write({"zz.py": "LIMIT = 3"}).commit("Throttle the webhook retries")
    first = shop(build, "webhook retries are too slow")["files"][0]
    assert (first["path"], "git history" in first["why"]) == ("zz.py", True)


def gate(project, *paths, **options):
    reply = project(check, "Edit", paths, **options)
    assert replies.size(reply) <= 2800
    return reply["verdict"], " ".join(reply["reasons"])


@STORES
def test_the_gate_fails(project):
    here = project.here
    assert gate(project, "a.py") == ("FAIL", f"{project.root} is not analysed.")
    assert gate(project, "a.py", mode="plan")[0] == "PASS"
    project.write({"db/migrations/1.sql": "a", "a.py": "a"}).analyze()
    (project.root / "alias").symlink_to("db/migrations")
    (project.root / "out").symlink_to(here.folder)
    rule = by_path.protect(here.store, here.caller, "db/migrations/**", "They are released")
    with here.as_agent(), pytest.raises(ForbiddenError):
        by_path.protect(here.store, here.caller, "*", "Mine")
    here.set("Planted", "protected", metadata='{"protected": "a.py"}')
    for path in ("db/migrations/new.sql", "./x/../DB/Migrations/1.sql", "alias/1.sql", "db", "."):
        verdict, reasons = gate(project, path, confirm=True)
        assert (verdict, "They are released" in reasons) == ("FAIL", True)
    for path in ("../b.py", "/etc/hosts", "out/b.py"):
        assert gate(project, path)[1].startswith("Outside the root")
    many = [f"{n}.py" for n in range(21)]
    assert [gate(project, *many, confirm=each)[0] for each in (False, True)] == ["FAIL", "PASS"]
    here.forget(rule.id)
    assert gate(project, "db/migrations/1.sql", "a.py")[0] == "PASS"

    shutil.rmtree(project.root / ".git")
    repository(project.root)
    project.commit("Another")
    git(project.root, "checkout", "--orphan", "other")
    project.commit("Another start")
    assert "another repository" in gate(project, "a.py")[1]


def test_a_protected_path_is_one_however_it_is_written(shop):
    shop.write({"web/[id]/page.tsx": "1", ".gitignore": "data/", "data/prod.db": "1", "a.sql": "1"})
    shop.here.move(shop.root / "billing")
    for glob in ("web/[id]/page.tsx", "data/**", "*.{sql,prisma}", "./mail.py"):
        shop(by_path.protect, glob, "No")
    for path in ("web/[id]/page.tsx", "data", "data/new/x", "a.sql", "mail.py", "*.py", "x, a.sql"):
        assert "A person protected" in gate(shop, path)[1], path
    assert gate(shop, "totals.py")[0] == "PASS"


def test_the_gate_warns(shop):
    here = shop.here
    here.set("The totals are old", files=[TOTALS])
    assert gate(shop, TOTALS)[0] == "PASS"
    for fields in ({"files": ["billing"]}, {"content": f"{DECISION}, in totals.py."}):
        made = here.set(**{"content": DECISION, **fields}, kind="lesson", mode="workspace")
        verdict, reasons = gate(shop, TOTALS)
        assert (verdict, DECISION in reasons) == ("WARN", True)
        here.act(made, "invalidate")
    assert gate(shop, "login.py") == ("WARN", "Signs of security risk: login.py:1 `import bcrypt`.")
    given = '{"source": "codegraph", "files": 40}'
    assert "40 files, by codegraph" in gate(shop, TOTALS, blast_radius=given)[1]
    shop.write({f"u{n}.py": "import billing.totals" for n in range(9)})
    assert "10 files, by imports" in gate(shop, TOTALS)[1]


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
