"""A fork must behave as a new process does, or the tests that rely on it prove nothing."""

import os
import signal
import subprocess
import sys

import pytest

from tests.processes.launcher import ROOT, Forked
from tests.support import bare

SPY = """
import os, sys, django
from django.conf import LazySettings
from tests.processes import preloading
import miimemory.web.settings

def spy_on(kind, method):
    read = getattr(kind, method)
    def spy(self, key):
        frame = sys._getframe(1)
        while frame.f_globals["__name__"] in {"os", "collections.abc"}:
            frame = frame.f_back
        if key.isupper() and frame.f_globals["__name__"].partition(".")[0] in sys.argv[1:]:
            print(frame.f_globals["__name__"], "reads", key)
        return read(self, key)
    setattr(kind, method, spy)

spy_on(type(os.environ), "__getitem__")
spy_on(LazySettings, "__getattribute__")
django.setup()
for command in preloading.MODULES_OF_COMMAND:
    preloading.import_modules(command)
"""


def test_no_preloaded_module_reads_a_setting_while_it_is_imported():
    packages = [each.parent.name for each in ROOT.glob("*/__init__.py")]
    said = subprocess.check_output([sys.executable, "-c", SPY, *packages], cwd=ROOT, text=True)
    # The version is the same in every process.
    assert [line for line in said.splitlines() if not line.endswith(" VERSION")] == []


@pytest.mark.parametrize("fresh", [False, True])
def test_a_process_has_its_own_folder_settings_and_exit_status(cli, here, fresh):
    cli.fresh = fresh
    (cli.folder / "inner").mkdir()
    variables = {"MII_MEMORY_SESSION": "own", "MII_MEMORY_DB": "../.mii-memory.db"}
    server = cli.server("--embeddings=none", env=variables, cwd=cli.folder / "inner")
    can_fork = sys.platform == "linux" and not os.environ.get("FRESH_PROCESSES")
    assert isinstance(server.process, Forked) == (can_fork and not fresh)
    assert server.call("memory_set", content="A fact", tags="a", mode="session")["id"] == 1
    assert here.show(1).body.mode_ref == "own"
    with pytest.raises(subprocess.TimeoutExpired):
        server.process.wait(0.01)
    server.process.kill()
    assert server.process.wait() == -signal.SIGKILL
    assert cli.pipe(bare("list_tags"), env={"MII_MEMORY_DB": "other.db"}) == [{"tags": []}]
