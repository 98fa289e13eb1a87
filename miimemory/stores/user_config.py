"""The user's own config file, which `setup` writes: their one store, or their team's server."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from platformdirs import user_config_path

from memories.errors import StoreError
from memories.text import textfiles


@dataclass(frozen=True)
class Saved:
    store: str = ""
    server: str = ""
    token: str = ""
    """It goes only to that server."""

    def as_text(self) -> str:
        return (
            f"{json.dumps({key: each for key, each in asdict(self).items() if each}, indent=2)}\n"
        )


def path() -> Path:
    return user_config_path("mii-memory") / "config.json"


def read() -> Saved:
    if not path().exists():
        return Saved()
    try:
        given = json.loads(textfiles.decode(path().read_bytes()).strip() or "{}")
        return Saved(*(given.get(name, "").strip() for name in ("store", "server", "token")))
    except (ValueError, AttributeError, RecursionError):
        raise StoreError(
            f"{path()} is not a JSON object of texts; correct it, or delete it and run `setup`."
        ) from None
