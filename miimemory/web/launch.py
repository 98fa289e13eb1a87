"""Listening, and starting the explorer's server."""

import contextlib
import errno
import ipaddress
import logging
import os
import secrets
import socket
import sys
import threading
import time
import webbrowser
from collections.abc import Callable
from typing import Final
from urllib.parse import urlencode, urlsplit

import uvicorn
from django.conf import settings
from django.urls import get_resolver
from filelock import FileLock
from platformdirs import user_state_path

from memories.errors import InvalidError, StoreError
from miimemory.web.asgi import Application, with_files

HTTP_PARSER: Final = "h11"
"""uvicorn would take httptools if it is installed, which puts no limit on the size of headers."""


def listen(host: str, port: int, needs_login: Callable[[], bool]) -> socket.socket:
    """Open the listening socket. An address beyond loopback is refused unless logins guard it."""
    try:
        found = socket.getaddrinfo(host.strip("[]") or "0.0.0.0", port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise StoreError(f"The host {host} is unknown; use 127.0.0.1.") from None
    # A name with several addresses gets its IPv4 one.
    family, kind, protocol, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    if not ipaddress.ip_address(address[0]).is_loopback and not needs_login():
        raise StoreError(
            f"{host} can be reached from other machines, which needs members to log in, and this"
            " store has none; use 127.0.0.1, through an SSH tunnel if need be."
        )
    try:
        # asyncio turns Nagle's 40 ms delay off only for sockets that name their protocol.
        created = socket.create_server(address, family=family, backlog=512)
        return socket.socket(family, kind, protocol, created.detach())
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else "cannot be opened"
        raise StoreError(f"Port {port} on {host} {cause}; choose another with --port.") from error


def address_of(listener: socket.socket) -> str:
    """The URL of a listening socket."""
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def hosts_of(listener: socket.socket) -> str:
    """The entry of ALLOWED_HOSTS for a socket.

    Beyond loopback every request needs a login, and the machine may have any name.
    """
    host = listener.getsockname()[0]
    if not ipaddress.ip_address(host).is_loopback:
        return "*"
    return f"[{host}]" if ":" in host else str(host)


def public_host() -> str:
    """The host in MII_MEMORY_URL, as ALLOWED_HOSTS wants it. Empty if that is not set."""
    if not settings.PUBLIC_URL:
        return ""
    parts = urlsplit(settings.PUBLIC_URL.lower())
    if parts.scheme not in {"http", "https"} or not parts.hostname or parts.path.strip("/"):
        raise InvalidError("MII_MEMORY_URL must be an address such as https://memory.example.com.")
    host: str = parts.hostname
    return f"[{host}]" if ":" in host else host


def prepare_logs() -> None:
    """Log only the server's own faults. A client's mistake is told in its reply."""
    logging.getLogger("django.request").addFilter(lambda it: getattr(it, "status_code", 0) == 500)
    for name in ("django.security", "mcp", "psycopg"):
        logging.getLogger(name).setLevel(logging.CRITICAL)


def start(listener: socket.socket, *, require_login: bool) -> str:
    """Serve on a thread of its own. Returns the server's address."""
    port = listener.getsockname()[1]
    settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, hosts_of(listener)]
    settings.SECRET_KEY = _secret_key()
    settings.LINK_TOKEN = secrets.token_urlsafe(24)
    settings.REQUIRE_LOGIN = require_login
    # Browsers keep one set of cookies for all the ports of a host.
    settings.SESSION_COOKIE_NAME = f"mii-memory-{port}"
    settings.CSRF_COOKIE_NAME = f"mii-memory-csrf-{port}"
    prepare_logs()

    # Import the views now, so that the first request does not wait for that.
    get_resolver().reverse("memories")
    app = with_files(Application())
    config = uvicorn.Config(
        app, http=HTTP_PARSER, lifespan="off", log_level="error", proxy_headers=False
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    while not server.started:
        if not thread.is_alive():
            raise StoreError("The server could not start; see the lines above.")
        time.sleep(0.01)
    return address_of(listener)


def sign_in_link(address: str) -> str:
    """A link that signs a browser in. It never holds MII_MEMORY_TOKEN, which may be a team's."""
    return f"{address}/?{urlencode({'token': settings.LINK_TOKEN})}"


def one_time_link(address: str) -> str:
    """A link that signs in once. Every user of the machine can see a browser's command line."""
    settings.OPENING_TOKEN = secrets.token_urlsafe(24)
    return f"{address}/?{urlencode({'token': settings.OPENING_TOKEN})}"


def open_browser(link: str) -> None:
    """Open the link, unless there is no screen: Python would start a text browser."""
    desktop = sys.platform in {"darwin", "win32"}
    if desktop or any(name in os.environ for name in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")):
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()


def _secret_key() -> str:
    """The key that signs cookies, made on first use. If it cannot be kept, it lasts one run."""
    path, key = user_state_path("mii-memory") / "secret-key", secrets.token_urlsafe(48)
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with (
            FileLock(f"{path}.lock"),
            open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file,
        ):
            kept = file.read().decode(errors="replace")
            if len(kept) >= len(key):
                return kept
            file.seek(0)
            file.write(key.encode())
    return key
