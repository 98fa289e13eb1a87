"""The commands that pages tell their visitor to run."""

import os
import shlex
from urllib.parse import urlsplit

from django.conf import settings

from miimemory.web.access import launcher

HIDDEN_URL = '"$MII_MEMORY_DB"'
"""Stands in a command for a database's URL that is not to be shown."""


def for_page(store: str, *, hide_any_url: bool = False) -> dict[str, object]:
    """What a template needs to show a command: its start, and whether that hides the URL."""
    start = program(store, hide_any_url=hide_any_url)
    return {"program": start, "hides_url": HIDDEN_URL in start}


def program(store: str, *, hide_any_url: bool = False) -> str:
    """The start of a command that works on the explorer's store and workspace.

    A URL with a password is always hidden. A page that anyone may read hides any URL.
    """
    words = ["mii-memory"]
    if "://" not in store:
        words += ["--db", shlex.quote(os.path.realpath(store))]
    elif settings.STORE:
        has_password = urlsplit(store).password or "password=" in store
        words += ["--db", HIDDEN_URL if has_password or hide_any_url else shlex.quote(store)]
    if settings.WORKSPACE:
        words += ["--workspace", shlex.quote(launcher().workspace.reference)]
    return " ".join(words)
