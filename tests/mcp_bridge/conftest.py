import pytest

from tests import support
from weights.cache import cache_folder


@pytest.fixture
def home(cli, monkeypatch, model_folder):
    """A new user, with the command installed under their awkward name, in a repository."""
    folder = cli.folder / "Ana O'Neil"
    (folder / "bin").mkdir(parents=True)
    (folder / "bin/mii-memory").symlink_to(support.COMMAND)
    monkeypatch.setattr(support, "COMMAND", str(folder / "bin/mii-memory"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache_folder().parent))
    monkeypatch.setenv("HOME", str(folder))
    for name in ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)
    cli.folder = support.repository(folder / "shop")
    return folder
