"""A user's machine in a scratch folder, shared by the recording of a release and its replay.

bin/mii-memory    a link to the command, so an upgrade leaves its path as it was
home/             the home folder, with the user's store, config and knowledge index
member/           the home folder of someone who uses a team server
shop/             a tiny git project
vault/            the store's vault
"""

import contextlib
import json
import os
import sqlite3
import subprocess

from weights.cache import cache_folder

RECORDED_ROOT = "/recorded"
"""What stands for the scratch folder in a recording."""
RECORDED_SERVER, RECORDED_TOKEN = "https://recorded.test", "recorded-token"
STORE = "home/memories/mine.db"
KNOWLEDGE = "home/.local/state/mii-memory/knowledge"
CLIENTS = ("claude", "cursor", "vscode", "codex", "gemini", "opencode", "antigravity")
EVERY_CLIENT = tuple(f"--{name}" for name in CLIENTS)

_COLUMN_WITH_A_PATH = {"exchange_vault": "folder", "knowledge_origin": "root"}
# These would lead a command to the developer's own store, clients or repository.
_OUTSIDE = ("MII_MEMORY_", "MCP_", "XDG_", "CLAUDE_", "CODEX_", "GIT_", "PYTHONDONTWRITEBYTECODE")
# With a fixed author and time, the same files always make the same commit.
_FIXED_COMMIT = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Test",
    "GIT_AUTHOR_EMAIL": "test@example.com",
    "GIT_AUTHOR_DATE": "2026-01-01T00:00:00Z",
    "GIT_COMMITTER_NAME": "Test",
    "GIT_COMMITTER_EMAIL": "test@example.com",
    "GIT_COMMITTER_DATE": "2026-01-01T00:00:00Z",
}


class Laptop:
    """Runs one `mii-memory` command in the project, with nothing of the real home but the model."""

    def __init__(self, root, command, popen=subprocess.Popen):
        """`popen` starts the command. The tests have a quicker way to start today's."""
        self._popen = popen
        self.root, self.project = root, root / "shop"
        self.command = root / "bin/mii-memory"
        self.project.mkdir(parents=True)
        self.command.parent.mkdir()
        self.command.symlink_to(command)
        for home in ("home", "member"):
            (root / home / ".cache").mkdir(parents=True)
            (root / home / ".cache/mii-memory").symlink_to(cache_folder())

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text, "utf-8")

    def commit_project(self):
        for words in (
            ["init", "--initial-branch=main"],
            ["remote", "add", "origin", "git@git.test:acme/shop.git"],
            ["add", "."],
            ["commit", "--message=Open the shop"],
        ):
            self.run(["git", *words], **_FIXED_COMMIT)

    def environment(self, **variables):
        kept = {name: value for name, value in os.environ.items() if not name.startswith(_OUTSIDE)}
        return {**kept, "HOME": str(self.root / "home"), "ORT_DISABLE_TELEMETRY": "1", **variables}

    def run(self, words, *, stdin="", status=0, **variables):
        """Run any program in the project, and return what it printed."""
        popen = self._popen if str(words[0]) == str(self.command) else subprocess.Popen
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        with popen(words, cwd=self.project, env=self.environment(**variables), **pipes) as process:
            try:
                stdout, stderr = process.communicate(stdin.encode(), 300)
            finally:
                process.kill()
        assert process.returncode == status, (words, stdout, stderr)
        return stdout.decode()

    def __call__(self, *arguments, **options):
        """Run `mii-memory`, and return the records that it printed."""
        printed = self.run([self.command, *arguments], **options)
        return [json.loads(line) for line in printed.splitlines()]


def relocate(database, old, new):
    """Replace a folder's path in a store or a knowledge index, as if it had been made there."""
    with contextlib.closing(sqlite3.connect(database, isolation_level=None)) as raw:
        tables = {name for (name,) in raw.execute("SELECT name FROM sqlite_master")}
        for table in tables & _COLUMN_WITH_A_PATH.keys():
            column = _COLUMN_WITH_A_PATH[table]
            raw.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (old, new))
        raw.execute("VACUUM")
