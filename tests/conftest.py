"""The fixtures that all tests share, and how a run is set up and reported."""

import contextlib
import gc
import os
import secrets
import shutil
import signal
from collections import Counter

import pytest
from django.db import connection
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from benchmarks.cluster import Cluster, programs
from benchmarks.serving import Serving
from memories import database
from memories.callers.caller import person_at
from teams import members, tokens
from teams.rpc_client import RemoteStore
from tests.conversations.transcripts import Claude
from tests.mock_llm import KEY, MODEL, MockLlm
from tests.processes.preloading import stop_spinning
from tests.support import LAUNCHER, Cli, Here, empty_postgres
from tests.teams.real_parts import BehindCaddy, Pooler
from weights import posting
from weights.cache import cache_folder
from weights.download import fetch_default

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

CLIENT_FOLDERS = (
    "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "OPENCODE_DB", "CURSOR_CONFIG_DIR",
    "VSCODE_PORTABLE", "VSCODE_APPDATA", "XDG_CONFIG_HOME",
)  # fmt: skip
"""The variables that would lead a reader to a client's folder outside HOME."""

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
hypothesis_settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--real-parts",
        action="store_true",
        help="put Caddy with TLS before each team server, and PgBouncer before PostgreSQL",
    )


def pytest_generate_tests(metafunc):
    """`@pytest.mark.stores(...)` names the kinds of store that `here` is, one after the other."""
    if "here" in metafunc.fixturenames and (
        mark := metafunc.definition.get_closest_marker("stores")
    ):
        metafunc.parametrize("kind", mark.args)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests that need PostgreSQL, a browser or a client, so that `-m` can select them."""
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        on_postgres = "here" in item.fixturenames and parameters.get("kind", "sqlite") != "sqlite"
        if on_postgres or "postgres" in item.fixturenames:
            item.add_marker("postgres")
        if item.config.option.real_parts and (direct := item.get_closest_marker("direct")):
            item.add_marker(pytest.mark.skip(direct.args[0]))
        if "page" in item.fixturenames:
            item.add_marker("browser")
        if "mock_model" in item.fixturenames:
            item.add_marker("clients")


def pytest_collection_finish():
    """Spare the work that the command spares itself in `miimemory.main`, and some more."""
    # The modules stay for the whole run, so the collector need not walk through them again.
    gc.freeze()
    gc.set_threshold(100_000)
    stop_spinning()


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One worker more than there are cores, since tests also wait for disks and servers."""
    if os.environ.get("PYTEST_XDIST_AUTO_NUM_WORKERS"):
        return None
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return cores + 1


def pytest_terminal_summary(terminalreporter):
    """Name what was skipped, in one line for each reason."""
    skipped = terminalreporter.stats.get("skipped", [])
    reasons = Counter(report.longrepr[2].removeprefix("Skipped: ") for report in skipped)
    for reason, count in reasons.most_common():
        terminalreporter.write_line(f"{count} skipped: {reason}", yellow=True)


@pytest.fixture(scope="session", autouse=True)
def launcher():
    """Team servers start as other commands do, and the warm processes end with the run."""
    with contextlib.closing(LAUNCHER), pytest.MonkeyPatch.context() as patch:
        patch.setattr(Serving, "popen", LAUNCHER.popen)
        yield


@pytest.fixture(scope="session", autouse=True)
def no_real_home(tmp_path_factory):
    """No test and no server that tests share sees the developer's transcripts or index of them."""
    cache = cache_folder()
    with pytest.MonkeyPatch.context() as patch:
        for name in CLIENT_FOLDERS:
            patch.delenv(name, raising=False)
        # The model stays where it is, also on a system whose cache is found from HOME alone.
        patch.setenv("XDG_CACHE_HOME", str(cache.parent))
        move_home(patch, tmp_path_factory.mktemp("home"))
        yield


def move_home(patch, folder):
    for name in ("HOME", "USERPROFILE"):
        patch.setenv(name, str(folder))
    patch.setenv("XDG_DATA_HOME", str(folder / ".local/share"))


@pytest.fixture
def claude(monkeypatch, tmp_path_factory, django_db_blocker):
    """Writes Claude Code's transcripts, in a HOME and a data folder of this test's own."""
    home = tmp_path_factory.mktemp("home").resolve()
    move_home(monkeypatch, home)
    with django_db_blocker.unblock():
        yield Claude(home)


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, settings, tmp_path_factory):
    """The developer's own store, session and workspace stay out of the tests."""
    # An index of conversations that one test makes is not there for the next.
    data = tmp_path_factory.getbasetemp() / "data" / secrets.token_hex(8)
    monkeypatch.setenv("XDG_DATA_HOME", str(data))
    for name in list(os.environ):
        if name.startswith(("MII_MEMORY_", "MCP_SESSION", "CLAUDE_", "GIT_DIR", "GIT_INDEX")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.getbasetemp() / "config"))
    for name in (
        "SERVER",
        "TOKEN",
        "STORE",
        "EMBEDDINGS",
        "LLM",
        "RERANK",
        "WORKSPACE",
        "SESSION",
        "SESSION_PARENT",
        "MCP_SESSION",
    ):
        setattr(settings, name, "")


@pytest.fixture
def mock_llm(clean_environment, settings, monkeypatch):
    """A stand-in for an LLM's server, which this process's settings name."""
    monkeypatch.setattr(posting, "FIRST_DELAY_SECONDS", 0.001)
    with contextlib.closing(MockLlm()) as server:
        settings.LLM, settings.LLM_MODEL, settings.LLM_KEY = server.url, MODEL, KEY
        yield server


@pytest.fixture(scope="session")
def model_folder():
    return fetch_default()


@pytest.fixture(scope="session")
def other_model(model_folder, tmp_path_factory):
    """The same graph with a description added: another model as far as anyone can tell."""
    folder = tmp_path_factory.mktemp("other-model")
    graph = (model_folder / "onnx/model_quantized.onnx").read_bytes()
    (folder / "model.onnx").write_bytes(graph + b"\x32\x05other")
    shutil.copy(model_folder / "tokenizer.json", folder)
    return folder


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory, django_db_blocker):
    path = tmp_path_factory.mktemp("empty") / "store.db"
    with django_db_blocker.unblock():
        database.open_file(path)
        connection.close()
    return path


@pytest.fixture(scope="session")
def postgres(django_db_blocker, tmp_path_factory, pytestconfig):
    """A server with two stores: `own`, and `served`, which has an admin with a token."""
    if not programs():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("PostgreSQL is not installed; run `make postgres`, or set POSTGRES_BIN")
    with contextlib.ExitStack() as stack:
        cluster = stack.enter_context(contextlib.closing(Cluster(durable=False)))
        if pytestconfig.option.real_parts:
            cluster.public_port = stack.enter_context(contextlib.closing(Pooler(cluster.port))).port
        with django_db_blocker.unblock():
            for name in ("own", "served"):
                database.open_url(cluster.create(name))
            operator = person_at(tmp_path_factory.getbasetemp())
            members.add(operator, "ana", "admin")
            cluster.token = tokens.create(operator, "ana", tokens.Terms())[1]
            connection.close()
        yield cluster


@pytest.fixture(scope="session")
def serve(pytestconfig, tmp_path_factory):
    """What starts a team server: by itself or, with --real-parts, behind Caddy."""
    with pytest.MonkeyPatch.context() as patch:
        if pytestconfig.option.real_parts:
            BehindCaddy.keep_certificates_in(tmp_path_factory.mktemp("caddy"), patch)
        yield BehindCaddy if pytestconfig.option.real_parts else Serving


@pytest.fixture(scope="session")
def team_server(serve, postgres, model_folder, tmp_path_factory):
    log = tmp_path_factory.mktemp("server") / "log"
    url = postgres.url("served")
    with contextlib.closing(serve(url, log, "--workers=1", MII_MEMORY_RATE_LIMIT=10**6)) as server:
        yield server
    assert "Traceback" not in log.read_text()


@pytest.fixture
def kind():
    return "sqlite"


@pytest.fixture
def here(kind, tmp_path, empty_store, model_folder, django_db_blocker, request, monkeypatch):
    """A person in an empty folder, calling the operations on a new store in this process."""
    folder = tmp_path.resolve()

    def new_database():
        if kind == "sqlite":
            database.open_file(shutil.copy(empty_store, folder / ".mii-memory.db"))
        else:
            monkeypatch.setenv("MII_MEMORY_DB", url := cluster.url("served" if server else "own"))
            database.open_url(url)
            empty_postgres(keep_members=bool(server))

    cluster = kind != "sqlite" and request.getfixturevalue("postgres")
    server = kind == "remote" and request.getfixturevalue("team_server")
    with django_db_blocker.unblock():
        person = Here(folder, new_database)
        if server:
            person.store = RemoteStore(server.url, cluster.token)
            monkeypatch.setenv("MII_MEMORY_SERVER", server.url)
            monkeypatch.setenv("MII_MEMORY_TOKEN", cluster.token)
        yield person
        connection.close()


@pytest.fixture
def cli(tmp_path, model_folder):
    """The installed command, in the same folder and so on the same store as `here`."""
    with Cli(tmp_path.resolve()) as runner:
        yield runner
