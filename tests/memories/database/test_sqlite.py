import ctypes
import json
import os
import resource
from concurrent.futures import ThreadPoolExecutor

import pytest

from memories import database
from memories.models import Memory
from tests.support import assert_sound, bare, sql

PR_CAPBSET_DROP, CAP_DAC_OVERRIDE = 24, 1


def obey_permissions():
    if os.geteuid() == 0:
        ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE)


def together(calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: call(), calls))


def test_a_new_store_is_private_and_durable(cli, here):
    cli("--db", "deep/er/store?.db", "set", "x", "-t", "a")
    path = cli.folder / "deep/er/store?.db"
    assert path.stat().st_mode & 0o777 == 0o600
    assert sql(path, "PRAGMA journal_mode") == [("wal",)]
    here.set("x")
    here.ids("x")
    assert database.execute("PRAGMA synchronous") == [(2,)]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.write_text("Shopping list\n" * 50), "not a SQLite database"),
        (lambda path: path.write_text("x"), "another program"),
        (lambda path: sql(path, "CREATE TABLE orders (id)"), "another program"),
        (lambda path: sql(path, "CREATE TABLE memories (id, text)"), "another program"),
    ],
)
def test_another_file_is_refused_untouched(cli, make, cause):
    path = cli.folder / "other"
    make(path)
    before = path.read_bytes()
    assert cause in cli.error("--db", path, "set", "x", "-t", "a")
    assert path.read_bytes() == before
    assert list(cli.folder.iterdir()) == [path]


def test_a_folder_and_a_read_only_place_are_refused(cli):
    place = cli.folder / "place"
    cli("--db", place / "store.db", "alerts", "s")
    before = (place / "store.db").read_bytes()
    (place / "store.db").chmod(0o400)
    place.chmod(0o500)
    assert "not a file" in cli.error("--db", place, "get", "x")
    assert "Permission denied" in cli.error(
        "--db", place / "new.db", "get", "x", preexec_fn=obey_permissions
    )
    assert "permissions" in cli.error(
        "--db", place / "store.db", "alert", "set", "s", "x", preexec_fn=obey_permissions
    )
    assert (place / "store.db").read_bytes() == before


def test_a_store_of_a_newer_release_is_refused_untouched(cli):
    cli("alerts", "s")
    sql(
        cli.path,
        "INSERT INTO django_migrations VALUES (999, 'memories', '0999_future', '2030-01-01')",
    )
    before = cli.path.read_bytes()
    assert "newer release" in cli.error("get", "x")
    assert "newer release" in cli.error("--db", "other.db", "import", cli.path)
    assert cli.path.read_bytes() == before


def test_a_kill_during_the_first_migration_leaves_a_usable_file(cli):
    dies = cli.with_startup_code(
        "import os\nfrom django.db.migrations.recorder import MigrationRecorder\n"
        "MigrationRecorder.record_applied = lambda *arguments: os._exit(9)"
    )
    assert cli.run("alerts", "s", env=dies).returncode == 9
    assert cli("alert", "set", "s", "x") == [{"id": 1}]


def test_a_full_disk_is_a_clear_error_and_harms_nothing(cli, here):
    kept = here.set("Written before")

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    large = " ".join(f"word{n}" for n in range(25_000)).encode()
    assert "disk" in cli.error(
        "--embeddings", "none", "set", "-", "-t", "a", stdin=large, preexec_fn=little_room
    )
    assert here.ids() == [kept]
    assert_sound()


def test_eight_processes_share_a_new_store(cli, here):
    def work(worker):
        lines = []
        for n in range(50):
            lines.append(
                bare("memory_set", content=f"Job w{worker}n{n} has finished", tags=[f"w{worker}"])
            )
            lines.append(
                bare(
                    "memory_get",
                    query=f"w{worker}n{n}",
                    limit=50,
                    positive_tags=[f"w{worker}"],
                    max_tokens=10**6,
                )
            )
        replies = cli.pipe(*lines, env={"MII_MEMORY_DB": "new.db"})
        assert not [reply for reply in replies if "error" in reply or "notice" in reply]
        for written, found in zip(replies[::2], replies[1::2], strict=True):
            assert written["id"] in [hit["id"] for hit in found["memories"]]
        return [reply["id"] for reply in replies[::2]], sum(
            len(each["memories"]) for each in replies[1::2]
        )

    results = together([lambda worker=worker: work(worker) for worker in range(8)])
    assert sorted(each for ids, _ in results for each in ids) == list(range(1, 401))
    database.open_file(cli.folder / "new.db")
    assert sum(Memory.objects.values_list("usage_count", flat=True)) == sum(
        uses for _, uses in results
    )
    assert_sound()


def test_servers_see_each_other_at_once_and_outlive_a_killed_one(cli):
    servers = [cli.server() for _ in range(8)]
    for number, server in enumerate(servers):
        server.send(bare("memory_set", content=f"Server number{number} is up", tags=["a"]))
    assert "id" in servers[0].read()
    servers.pop().process.kill()
    assert all("id" in server.read() for server in servers[1:])

    for number, (writer, reader) in enumerate(zip(servers, servers[1:] + servers[:1], strict=True)):
        written = writer.call(
            "memory_set", content=f"The secret word is zebra{number}x", tags=["b"]
        )
        assert written["id"] in [
            hit["id"] for hit in reader.call("memory_get", query=f"zebra{number}x")["memories"]
        ]


def test_races_have_one_winner(cli, here):
    servers = [cli.server(env={"MII_MEMORY_SESSION": "s"}) for _ in range(4)]

    def race(command, **arguments):
        return together(
            [lambda server=server: server.call(command, **arguments) for server in servers]
        )

    race("list_tags")
    for turn in range(8):
        here.store.set_alert(here.caller, "s", "once")
        assert sum(len(reply["alerts"]) for reply in race("alerts_get")) == 1
        written = race(
            "memory_set",
            content=f"Ticket {turn}",
            tags=["a"],
            expiration_condition="usage",
            expiration_value=1,
        )
        assert {reply["id"] for reply in written} == {turn + 1}
        assert sum(len(reply["memories"]) for reply in race("memory_get", query="ticket")) == 1


def test_every_acknowledged_write_survives_a_kill(cli, here):
    server = cli.server()
    server.send(*(bare("memory_set", content=f"Entry marker{n}x", tags=["a"]) for n in range(50)))
    acknowledged = [server.read()["id"] for _ in range(20)]
    server.process.kill()
    acknowledged += [
        json.loads(line)["id"] for line in server.process.stdout if line.endswith(b"\n")
    ]
    assert set(acknowledged) <= set(here.ids("entry", limit=100)) == set(here.ids(limit=100))
    assert_sound()
