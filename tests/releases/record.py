"""Record what a release leaves with its users, for the tests in this folder to replay.

    python -m tests.releases.record PATH/TO/bin/mii-memory

It runs that command on Linux in a scratch folder, and writes tests/data/release-X.Y/:

    project.json     the files of a tiny project
    files.json       the user's config, what `setup` wrote for each client, and a vault
    store.db.gz      the store that the vault is linked to
    knowledge.db.gz  the project's knowledge index
    hooks.jsonl      each hook line, its client's payload, and the reply
    calls.jsonl      each request of its team client, and its own server's reply

A recording is made once, when the release is. Never edit one to make a test pass.
"""

import contextlib
import gzip
import http.server
import json
import re
import shlex
import sqlite3
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import httpx2

from tests.releases.laptop import (
    CLIENTS,
    EVERY_CLIENT,
    KNOWLEDGE,
    RECORDED_ROOT,
    RECORDED_SERVER,
    RECORDED_TOKEN,
    STORE,
    Laptop,
    relocate,
)

PROJECT = {
    "shop/README.md": "# Shop\n\n## Refunds\n\nA customer gets their money back for 30 days.\n",
    "shop/cart.py": (
        "from prices import with_tax\n\n\ndef total(prices):\n    return with_tax(sum(prices))\n"
    ),
    "shop/prices.py": "def with_tax(amount):\n    return round(amount * 1.2, 2)\n",
}
RULE = "Prices are kept in whole cents"
RECORDED_HEADERS = ("Content-Type", "Idempotency-Key", "X-Mii-Workspace", "X-Mii-Session")


def main(command):
    with tempfile.TemporaryDirectory() as scratch:
        laptop = Laptop(Path(scratch).resolve(), Path(command).absolute())
        release = re.search(r"\d+\.\d+", laptop.run([laptop.command, "--version"]))[0]
        folder = Path(__file__).parents[1] / "data" / f"release-{release}"
        folder.mkdir(exist_ok=True)

        laptop.write(PROJECT)
        laptop.commit_project()
        use_personal_store(laptop)
        [index] = (laptop.root / KNOWLEDGE).glob("*/project-*.db")
        save_database(laptop, laptop.root / STORE, folder / "store.db.gz")
        save_database(laptop, index, folder / "knowledge.db.gz")
        hooks = run_hooks(laptop)
        with team_server(laptop) as (url, token, calls):
            use_team_store(laptop, MII_MEMORY_SERVER=url, MII_MEMORY_TOKEN=token)

        def neutral(value):
            text = json.dumps(value).replace(str(laptop.root), RECORDED_ROOT)
            return json.loads(text.replace(url, RECORDED_SERVER).replace(token, RECORDED_TOKEN))

        for name, files in (("project.json", PROJECT), ("files.json", written_files(laptop))):
            (folder / name).write_text(json.dumps(neutral(files), indent=1) + "\n")
        write_lines(folder / "hooks.jsonl", neutral(hooks))
        write_lines(folder / "calls.jsonl", neutral(calls))
    print(f"Recorded {len(hooks)} hooks and {len(calls)} requests in {folder}")


def use_personal_store(laptop):
    """The memories are global, since a workspace's path is hashed and could not be replaced."""
    laptop("setup", *EVERY_CLIENT, "--global", "--db", laptop.root / STORE)
    laptop("set", RULE, "-t", "money", "--kind", "rule")
    laptop("memory", "anchor", "1")
    laptop("set", "Deploys go out from main, on Tuesdays", "-t", "deploy")
    laptop("memory", "edit", "2", "--content", "Deploys go out from main, on Thursdays")
    laptop("set", "The staging cluster is down", "-t", "infra")
    laptop("memory", "forget", "3")
    laptop("export", laptop.root / "vault", "--format", "vault")
    laptop("sync", laptop.root / "vault")
    laptop("project", "analyze")
    laptop("project", "search", "--ref", "prices.py#with_tax", "--useful")
    # Last, so that the files that it adds to the project do not swell the index.
    laptop("setup", *EVERY_CLIENT)


def run_hooks(laptop):
    """Run each hook line that `setup` wrote, on a copy of the store where a file is protected."""
    store = {"MII_MEMORY_DB": str(copy_database(laptop.root / STORE, laptop.root / "hooks.db"))}
    laptop("project", "protect", "prices.py", "--reason", "The tax rate is audited", **store)
    hooks = []
    for client, event, line in hook_lines(laptop):
        payload = payload_of(client, event, laptop.project)
        reply = laptop.run(["sh", "-c", line], stdin=json.dumps(payload), **store)
        hooks.append({"line": line, "payload": payload, "reply": json.loads(reply)})
    return hooks


def hook_lines(laptop):
    """Each client, event and command line. OpenCode has a plugin, which puts its lines together."""
    texts = "\n".join(written_files(laptop).values())
    found = {*re.findall(r'"([^"]* hook ([\w-]+) --client (\w+))"', texts)}
    [words] = {*re.findall(r"const \[program, \.\.\.options\] = (.+);", texts)}
    for event in ("session-start", "pre-edit"):
        line = shlex.join([*json.loads(words), "hook", event, "--client", "opencode"])
        found.add((line, event, "opencode"))
    assert {client for _, _, client in found} == {*CLIENTS}
    return sorted((client, event, line) for line, event, client in found)


def payload_of(client, event, project):
    """The JSON that a client sends a hook. Each has its own session, as nothing is said twice."""
    session, folder, file = f"{client}-{event}", str(project), str(project / "prices.py")
    if client == "cursor":
        payload = {"conversation_id": session, "workspace_roots": [folder], "cursor_version": "2"}
    elif client == "antigravity":
        payload = {"conversationId": session, "workspacePaths": [folder]}
    else:
        payload = {"session_id": session, "cwd": folder}

    if event == "prompt":
        return payload | {"prompt": "Are prices kept in whole cents, or as floats?"}
    if event == "session-start":
        return payload | (
            {"invocationNum": 0} if client == "antigravity" else {"source": "compact"}
        )
    patch = "*** Begin Patch\n*** Update File: prices.py\n@@\n-1.2\n+1.25\n*** End Patch\n"
    edits = {
        "claude": {"tool_name": "Edit", "tool_input": {"file_path": file}},
        "cursor": {"tool_name": "Write", "tool_input": {"file_path": file}},
        "vscode": {"tool_name": "replace_string_in_file", "tool_input": {"filePath": file}},
        "codex": {"tool_name": "apply_patch", "tool_input": {"command": patch}},
        "gemini": {"tool_name": "write_file", "tool_input": {"file_path": file}},
        "opencode": {"tool_input": {"filePath": file}},
        "antigravity": {"toolCall": {"name": "write_to_file", "args": {"TargetFile": file}}},
    }
    return payload | edits[client]


def use_team_store(laptop, **server):
    """Have the team client call every operation. Add a line here for each new one."""

    def run(line, **options):
        laptop.run([laptop.command, *shlex.split(line)], **server, **options)

    def hook(event):
        run(f"hook {event}", stdin=json.dumps(payload_of("claude", event, laptop.project)))

    run("setup --claude --global", HOME=str(laptop.root / "member"))
    run("set 'Deploys go out on Tuesdays' -t deploy --title Deploys --source chat --metadata m")
    run("set 'Tax is added last' -t tax --mode workspace --kind decision --file prices.py")
    run("set 'The cart is half done' -t cart --expiration-condition file_pristine cart.py")
    run(f"set '{RULE}' -t money --expiration-condition usage 2")
    hook("prompt")
    hook("pre-edit")
    run("get 'when is tax added?' --here -t tax --n-tag old --limit 1 --explain")
    run("context")
    run("list-tags")
    run("list-tags --filter deploy")
    run("memory edit 1 --content 'Deploys go out on Thursdays'")
    run("memory confirm 1")
    run("memory show 3")
    run("memory show 99", status=1)
    run("memory history 1")
    run("set 'Deploys go out on Fridays' -t deploy --propose")
    run("set 'Nobody reads the logs' -t logs --propose")
    run("review list")
    run("review accept 5 --supersedes 1")
    run("review reject 6")
    run("memory purge 6 --yes")
    run("alert set review-42 'Run the migration first'")
    run("alerts review-42")
    by_an_agent = {"command": "memory_set", "arguments": {"content": "Use pnpm", "tags": ["js"]}}
    run("mcp", stdin=json.dumps(by_an_agent))
    run("retention plan --policy lru --max-count 3")
    run("retention show 1")
    run("retention apply 1")
    run("retention undo 1")
    run("log show --limit 2")
    run("log verify")
    run("export ../team.jsonl -t tax")
    write_lines(laptop.root / "new.jsonl", [{"content": "Tests need Redis", "tags": ["tests"]}])
    run("import ../new.jsonl --mode workspace")


@contextlib.contextmanager
def team_server(laptop):
    """Start the release's server behind a proxy. Yields its URL, a token and the calls so far."""
    store = ("--db", laptop.root / "team.db")
    laptop("member", "add", "ana", "--role", "admin", *store)
    [made] = laptop("token", "create", "ana", *store)
    words = [laptop.command, "serve", "--port=0", "--workers=1", *store]
    with (
        subprocess.Popen(words, env=laptop.environment(), stderr=subprocess.PIPE) as server,
        http.server.HTTPServer(("127.0.0.1", 0), RecordingProxy) as proxy,
    ):
        try:
            url = server.stderr.readline().decode().split()[-1]
            proxy.upstream = httpx2.Client(base_url=url, trust_env=False, timeout=60)
            # The first request waits for the worker, and a client would send it twice.
            proxy.upstream.get("/healthz")
            proxy.calls = []
            threading.Thread(target=proxy.serve_forever, daemon=True).start()
            yield f"http://127.0.0.1:{proxy.server_port}", made["token"], proxy.calls
            proxy.shutdown()
        finally:
            server.terminate()


class RecordingProxy(http.server.BaseHTTPRequestHandler):
    """Passes each request on to `server.upstream`, and adds it to `server.calls`."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name: self.headers[name] for name in RECORDED_HEADERS if name in self.headers}
        reply = self.server.upstream.request(
            self.command,
            self.path,
            content=body,
            headers={**headers, "Authorization": self.headers["Authorization"]},
        )
        self.server.calls.append(
            {
                "method": self.command,
                "path": self.path,
                "headers": headers,
                "body": json.loads(body) if self.path.startswith("/rpc/") else body.decode(),
                "status": reply.status_code,
                # An export has many lines, and every other reply has one.
                "reply": [json.loads(line) for line in reply.text.splitlines()],
            }
        )
        self.send_response(reply.status_code)
        self.end_headers()
        self.wfile.write(reply.content)

    def do_GET(self):
        self.do_POST()

    def log_message(self, *arguments):
        """Keep quiet."""


def written_files(laptop):
    """The text files that the release wrote, by their path in the scratch folder."""
    left_out = (*PROJECT, STORE, "shop/.git/", "home/.local/", "member/.local/")
    files = {}
    for folder in ("home", "member", "shop", "vault"):
        for path in sorted((laptop.root / folder).rglob("*")):
            name = path.relative_to(laptop.root).as_posix()
            if path.is_file() and not name.startswith(left_out):
                files[name] = path.read_text("utf-8")
    return files


def write_lines(path, records):
    """As in tests/support.py, which cannot be imported before Django is set up."""
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))


def copy_database(path, target):
    """Through SQLite, since the latest changes may still be in the -wal file."""
    with (
        contextlib.closing(sqlite3.connect(path)) as source,
        contextlib.closing(sqlite3.connect(target)) as copy,
    ):
        source.backup(copy)
    return target


def save_database(laptop, path, target):
    copy = copy_database(path, laptop.root / f"copy-of-{path.name}")
    relocate(copy, str(laptop.root), RECORDED_ROOT)
    content = copy.read_bytes()
    assert RECORDED_ROOT.encode() in content
    for folder in (laptop.root, Path.home() / ".cache"):
        assert bytes(folder) not in content, f"{path.name} still names {folder}"
    target.write_bytes(gzip.compress(content, mtime=0))


if __name__ == "__main__":
    main(sys.argv[1])
