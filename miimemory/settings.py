"""Every setting comes from the environment, which `main` overrides with the global options."""

import os

from memories.text.variables import variable
from miimemory import __version__

VERSION = __version__
STORE = variable("MII_MEMORY_DB")
EMBEDDINGS = os.path.expanduser(variable("MII_MEMORY_EMBEDDINGS"))
EMBEDDINGS_MODEL = variable("MII_MEMORY_EMBEDDINGS_MODEL")
EMBEDDINGS_KEY = variable("MII_MEMORY_EMBEDDINGS_KEY")
LLM = variable("MII_MEMORY_LLM")
LLM_MODEL = variable("MII_MEMORY_LLM_MODEL")
LLM_KEY = variable("MII_MEMORY_LLM_KEY")
RERANK = variable("MII_MEMORY_RERANK")
RERANK_MODEL = variable("MII_MEMORY_RERANK_MODEL")
RERANK_KEY = variable("MII_MEMORY_RERANK_KEY")
WORKSPACE = variable("MII_MEMORY_WORKSPACE")
SESSION = variable("MII_MEMORY_SESSION")
SESSION_PARENT = variable("MII_MEMORY_SESSION_PARENT")
MCP_SESSION = variable("MCP_SESSION_ID")
CLIENT_PROJECT = variable("CLAUDE_PROJECT_DIR")
CLIENT_SESSION = variable("CLAUDE_CODE_SESSION_ID")
REVIEW = variable("MII_MEMORY_REVIEW")
TOKEN = variable("MII_MEMORY_TOKEN")
SERVER = variable("MII_MEMORY_SERVER")
ALLOW_HTTP = variable("MII_MEMORY_ALLOW_HTTP").lower() in {"1", "true", "yes"}
PUBLIC_URL = variable("MII_MEMORY_URL")
RATE_LIMIT = variable("MII_MEMORY_RATE_LIMIT")

# `memories` may not import this package or `knowledge`, so it finds these functions by their names.
STORE_OPENER = "miimemory.stores.opening.open_store"
DATABASE_OPENER = "miimemory.stores.opening.open_database"
STORE_NAMER = "miimemory.stores.opening.name_of"
SETUP_RECOGNISER = "mcp_bridge.connecting.recognising.is_setups_change"
SYMBOL_READER = "knowledge.parsing.fingerprints.read"
LANGUAGE_FINDER = "knowledge.parsing.languages.language_of"

INSTALLED_APPS = [
    "miimemory",
    "mcp_bridge",
    "conversations",
    "knowledge",
    "exchange",
    "teams",
    "alerts",
    "memories",
]

# `memories.database` replaces this, once it is known which store the caller means.
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# A server adds the address that it listens on, or its public name.
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]

TIME_ZONE = "UTC"
USE_I18N = False
LOGGING_CONFIG = None
