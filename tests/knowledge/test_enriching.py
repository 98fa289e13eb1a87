"""`project enrich`, against a mock LLM."""

import json
import re
import socket
import threading

import pytest

from knowledge import gate
from knowledge.enriching import asking, run
from memories.errors import InvalidError
from memories.records import Draft

SUBJECTS = ["product", "module billing", "module ."]
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


@pytest.fixture
def model(mock_llm):
    """Describes each subject in new words, and names the first file that it was shown."""

    def answer(text):
        description = f"It handles the money of the tea shop, take {len(mock_llm.requests)}."
        return {"description": description, "files": re.findall("File: (.*)", text)[:1]}

    mock_llm.answer = answer
    return mock_llm


def enrich(project, limit=20):
    return project(run.enrich, limit)


def about(items):
    return [each["about"] for each in items]


def waiting(project):
    return [each.record.id for each in project.here.store.pending(project.here.caller, 99, 0)]


def accept(project, candidate):
    return project.here.store.accept(project.here.caller, candidate["id"], Draft()).record


def show(project, candidate):
    return project.here.store.show(project.here.caller, candidate["id"])


def change_billing(project, code="def round_cents(amount):\n    return amount\n"):
    project.write({"billing/totals.py": code})


@pytest.mark.stores("sqlite", "postgres", "remote")
def test_a_description_waits_goes_stale_and_is_replaced(shop, model):
    product, billing, root = enrich(shop)["candidates"]
    assert about([product, billing, root]) == SUBJECTS
    body = show(shop, billing).body
    assert (body.state, body.mode, body.written_by) == ("candidate", "workspace", "agent")
    assert (body.tags, body.kind) == (("llm-inference", "module"), "fact")
    assert "mock-model" in body.source
    assert [each.path for each in body.files] == ["billing/totals.py"]

    assert accept(shop, billing).body.written_by == "agent"
    shop.here.store.reject(shop.here.caller, root["id"])
    assert (enrich(shop)["unchanged"], len(model.requests)) == (3, 3)

    change_billing(shop)
    assert show(shop, billing).stale
    [second] = enrich(shop)["candidates"]
    change_billing(shop, "def round_up(amount):\n    return amount + 1\n")
    [third] = enrich(shop)["candidates"]
    assert second["supersedes"] == third["supersedes"] == billing["id"]
    assert waiting(shop) == [product["id"], third["id"]]
    assert not accept(shop, third).stale
    assert show(shop, billing).body.state == "superseded"

    # What only gave way to a later description was not turned down.
    change_billing(shop)
    assert enrich(shop)["candidates"][0]["supersedes"] == third["id"]


def test_a_word_follows_its_definitions_alone(shop, model):
    shop.write({"billing/print.py": "def print_invoice():\n    return 1\n"})
    word = enrich(shop)["candidates"][-1]
    assert word["content"].startswith("The word “invoice”, as in `Invoice`: ")
    accept(shop, word)
    totals = (shop.root / "billing/totals.py").read_text()
    change_billing(shop, totals.replace("0.5", "0.4"))
    assert (about(enrich(shop)["candidates"]), show(shop, word).stale) == (["module billing"], None)
    change_billing(shop, totals.replace("sum(", "max("))
    assert show(shop, word).stale
    assert "word invoice" in about(enrich(shop)["candidates"])


def test_other_line_ends_are_no_change(shop, model):
    enrich(shop)
    for name in ("README.md", "billing/totals.py"):
        shop.write({name: (shop.root / name).read_bytes().replace(b"\n", b"\r\n")})
    assert enrich(shop)["sent"] == 0


def test_an_anchor_is_left_alone_and_rejected_words_do_not_return(shop, model):
    model.answer = {"description": "It handles the money of the tea shop.", "files": []}
    _, billing, root = enrich(shop)["candidates"]
    shop.here.store.act(shop.here.caller, accept(shop, billing).id, "anchor")
    shop.here.store.reject(shop.here.caller, root["id"])
    change_billing(shop)
    reply = enrich(shop.write({"login.py": "def sign_in():\n    return 2\n"}))
    assert (reply["sent"], about(reply["dropped"])) == (1, ["module ."])


def test_a_proposed_change_to_a_description_is_left_waiting(shop, model):
    billing = accept(shop, enrich(shop)["candidates"][1])
    change = shop.here.edit(billing.id, kind="rule", propose=True)
    change_billing(shop)
    reply = enrich(shop)
    assert (about(reply["candidates"]), reply.get("error")) == (["module billing"], None)
    assert change.id in waiting(shop)


@pytest.mark.parametrize("metadata", [None, "[" * 50_000, '{"about": []}'], ids=range(3))
def test_another_memory_with_the_tag_is_no_description(shop, model, metadata):
    shop.here.set("Tea is weighed in grams", "llm-inference", mode="workspace", metadata=metadata)
    assert about(enrich(shop)["candidates"]) == SUBJECTS


def test_a_dry_run_shows_what_is_sent_and_nothing_private_is(shop, model, cli):
    private = "def zanzibar():\n    return 1\n"
    shop.write({"billing/tracked.py": private}).commit("Add a file")
    shop.write(
        {
            ".gitignore": "ignored.py\ntracked.py\n",
            "billing/ignored.py": private,
            "billing/.env": "NAME=zanzibar\n",
            "vendor/modules.txt": "",
            "vendor/lib/lib.py": private,
            "billing/keys.py": f'KEY = "{TOKEN}"\nRUN = "mysql -phunter2 shop"\n',
        }
    )
    env = {"MII_MEMORY_DB": shop.here.path}
    [reply] = cli("project", "enrich", "--dry-run", cwd=shop.root, env=env)
    cli("project", "enrich", "--dry-run", cwd=shop.root, env=env | model.env)
    assert (model.requests, waiting(shop)) == ([], [])
    assert "MII_MEMORY_LLM" in cli.error("project", "enrich", cwd=shop.root, env=env)

    cli("project", "enrich", cwd=shop.root, env=env | model.env)
    assert [each["text"] for each in reply["requests"]] == model.texts
    sent = json.dumps(model.requests)
    assert "billing/keys.py" in sent
    assert [each for each in ("zanzibar", TOKEN, "hunter2") if each in sent] == []


def test_a_request_and_a_run_are_bounded(shop, model):
    code = "".join(f'def do_{n}():\n    """{"茶" * 90}"""\n' for n in range(60))
    shop.write({f"billing/part{n}.py": code for n in range(9)})
    first = enrich(shop, 2)
    assert (about(first["candidates"]), first["left"]) == (SUBJECTS[:2], 1)
    assert len(model.texts[1].encode()) <= asking.ROOM
    assert model.texts[1].count("File: ") == 6
    change_billing(shop)
    assert about(enrich(shop, 1)["candidates"]) == ["module ."]
    with pytest.raises(InvalidError, match="limit"):
        enrich(shop, 0)


@pytest.mark.parametrize(
    "description",
    [
        " ",
        "N/A",
        "tea shop " * 20,
        "x" * 50,
        "It is long. " * 99,
        f"It logs in with {TOKEN}.",
        "It handles the money of\0 the shop.",
        "What the module is responsible for, and what its main parts do.",
    ],
)
def test_an_unusable_description_is_dropped_aloud_and_not_asked_for_again(shop, model, description):
    usual = model.answer
    junk = {"description": description, "files": []}
    model.answer = lambda text: junk if "module billing" in text else usual(text)
    reply = enrich(shop)
    assert (about(reply["dropped"]), len(reply["candidates"])) == (["module billing"], 2)
    assert TOKEN not in str(reply)
    assert enrich(shop)["sent"] == 0


def test_only_files_that_were_shown_are_named(shop, model):
    files = ["../outside.txt", "login.py", "billing/mail.py"]
    model.answer = {"description": "It handles the money of the tea shop.", "files": files}
    reply = enrich(shop)
    named = [each["files"] for each in reply["candidates"]]
    assert named == [["README.md"], ["billing/mail.py"], ["login.py"]]
    assert "not shown" in reply["notice"]


@pytest.mark.parametrize("faults", [[400], [b"{"], [500] * 4])
def test_one_failure_loses_no_other(shop, model, monkeypatch, faults):
    monkeypatch.setattr("weights.posting.FIRST_DELAY_SECONDS", 0)
    model.faults = list(faults)
    reply = enrich(shop)
    assert (about(reply["failed"]), about(reply["candidates"])) == (SUBJECTS[:1], SUBJECTS[1:])
    assert "product" in reply["error"]
    assert about(enrich(shop)["candidates"]) == SUBJECTS[:1]


def test_three_failures_in_a_row_end_the_run_and_go_last(shop, model):
    shop.write({"stock/crates.py": "def count():\n    return 1\n"})
    model.faults = [401] * 3
    reply = enrich(shop)
    assert (reply["sent"], reply["left"], "401" in reply["error"]) == (3, 4, True)
    assert about(enrich(shop, 1)["candidates"]) == ["module stock"]


def test_a_dead_endpoint_ends_the_command(shop, cli):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        env = {"MII_MEMORY_DB": shop.here.path, "MII_MEMORY_LLM": url}
        done = cli.run("project", "enrich", cwd=shop.root, env=env)
    assert (done.returncode, json.loads(done.stdout)["sent"]) == (1, 1)
    assert re.search("^error: .*cannot be reached", done.stderr, re.MULTILINE)


def test_a_killed_run_keeps_what_it_did(shop, model, cli):
    usual, reached = model.answer, threading.Event()

    def hang_on_the_second(text):
        if len(model.requests) == 2:
            reached.set()
            model.released.wait()
        return usual(text)

    model.answer = hang_on_the_second
    env = model.env | {"MII_MEMORY_DB": shop.here.path}
    process = cli.start("project", "enrich", cwd=shop.root, env=env)
    assert reached.wait(60)
    process.kill()
    process.wait()
    assert about(enrich(shop)["candidates"]) == SUBJECTS[1:]


def test_a_description_troubles_no_edit_until_it_is_made_a_rule(shop, model, cli):
    text = "Money must always be rounded half up to whole cents, and never down."
    model.answer = {"description": text, "files": ["billing/totals.py"]}
    billing = accept(shop, enrich(shop)["candidates"][1])

    def verdict_and_note():
        edit = {"file_path": str(shop.root / "billing/totals.py")}
        event = {"session_id": "s", "cwd": str(shop.root), "tool_name": "Edit", "tool_input": edit}
        env, stdin = {"MII_MEMORY_DB": shop.here.path}, json.dumps(event).encode()
        note = cli.run("hook", "pre-edit", cwd=shop.root, env=env, stdin=stdin).stdout
        checked = shop(gate.check, "Round money down to whole cents", ["billing/totals.py"])
        return checked["verdict"], "half up" in note

    assert verdict_and_note() == ("PASS", False)
    shop.here.store.edit(shop.here.caller, billing.id, Draft(kind="rule"))
    assert verdict_and_note() == ("WARN", True)
