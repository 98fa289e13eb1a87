"""The variables that our server reads, for the clients that do not pass on their environment."""

from mcp_bridge.hooks.channel import SHARED_VARIABLES

FOLDERS = ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME")
"""`setup` writes their values into each entry, since a server must find what the hooks find."""

SECRETS = (
    "MII_MEMORY_EMBEDDINGS_KEY",
    "MII_MEMORY_LLM_KEY",
    "MII_MEMORY_RERANK_KEY",
    "MII_MEMORY_TOKEN",
)
"""Gemini CLI withholds a variable with such a name, unless the server's entry asks for it."""

_SETTINGS = (
    "MII_MEMORY_DB", "MII_MEMORY_SERVER", "MII_MEMORY_ALLOW_HTTP", "MII_MEMORY_EMBEDDINGS",
    "MII_MEMORY_EMBEDDINGS_MODEL", "MII_MEMORY_WORKSPACE", "MII_MEMORY_SESSION",
    "MII_MEMORY_SESSION_PARENT", "MII_MEMORY_REVIEW", "HF_ENDPOINT", "HF_HUB_OFFLINE", "PGPASSWORD",
    "MII_MEMORY_LLM", "MII_MEMORY_LLM_MODEL", "MII_MEMORY_RERANK", "MII_MEMORY_RERANK_MODEL",
)  # fmt: skip
# A server answers hooks only if it has their values of these. One that ends in `_` is a prefix.
_SHARED = [name for name in SHARED_VARIABLES if name != "HOME" and not name.endswith("_")]

ALL = sorted({*SECRETS, *_SETTINGS, *_SHARED})
"""Codex gives a server little more than HOME and PATH, and the variables that its entry names."""
