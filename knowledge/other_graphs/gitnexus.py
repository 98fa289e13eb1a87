"""Reading the index of GitNexus. Its graph is in LadybugDB, so the user's `gitnexus` is asked."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from knowledge.other_graphs.records import (
    LEAST_CONFIDENCE,
    MOST_ROWS,
    SECONDS,
    Edge,
    Tool,
    UnusableError,
)

LARGEST_JSON = 128 * 1024 * 1024
"""In bytes. The hashes or the edges of `MOST_ROWS` files take less."""

_REFRESH = "gitnexus analyze --index-only"
_DAMAGED = f"it is damaged; run `{_REFRESH} --force`"
_UNFINISHED = f"it is being written, or a write was cut off; ask again later, or run `{_REFRESH}`"
_LOGS = ("lbug.wal", "lbug.shadow")
"""These are left by a write that has not finished. Even a query would repair or rename them."""
_OFFLINE = {"GITNEXUS_NO_UPDATE_NOTIFIER": "1", "GITNEXUS_LBUG_EXTENSION_INSTALL": "never"}

# An edge has no line, so that of the symbol where it starts is taken. Lines count from 0.
# An import in Go, C# or Swift names a whole package, and would lead to files that are never used.
_EDGES = (
    "MATCH (a)-[r:CodeRelation]->(b)"
    " WHERE r.type IN ['IMPORTS', 'CALLS', 'ACCESSES', 'USES', 'EXTENDS', 'IMPLEMENTS', 'INJECTS']"
    f" AND r.confidence >= {LEAST_CONFIDENCE} AND a.filePath <> b.filePath"
    " AND NOT (r.type = 'IMPORTS' AND (a.filePath ENDS WITH '.go'"
    " OR a.filePath ENDS WITH '.cs' OR a.filePath ENDS WITH '.swift'))"
    " WITH a.filePath AS user, b.filePath AS used, min(a.startLine) AS line"
    f" RETURN {{user: user, used: used, line: line}} AS edge LIMIT {MOST_ROWS + 1}"
)


def hashes(index: Path) -> dict[str, str]:
    file = index / "gitnexus.json"
    about = _json_in(file if file.exists() else index / "meta.json")
    if not isinstance(about, dict):
        raise UnusableError(_DAMAGED)
    is_first_run = about.get("lastCommit") == "" and "fileHashes" not in about
    if is_first_run or about.get("incrementalInProgress") or about.get("graphWriteCollapsed"):
        raise UnusableError(_UNFINISHED)
    match about:
        case {"fileHashes": dict(found), "runnerIdentity": {"cliVersion": str(version)}}:
            if version.startswith("1."):
                return found
    raise UnusableError(
        f"its version is unknown; upgrade mii-memory, or upgrade that tool and run `{_REFRESH}`"
    )


def edges(index: Path) -> list[Edge]:
    if any((index / name).exists() for name in _LOGS):
        raise UnusableError(_UNFINISHED)
    match _answer(index.parent):
        case []:
            return []
        case {"markdown": str(table)}:
            try:
                return [_edge(row) for row in table.split("\n")[2:]]
            except (ValueError, LookupError, TypeError):
                pass
    raise UnusableError("the answer of `gitnexus cypher` has an unknown form; upgrade mii-memory")


def _edge(row: str) -> Edge:
    """Read a row of the answer's Markdown table, whose one cell holds JSON."""
    edge = json.loads(row.strip("| "))
    return str(edge["user"]), str(edge["used"]), int(edge["line"] or 0) + 1


def _answer(root: Path) -> object:
    """Ask the user's own `gitnexus` for the edges. No program inside the project is run."""
    # The command finds `node` by this path too.
    path = os.pathsep.join(each for each in os.get_exec_path() if _is_outside(each, root))
    program = shutil.which("gitnexus", path=path)
    if not (program and _is_outside(program, root)):
        raise UnusableError(
            "only `gitnexus` can read it, and that is not on the PATH outside this project"
        )
    with tempfile.TemporaryDirectory() as folder:
        # It prints with a single write, of which a pipe might take only the start.
        answer = Path(folder, "answer.json")
        with answer.open("wb") as output:
            try:
                done = subprocess.run(
                    [program, "cypher", "--repo", str(root), _EDGES],
                    cwd=folder,
                    env=os.environ | _OFFLINE | {"PATH": path},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=subprocess.DEVNULL,
                    check=False,
                    timeout=SECONDS,
                )
            except subprocess.TimeoutExpired:
                raise TimeoutError from None
        if done.returncode:
            raise UnusableError(
                "`gitnexus cypher` failed, as it does if the index is locked, damaged or moved;"
                f" ask again later, or run `{_REFRESH} --force`"
            )
        return _json_in(answer)


def _is_outside(path: str, root: Path) -> bool:
    """Say whether a path is absolute, and leads neither into the project nor through it."""
    spellings = (Path(path), Path(os.path.realpath(path)))
    return os.path.isabs(path) and not any(each.is_relative_to(root) for each in spellings)


def _json_in(file: Path) -> object:
    """Return the value in a file, or None if it is not JSON."""
    if file.stat().st_size > LARGEST_JSON:
        raise UnusableError("it is too large")
    try:
        return json.loads(file.read_bytes())
    except (ValueError, RecursionError):
        return None


TOOL = Tool("GitNexus", ("gitnexus.json", "meta.json", "lbug", *_LOGS), _REFRESH, hashes, edges)
