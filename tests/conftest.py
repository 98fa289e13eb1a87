import os
import shutil

import pytest
from django.db import connection
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from memories import database
from tests.support import Cli, Here
from weights.download import fetch_default

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, settings, tmp_path_factory):
    """The developer's own store, session and workspace stay out of the tests."""
    for name in list(os.environ):
        if name.startswith(("MII_MEMORY_", "MCP_SESSION", "CLAUDE_", "GIT_DIR", "GIT_INDEX")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state"))
    for name in ("STORE", "EMBEDDINGS", "WORKSPACE", "SESSION", "SESSION_PARENT", "MCP_SESSION"):
        setattr(settings, name, "")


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


@pytest.fixture
def here(tmp_path, empty_store, model_folder, django_db_blocker):
    """A person in an empty folder, calling the operations on a new store in this process."""
    with django_db_blocker.unblock():
        yield Here(tmp_path.resolve(), empty_store)
        connection.close()


@pytest.fixture
def cli(tmp_path, model_folder):
    """The installed command, in the same folder and so on the same store as `here`."""
    with Cli(tmp_path.resolve()) as runner:
        yield runner
