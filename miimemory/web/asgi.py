"""The one ASGI app: static files, and Django behind a limit on a request's size."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.handlers.asgi import ASGIHandler
from django.db import close_old_connections
from django.http import HttpRequest, HttpResponseBase, JsonResponse
from servestatic import ServeStaticASGI

from memories import limits

THREADS = 8
UPLOADS = {"/transfer", "/api/import"}


class Handler(ASGIHandler):
    """Runs views on lasting threads.

    Django gives each request a new thread, and so a new connection with an empty page cache.
    """

    def __init__(self) -> None:
        self.load_middleware(is_async=False)
        self._threads = ThreadPoolExecutor(THREADS)

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        return await asyncio.wrap_future(self._threads.submit(self._respond, request))

    def _respond(self, request: HttpRequest) -> HttpResponseBase:
        try:
            return self.get_response(request)
        finally:
            close_old_connections()

    async def handle(self, scope: Any, receive: Any, send: Any) -> None:
        limit = limits.UPLOAD_BYTES if scope["path"] in UPLOADS else limits.REQUEST_BYTES
        declared, received = int(dict(scope["headers"]).get(b"content-length", 0)), 0

        async def limited() -> Any:
            nonlocal received
            message = {} if declared > limit else await receive()
            received += len(message.get("body", b""))
            if max(declared, received) <= limit:
                return message
            error = limits.too_large("request", limit)
            await self.send_response(JsonResponse({"error": str(error)}, status=413), send)
            return {"type": "http.disconnect"}

        await super().handle(scope, limited, send)


def application() -> ServeStaticASGI:
    app = ServeStaticASGI(Handler(), allow_all_origins=False, allow_unsafe_symlinks=True)
    for config in apps.get_app_configs():
        if (folder := Path(config.path, "static")).is_dir():
            app.add_files(folder, settings.STATIC_URL)
    return app
