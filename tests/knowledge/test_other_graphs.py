"""The edges of code-review-graph and GitNexus in `blast` and the gate, and a caller's radius."""

import contextlib
import hashlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

from knowledge import querying
from knowledge.files import walking
from knowledge.gate import check
from knowledge.other_graphs import checking, code_review_graph, gitnexus
from memories.errors import InvalidError
from tests.support import git, sql

# Dart is not parsed here, so only another tool can know these edges.
FILES = {
    "lib/rates.dart": "double rate() => 0.2;\n",
    "lib/prices.dart": (
        "import '../lib/rates.dart';\n\ndouble gross(double net) => net * (1 + rate());\n"
    ),
    "lib/cart.dart": "import '../lib/prices.dart';\n\ndouble total() => gross(10);\n",
    "test/tax_test.dart": "import '../lib/rates.dart';\n\nvoid main() {\n  rate();\n}\n",
    "shop/__init__.py": "",
    "shop/json.py": "def dump(order):\n    return str(order)\n",
    "shop/config.py": "import json\n\nSETTINGS = json.loads('{}')\n",
    "shop/orders.py": "from shop.json import dump\n\n\ndef show(order):\n    return dump(order)\n",
}
RATES = "lib/rates.dart"
DEPENDANTS = [("lib/prices.dart", 1), ("test/tax_test.dart", 1), ("lib/cart.dart", 2)]
DUMP = Path(__file__).parents[1] / "data" / "code-review-graph.sql"
ADD_EDGE = """
    INSERT INTO edges (kind, source_qualified, target_qualified, file_path, confidence, updated_at)
    VALUES (?1, ?2, '/shop/lib/rates.dart::rate', ?2, ?3, 0)
"""


@pytest.fixture
def taxes(shop):
    shop.write(FILES).commit("Add taxes")
    return shop


@pytest.fixture
def graph_db(taxes):
    """The index that the real code-review-graph made of FILES, when they lay somewhere else."""
    file = taxes.write({".code-review-graph/.gitignore": "*"}).root / ".code-review-graph/graph.db"
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.executescript(f"PRAGMA journal_mode = WAL; {DUMP.read_text()}")
    return file


def blast(project, name=RATES):
    """Return the rows that another tool gave, those tools, and the notice."""
    time.sleep(2 * walking.TICK_NS / 1e9)  # Nothing is saved from a file that has just changed.
    reply = project(querying.query, "blast", name)
    rows = [row for row in reply["rows"] if "source" in row]
    found = [(row["file"], row["distance"]) for row in rows]
    return found, {row["source"] for row in rows}, reply.get("notice", "")


def why_ignored(project):
    found, _, notice = blast(project)
    assert not found
    assert "is ignored, since" in notice
    return notice


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


def test_blast_and_the_gate_add_the_edges_and_name_their_source(taxes, graph_db):
    before = contents(graph_db.parent)
    found, tools, notice = blast(taxes)
    assert (found, tools) == (DEPENDANTS, {"code-review-graph"})
    assert "The edges of code-review-graph are included." in notice
    reply = taxes(check, "Change the rate", [RATES])
    assert reply["blast_radius"]["files"] == 2
    assert reply["blast_radius"]["source"] == "imports and code-review-graph"
    assert reply["tests"] == ["test/tax_test.dart"]
    assert contents(graph_db.parent) == before

    # The tool takes `import json` in shop/config.py for this file. Our own edge keeps no source.
    assert taxes.listed("blast", "file", "source", name="shop/json.py") == [
        ("shop/orders.py", None)
    ]
    shutil.rmtree(graph_db.parent)
    assert "code-review-graph" not in str(blast(taxes))


def test_only_sure_edges_from_the_projects_code_count(taxes, graph_db):
    assert blast(taxes)[0] == DEPENDANTS
    for user in ("/shop/../outside.py", "/elsewhere/login.py", "/shop/gone.py", "/shop/README.md"):
        sql(graph_db, ADD_EDGE, "CALLS", user, 1)
    sql(graph_db, ADD_EDGE, "CALLS", "/shop/login.py", 0.5)
    sql(graph_db, ADD_EDGE, "TESTED_BY", "/shop/login.py", 1)
    assert blast(taxes)[0] == DEPENDANTS

    # While the tool has its database open, a change is only in the log.
    with contextlib.closing(sqlite3.connect(graph_db, isolation_level=None)) as tool:
        tool.execute(ADD_EDGE, ["CALLS", "/shop/billing/totals.py", 1])
        tool.execute("BEGIN IMMEDIATE")
        added = set(blast(taxes)[0]) - set(DEPENDANTS)
    assert added == {("billing/totals.py", 1), ("billing/mail.py", 2), ("tests/test_totals.py", 2)}


def test_an_index_is_out_of_date_when_code_changes_goes_or_comes(taxes, graph_db):
    taxes.write({"README.md": "Other words"}).commit("Reword")
    assert blast(taxes)[0] == DEPENDANTS
    taxes.write({"lib/cart.dart": "double total() => 10;\n"})
    advice = "lib/cart.dart changed after it was made; run `code-review-graph update`."
    assert advice in why_ignored(taxes)
    reply = taxes(check, "Change the rate", [RATES])
    assert advice in reply["notice"]
    assert "code-review-graph" not in reply["blast_radius"]["source"]
    (taxes.root / "lib/cart.dart").unlink()
    assert advice in why_ignored(taxes)
    taxes.write(FILES)
    assert blast(taxes)[0] == DEPENDANTS
    taxes.write({"lib/new.dart": "int one() => 1;\n"})
    assert "out of date: lib/new.dart" in why_ignored(taxes)


def test_an_index_that_cannot_be_trusted_is_ignored_aloud(taxes, graph_db):
    whole = graph_db.read_bytes()
    for statement, reason in {
        "UPDATE metadata SET value = '99' WHERE key = 'schema_version'": "version is unknown",
        "UPDATE metadata SET value = 'in-progress' WHERE key = 'build_state'": "not finished",
        "UPDATE metadata SET value = '/other' WHERE key = 'repo_root'": "none of this project",
        "DROP TABLE edges": "damaged",
    }.items():
        sql(graph_db, statement)
        assert reason in why_ignored(taxes)
        graph_db.write_bytes(whole)
    for data in (b"", b"no database" * 100, whole[:5000]):
        graph_db.write_bytes(data)
        assert "damaged" in why_ignored(taxes)
    graph_db.write_bytes(whole)

    with contextlib.closing(sqlite3.connect(graph_db, isolation_level=None)) as tool:
        tool.execute("PRAGMA locking_mode = EXCLUSIVE")
        tool.execute("DELETE FROM edges WHERE kind = 'CONTAINS'")
        assert "locked" in why_ignored(taxes)
    assert blast(taxes)[0] == DEPENDANTS

    git(taxes.root, "add", "--force", str(graph_db))
    assert "git tracks it" in why_ignored(taxes)
    git(taxes.root, "reset")
    graph_db.symlink_to(graph_db.rename(taxes.root.parent / "graph.db"))
    assert "behind a link" in why_ignored(taxes)


def test_an_index_without_end_or_past_the_limit_is_given_up(taxes, graph_db, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(checking, "MOST_ROWS", 3)
        assert "too large" in why_ignored(taxes)
    monkeypatch.setattr(code_review_graph, "SECONDS", 0.1)
    sql(graph_db, "DROP TABLE metadata")
    endless = "WITH RECURSIVE n(key) AS (SELECT 1 UNION ALL SELECT key + 1 FROM n)"
    sql(graph_db, f"CREATE VIEW metadata AS {endless} SELECT key, key AS value FROM n")
    assert "seconds to read" in why_ignored(taxes)


@pytest.fixture
def stand_in(taxes, tmp_path, monkeypatch):
    """Give the project the files of a GitNexus index, and return a way to write its command."""
    hashes = {path: hashlib.sha256(text.encode()).hexdigest() for path, text in FILES.items()}
    about = {"fileHashes": hashes, "runnerIdentity": {"cliVersion": "1.6.12"}}
    taxes.write({".gitnexus/.gitignore": "*", ".gitnexus/gitnexus.json": json.dumps(about)})
    folders = [tmp_path / "bin", taxes.root / "bin", Path(shutil.which("git")).parent]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))

    def write(code, folder=folders[0]):
        folder.mkdir(exist_ok=True)
        (folder / "gitnexus").write_text(f"#!{sys.executable}\n{code}\n")
        (folder / "gitnexus").chmod(0o755)

    return write


def answering(*edges):
    rows = [f"| {json.dumps({'user': user, 'used': used, 'line': None})} |" for user, used in edges]
    answer = {"markdown": "\n".join(["| edge |", "| --- |", *rows]), "row_count": len(rows)}
    return f"print({json.dumps(answer)!r})"


def test_gitnexus_is_asked_once_for_each_state_of_its_index(taxes, stand_in):
    stand_in(answering(("lib/prices.dart", RATES), ("../outside.dart", RATES)))
    assert blast(taxes)[:2] == ([("lib/prices.dart", 1)], {"GitNexus"})
    stand_in("print([])")
    assert blast(taxes)[0] == [("lib/prices.dart", 1)]
    taxes.write({".gitnexus/lbug": "another graph"})
    found, _, notice = blast(taxes)
    assert (found, "The edges of GitNexus are included." in notice) == ([], True)
    taxes.write({RATES: "double rate() => 0.3;\n"})
    assert "run `gitnexus analyze --index-only`" in why_ignored(taxes)


def test_gitnexus_is_ignored_aloud_when_it_cannot_answer(taxes, stand_in, monkeypatch):
    stand_in(answering(("lib/prices.dart", RATES)), taxes.root / "bin")
    if not shutil.which("gitnexus", path=Path(shutil.which("git")).parent):
        assert "not on the PATH outside this project" in why_ignored(taxes)
    for code, reason in {"exit(1)": "failed", "print('Hello')": "unknown form"}.items():
        stand_in(code)
        assert reason in why_ignored(taxes)
    monkeypatch.setattr(gitnexus, "SECONDS", 0.2)
    stand_in("import time; time.sleep(60)")
    assert "seconds to read" in why_ignored(taxes)
    stand_in("exit(1)")
    assert "seconds to read" in why_ignored(taxes)  # It is not waited for again at once.
    taxes.write({".gitnexus/lbug.wal": "half a write"})
    assert "cut off" in why_ignored(taxes)
    for text, reason in {
        "{": "damaged",
        '{"lastCommit": ""}': "being written",
        '{"fileHashes": {}, "runnerIdentity": {"cliVersion": "2.0.0"}}': "version is unknown",
    }.items():
        taxes.write({".gitnexus/gitnexus.json": text})
        assert reason in why_ignored(taxes)


@pytest.mark.parametrize(
    ("tool", "command"),
    [
        ("code-review-graph", "code-review-graph update"),
        ("GitNexus", "gitnexus analyze --index-only --skip-fts --workers 1"),
    ],
)
def test_the_index_of_the_real_tool(taxes, tmp_path, monkeypatch, tool, command):
    if not shutil.which(command.split()[0]):
        pytest.skip(f"{tool} is not installed")
    for name in ("HOME", "USERPROFILE", "CRG_HOME", "GITNEXUS_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("GITNEXUS_NO_UPDATE_NOTIFIER", "1")
    subprocess.run(command.split(), cwd=taxes.root, check=True, capture_output=True)
    assert blast(taxes)[:2] == (DEPENDANTS, {tool})
    taxes.write({"lib/cart.dart": "double total() => 10;\n"})
    assert "out of date" in why_ignored(taxes)
    subprocess.run(command.split(), cwd=taxes.root, check=True, capture_output=True)
    assert blast(taxes)[0] == DEPENDANTS[:2]


def test_a_callers_radius_takes_the_place_of_ours(shop):
    def radius(given):
        reply = shop(check, "Round down", ["billing/totals.py"], blast_radius=json.dumps(given))
        return reply["verdict"], reply["blast_radius"]

    ten = {"source": "grep", "impacted_files": [f"{n}.py" for n in range(10)]}
    assert radius(ten) == ("WARN", {"files": 10, "source": "grep"})
    shop.write({f"u{n}.py": "import billing.totals" for n in range(10)})
    assert radius(["login.py"]) == ("PASS", {"files": 1, "source": "the caller's tool"})
    with pytest.raises(InvalidError, match="blast_radius"):
        radius([f"{n}.py" for n in range(20_000)])
