"""The knowledge index, the vault and the user's config of an earlier release still serve."""

import json

from tests.releases.laptop import RECORDED_SERVER, RECORDED_TOKEN, STORE
from tests.support import sql, tree


def test_the_knowledge_index_answers_without_being_analysed_again(laptop):
    entries = "SELECT id, ref, useful FROM knowledge_entry WHERE path LIKE '%.py' ORDER BY id"
    before = sql(laptop.index, entries)
    assert ("prices.py#with_tax", 1) in [row[1:] for row in before]

    # No word of this is in the project, so only the recorded vectors can find the answer.
    [reply] = laptop("project", "search", "reimbursement period")
    assert reply["hits"][0]["ref"].startswith("README.md#")
    assert "cart.py" in json.dumps(laptop("project", "query", "blast", "prices.py"))
    assert sql(laptop.index, entries) == before
    assert [*laptop.index.parents[1].glob("*/*.db")] == [laptop.index]


def test_the_vault_syncs_with_no_change_and_takes_an_edit(laptop):
    vault = laptop.root / "vault"
    before = tree(vault)
    [counts] = laptop("sync", vault)
    assert not any(counts.values())
    assert tree(vault) == before

    # Only the recorded link can tell this from a file that is unknown, or in conflict.
    [note] = vault.glob("memories/deploys-*.md")
    note.write_text(note.read_text().replace("Thursdays", "Fridays"))
    laptop("sync", vault)
    [memory] = laptop("memory", "show", "2")
    assert (memory["content"], memory["version"]) == ("Deploys go out from main, on Fridays", 3)
    assert laptop("log", "verify")[0]["ok"]


def test_the_users_config_names_the_store(laptop):
    [status] = laptop("status", "--json")
    assert (status["store"], status["memories"]["live"]) == (str(laptop.root / STORE), 2)


def test_a_members_config_names_the_server_and_the_token(laptop, team):
    url = team.serve(MII_MEMORY_EMBEDDINGS="none").server.url
    config = laptop.root / "member/.config/mii-memory/config.json"
    assert json.loads(config.read_text())["server"] == RECORDED_SERVER
    text = config.read_text().replace(RECORDED_SERVER, url)
    config.write_text(text.replace(RECORDED_TOKEN, team.token("ben")))
    assert laptop("status", "--json", HOME=str(laptop.root / "member"))[0]["store"] == url
