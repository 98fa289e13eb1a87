"""The user's own config file, which `setup` writes: their one store, or their team's server."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from platformdirs import user_config_path

from memories.errors import StoreError
from memories.text import textfiles


@dataclass(frozen=True)
class Saved:
    """What the config file holds. An empty field is not set."""

    store: str = ""
    server: str = ""
    token: str = ""
    """It goes only to that server."""

    def as_text(self) -> str:
        """The file's text: a JSON object of the fields that are set."""
        given = {name: value for name, value in asdict(self).items() if value}
        return json.dumps(given, indent=2) + "\n"


def path() -> Path:
    return user_config_path("mii-memory") / "config.json"


def read() -> Saved:
    """Read the config file. A missing or empty one sets nothing."""
    if not path().exists():
        return Saved()
    try:
        given = json.loads(textfiles.decode(path().read_bytes()).strip() or "{}")
        return Saved(*(given.get(name, "").strip() for name in ("store", "server", "token")))
    except (ValueError, AttributeError, RecursionError):
        raise StoreError(
            f"{path()} is not a JSON object of texts; correct it, or delete it and run `setup`."
        ) from None
