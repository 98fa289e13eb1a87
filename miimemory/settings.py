"""Every setting comes from the environment, which `main` overrides with the global options."""

import os

from miimemory import __version__


def _variable(name: str) -> str:
    value = os.environ.get(name, "").strip()
    # Clients pass on a ${PLACEHOLDER} that they could not fill as it stands.
    return "" if value.startswith("${") and value.endswith("}") else value


VERSION = __version__
STORE = _variable("MII_MEMORY_DB")
EMBEDDINGS = os.path.expanduser(_variable("MII_MEMORY_EMBEDDINGS"))
EMBEDDINGS_MODEL = _variable("MII_MEMORY_EMBEDDINGS_MODEL")
EMBEDDINGS_KEY = _variable("MII_MEMORY_EMBEDDINGS_KEY")
WORKSPACE = _variable("MII_MEMORY_WORKSPACE")
SESSION = _variable("MII_MEMORY_SESSION")
SESSION_PARENT = _variable("MII_MEMORY_SESSION_PARENT")
MCP_SESSION = _variable("MCP_SESSION_ID")
CLIENT_PROJECT = _variable("CLAUDE_PROJECT_DIR")
CLIENT_SESSION = _variable("CLAUDE_CODE_SESSION_ID")
REVIEW = _variable("MII_MEMORY_REVIEW")
TOKEN = _variable("MII_MEMORY_TOKEN")

STORE_OPENER = "miimemory.local.open_local_store"

INSTALLED_APPS = ["miimemory", "mcp_bridge", "exchange", "alerts", "memories"]

DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        # The opener names the file, once it is known which one the caller means.
        "NAME": ":memory:",
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            # A transaction that starts by reading cannot wait its turn to write: it just fails.
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": (
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA cache_size = -20000"
            ),
        },
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

TIME_ZONE = "UTC"
USE_I18N = False
LOGGING_CONFIG = None
