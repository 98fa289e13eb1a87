"""Vaults with several stores, and with runs that are killed, through the command."""

import contextlib
import re
import shutil
import subprocess
import time

import pytest

from exchange.items import BATCH
from tests.support import git, sql, tree


@pytest.mark.parametrize("start", ["import", "sync"])
def test_two_clones_converge_through_git(cli, start):
    a, b = cli.folder / "a", cli.folder / "b"

    def run(clone, *arguments):
        return cli("--db", f"{clone}.db", "--embeddings", "none", *map(str, arguments))

    def commit(clone):
        run(clone, "sync", clone)
        git(clone, "add", "-A")
        git(clone, "commit", "--allow-empty", "-m", "Sync")

    def pull(clone, other):
        with contextlib.suppress(subprocess.CalledProcessError):
            git(clone, "pull", "--no-rebase", other, "HEAD")
        assert not re.search(
            rb"(?m)^<{7}", b"".join(v for k, v in tree(clone).items() if "json" in k)
        )
        commit(clone)

    def memories(clone):
        lines = (each for each in run(clone, "export", "-") if each["type"] == "memory")
        return sorted((each["content"], each.get("state", "live"), each["uuid"]) for each in lines)

    for text in ("Ants dig", "Bees fly", "Port 6380"):
        run(a, "set", text, "-t", "x")
    run(a, "export", a, "--format", "vault")
    git(a, "init")
    commit(a)
    git(cli.folder, "clone", a, b)
    run(b, start, b)
    ids = {each["content"]: each["id"] for each in run(b, "get", "")}
    run(a, "memory", "forget", 1)
    run(b, "memory", "edit", ids["Bees fly"], "--content", "Bees dance")
    for clone, number, port in [(a, 3, "7000"), (b, ids["Port 6380"], "8000")]:
        run(clone, "set", f"New in {clone.name}", "-t", "x")
        run(clone, "memory", "edit", number, "--content", f"Port {port}")
        commit(clone)
    pull(b, a)
    pull(a, b)
    assert [each[:2] for each in memories(a)] == [
        *(("Ants dig", "forgotten"), ("Bees dance", "live"), ("New in a", "live")),
        *(("New in b", "live"), ("Port 7000", "candidate"), ("Port 8000", "live")),
    ]
    assert memories(a) == memories(b)

    run(a, "memory", "restore", 1)
    run(a, "review", "accept", run(a, "review", "list")[0]["id"])
    commit(a)
    pull(b, a)
    pull(a, b)
    assert sorted(each["content"] for each in run(b, "get", "")) == [
        *("Ants dig", "Bees dance", "New in a", "New in b", "Port 7000")
    ]
    assert (run(b, "review", "list"), tree(a)) == ([], tree(b))
    assert [run(each, "log", "verify")[0]["ok"] for each in (a, b)] == [True, True]
    assert len(list(a.glob("events/*.jsonl"))) == 2


@pytest.mark.parametrize("command", ["import", "sync"])
def test_a_killed_run_ends_as_a_clean_one_does(here, cli, settings, command):
    def outcome(name):
        rows = sql(cli.folder / f"{name}.db", "SELECT id, content, version FROM memories_memory")
        [(unembedded,)] = sql(
            cli.folder / f"{name}.db", "SELECT count(*) - count(vector) FROM memories_passage"
        )
        files = tree(cli.folder / name)
        return rows, unembedded, {k: v for k, v in files.items() if not k.endswith(".jsonl")}

    settings.EMBEDDINGS = "none"  # Only here, since a vault holds no vectors.
    here.purge(here.set("Leaves a gap"))
    # After the first batch, notes of both kinds are still to come.
    here.load([{"content": f"Note {number}"} for number in range(BATCH + 20)])
    folder = here.vault("clean")
    for number in range(60):
        (folder / f"added-{number}.md").write_text(f"Added {number}")
    shutil.copytree(folder, cli.folder / "killed")
    cli("--db", "clean.db", command, "clean")

    cli("--db", "killed.db", "status", "--json")
    process = cli.start("--db", "killed.db", command, "killed")
    while not sql(cli.folder / "killed.db", "SELECT 1 FROM memories_memory LIMIT 1"):
        assert process.poll() is None
        time.sleep(0.01)
    process.kill()
    process.wait()
    assert outcome("killed") != outcome("clean")
    cli("--db", "killed.db", command, "killed")
    assert outcome("killed") == outcome("clean")


def test_a_new_clone_follows_the_last_memory_being_restored_and_forgotten(cli):
    def run(store, *arguments):
        return cli("--db", store, "--embeddings", "none", *arguments)

    run("a.db", "set", "Ants dig", "-t", "x")
    run("a.db", "memory", "forget", "1")
    run("a.db", "export", "vault", "--format", "vault")
    run("b.db", "import", "vault")
    for action, state in [("restore", "live"), ("forget", "forgotten")]:
        run("a.db", "memory", action, "1")
        for store in ("a.db", "b.db"):
            run(store, "sync", "vault")
        assert run("b.db", "memory", "show", "1")[0]["state"] == state
    assert "an export itself" in cli.error("export", "vault/inner", "--format", "okf")
