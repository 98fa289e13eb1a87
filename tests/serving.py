"""The explorer and `mcp --http` as real processes, and a store that has something of everything."""

import re
from datetime import timedelta

import httpx2

from memories.records import Writer
from memories.text import times
from tests.support import rpc

TOKEN = "a-launch-token-for-tests"
SCRIPT = '<script>document.title="run"</script><img src=x onerror=alert(1)> {{ 7 }} &amp;'


def greeting(process):
    """What a server says until it is ready."""
    said = ""
    while "Ctrl-C" not in said:
        line = process.stderr.readline().decode()
        assert line, said
        said += line
    return said


class SharedMcp:
    def __init__(self, cli, *arguments, token=TOKEN, env=None):
        variables = {"MII_MEMORY_TOKEN": token, **(env or {})}
        self.process = cli.start("mcp", "--http", "--port=0", *arguments, env=variables)
        self.said = greeting(self.process)
        self.url = re.search(r"http\S+", self.said)[0]
        self.token = variables["MII_MEMORY_TOKEN"] or re.search(r"Token: +(\S+)", self.said)[1]
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Accept": "application/json, text/event-stream",
        }
        self.http = cli.enter_context(httpx2.Client(headers=headers, trust_env=False, timeout=120))

    def initialize(self):
        client = {"name": "test", "version": "1"}
        asked = rpc(
            1, "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client
        )
        return self.http.post(self.url, json=asked)

    def session(self):
        """Open a session, and return the header that names it."""
        header = {"Mcp-Session-Id": self.initialize().headers["Mcp-Session-Id"]}
        ready = {"jsonrpc": "2.0", "method": "notifications/initialized"}
        self.http.post(self.url, json=ready, headers=header)
        return header

    def call(self, tool, **arguments):
        """The text of a tool's reply, in a new session."""
        asked = rpc(2, "tools/call", name=tool, arguments=arguments)
        reply = self.http.post(self.url, json=asked, headers=self.session())
        return reply.json()["result"]["content"][0]["text"]


class Explorer:
    def __init__(self, cli, *arguments, port=0, token=TOKEN, env=None):
        variables = {"MII_MEMORY_TOKEN": token, **(env or {})}
        self.process = cli.start("explorer", "--port", str(port), *arguments, env=variables)
        self.said = said = greeting(self.process)
        self.link = re.search(r"http\S+token=\S+", said)[0]
        self.address = self.link.partition("/?")[0]
        self.port = int(self.address.rpartition(":")[2])
        options = {"base_url": self.address, "trust_env": False, "timeout": 120}
        self.anyone = cli.enter_context(httpx2.Client(**options))
        headers = {"Authorization": f"Bearer {token or self.link.partition('token=')[2]}"}
        self.api = cli.enter_context(httpx2.Client(headers=headers, **options))
        self.person = cli.enter_context(httpx2.Client(follow_redirects=True, **options))

    def submit(self, page, target=None, /, **fields):
        """Post a form of `page` as a signed-in person's browser would."""
        self.person.get(self.link)
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', self.person.get(page).text)
        return self.person.post(target or page, data={"csrfmiddlewaretoken": token[1], **fields})

    def stop(self):
        self.process.terminate()
        return self.process.communicate(timeout=60)[1].decode()


FACTS = [
    ("Database migrations must be reversible; CI runs each one down and up again.", "database ci"),
    ("The user prefers small pull requests, with the reason in the description.", "style review"),
    ("Deploys go out from main, on Tuesdays, after the smoke tests pass.", "deploy"),
    ("Never run a migration on Friday: the replica lags for hours afterwards.", "database deploy"),
    ("Integration tests need Redis on port 6380, not the default.", "testing"),
    ("We moved from npm to pnpm. The lock file is pnpm-lock.yaml.", "tooling"),
    ("Money is stored as integer cents, and formatted only in the view.", "database billing"),
    ("The payment webhook is retried for three days, so handlers must be idempotent.", "billing"),
    ("To roll back a release, redeploy the previous tag. Do not revert the schema.", "deploy"),
    ("test_checkout is flaky when the clock crosses midnight UTC.", "testing ci"),
]


def furnish(here):
    now = times.now()
    here.load(
        [
            {
                "content": content,
                "tags": tags.split(),
                "mode": "global" if "user" in content else "workspace",
                "written_by": "agent" if at % 3 else "person",
                "mode_ref": "billing-api" if "billing" in tags else "storefront",
                "created_at": (now - timedelta(days=(10 - at) ** 2 // 3 + 1)).isoformat(),
            }
            for at, (content, tags) in enumerate(FACTS)
        ]
    )
    here.edit(3, content="Deploys go out from main, on Thursdays, after the smoke tests pass.")
    here.move(kind=Writer.AGENT)
    (here.folder / "parser.py").write_text("before")
    here.set("The parser is half rewritten.", "wip", expires=("file_pristine", "parser.py"))
    (here.folder / "parser.py").write_text("after")
    here.set("Staging is frozen for the audit.", "deploy", expires=("time", "3d"))
    old = here.set("The search index is rebuilt by hand.", "search")
    here.set("A nightly job rebuilds the search index.", "search", supersedes=old)
    here.forget(here.set("Use the old VPN for staging.", "deploy"))
    for session in ("release-42", "release-42/review", "release-42/tests"):
        here.set(f"Notes of {session}: nothing blocks.", "wip", mode="session", mode_ref=session)
    here.set(
        "The orders migration needs a backfill before the column is made NOT NULL.",
        "database",
        "wip",
        mode="workspace",
        mode_ref="storefront",
        metadata='{"ticket": "SHOP-412"}',
        expires=("usage", "3"),
    )
    for question in ("backfill of orders", "when do we release?", "flaky tests", "package manager"):
        here.search(question, limit=2)
    here.set("Integration tests need Redis on port 6379.", "testing", propose=True, source="CI log")
    here.edit(6, content="We moved from npm to bun. The lock file is bun.lock.", propose=True)
    here.store.set_alert(here.caller, "release-42", "Run the backfill before the smoke tests.")
    here.move()
    here.edit(1, kind="rule", source="Agreed after the outage")
    here.act(1, "anchor")
    here.act(9, "confirm")
    here.plan("novelty", max_count=12)
