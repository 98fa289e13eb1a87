"""MCP over standard input and output.

The SDK's own transport lets replies overtake each other, drops those that are due when the input
ends, and ignores the Rust tool's bare lines. This one hands the SDK one request at a time.
"""

import asyncio
import json
import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, TextIO

import anyio
import mcp_types as types
from mcp.shared.message import SessionMessage
from mcp_types.version import OLDEST_SUPPORTED_VERSION
from pydantic import ValidationError

from mcp_bridge.server import build_server
from mcp_bridge.toolbox import TOOLS, Toolbox
from mcp_bridge.tools import Json
from memories import limits
from memories.errors import InvalidError, StoreError
from memories.operations.tool_arguments import unwrapped
from memories.output.serializers import compact

END = object()


class Connection:
    def __init__(self, toolbox: Toolbox, output: TextIO) -> None:
        self._toolbox, self._output = toolbox, output
        self._queue: asyncio.Queue[object] = asyncio.Queue()
        self._to_sdk, self._sdk_input = anyio.create_memory_object_stream[
            SessionMessage | Exception
        ](math.inf)
        self._sdk_output, self._from_sdk = anyio.create_memory_object_stream[SessionMessage](
            math.inf
        )
        self._answered = asyncio.Event()
        self._waiting: list[Json] = []
        self._opened = False

    async def serve(self, lines: BinaryIO) -> None:
        loop = asyncio.get_running_loop()
        threading.Thread(target=self._read, args=[lines, loop], daemon=True).start()
        server = build_server(self._toolbox)
        options = server.create_initialization_options()
        tasks = [
            asyncio.create_task(server.run(self._sdk_input, self._sdk_output, options)),
            asyncio.create_task(self._relay()),
            asyncio.create_task(self._answer_in_order()),
        ]
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()

    def _read(self, lines: BinaryIO, loop: asyncio.AbstractEventLoop) -> None:
        try:
            for message in _messages(lines):
                loop.call_soon_threadsafe(self._receive, message)
        finally:
            loop.call_soon_threadsafe(self._receive, END)

    def _receive(self, message: object) -> None:
        """Answers and cancellations cannot queue behind the request that they are about."""
        match message:
            case {
                "jsonrpc": _,
                "method": "notifications/cancelled",
                "params": {"requestId": cancelled},
            }:
                self._waiting = [each for each in self._waiting if each["id"] != cancelled]
            case {"jsonrpc": _, "result": _} | {"jsonrpc": _, "error": _}:
                self._pass_on(message)
            case {"jsonrpc": _, "id": _} if isinstance(message, dict):
                self._waiting.append(message)
                self._queue.put_nowait(message)
            case _:
                self._queue.put_nowait(message)

    async def _answer_in_order(self) -> None:
        while (message := await self._queue.get()) is not END:
            if isinstance(message, Unreadable):
                self._write(_error(None, message.code, message.reason))
            elif not isinstance(message, dict):
                self._write(_error(None, types.INVALID_REQUEST, "A request must be a JSON object."))
            elif "jsonrpc" not in message:
                self._write(await self._bare(message))
            elif "id" not in message:
                self._pass_on(message)
            elif self._waiting and self._waiting[0] is message:
                await self._request(self._waiting.pop(0))

    async def _bare(self, line: Json) -> Json:
        name = line.pop("command", None) or line.pop("method", None)
        try:
            if not isinstance(name, str):
                raise InvalidError("The line needs a command, which names a tool.")
            return await self._toolbox.call(name, line.get("arguments", line))
        except StoreError as error:
            return {"error": str(error)}

    async def _request(self, request: Json) -> None:
        method, number = request.get("method"), request["id"]
        if isinstance(method, str) and method.startswith("notifications/"):
            self._pass_on({key: value for key, value in request.items() if key != "id"})
        elif type(number) not in {int, str}:
            self._write(
                _error(None, types.INVALID_REQUEST, "The id must be a string or a whole number.")
            )
        elif isinstance(method, str) and method in TOOLS:
            try:
                result = await self._toolbox.call(method, request.get("params"))
                self._write({"jsonrpc": "2.0", "id": number, "result": result})
            except StoreError as error:
                self._write(_error(number, types.INTERNAL_ERROR, str(error)))
        else:
            self._answered.clear()
            if self._pass_on(self._tolerated(request)):
                await self._answered.wait()
            else:
                self._write(
                    _error(number, types.INVALID_REQUEST, "This is not a JSON-RPC 2.0 request.")
                )

    def _tolerated(self, request: Json) -> Json:
        """Scripts skip the handshake or leave parts of it out, and agents quote their arguments."""
        opened, self._opened = self._opened, True
        if request.get("method") == "initialize" and isinstance(
            given := request.get("params") or {}, dict
        ):
            client = {"name": "unknown", "version": "0"} | _object(given.get("clientInfo"))
            usual = {"protocolVersion": OLDEST_SUPPORTED_VERSION, "capabilities": {}}
            return request | {"params": usual | given | {"clientInfo": client}}
        if isinstance(text := _object(request.get("params")).get("arguments"), str):
            request["params"]["arguments"] = unwrapped(text)
        if not opened:
            self._pass_on({"jsonrpc": "2.0", "method": "notifications/initialized"})
        return request

    def _pass_on(self, message: object) -> bool:
        try:
            parsed = types.jsonrpc_message_adapter.validate_python(message, by_name=False)
        except ValidationError:
            return False
        self._to_sdk.send_nowait(SessionMessage(parsed))
        return True

    async def _relay(self) -> None:
        async for sent in self._from_sdk:
            self._write(sent.message.model_dump(by_alias=True, exclude_unset=True))
            if isinstance(sent.message, types.JSONRPCResponse | types.JSONRPCError):
                self._answered.set()

    def _write(self, message: Json) -> None:
        self._output.write(f"{compact(message)}\n")
        self._output.flush()


@dataclass(frozen=True)
class Unreadable:
    code: int
    reason: str


def _messages(lines: BinaryIO) -> Iterator[object]:
    while line := lines.readline(limits.REQUEST_BYTES + 2):
        if len(line.rstrip(b"\r\n")) > limits.REQUEST_BYTES:
            while line and not line.endswith(b"\n"):
                line = lines.readline(limits.REQUEST_BYTES)
            yield Unreadable(
                types.INVALID_REQUEST, str(limits.too_large("line", limits.REQUEST_BYTES))
            )
        elif text := line.decode("utf-8-sig", "surrogateescape").strip():
            try:
                message = json.loads(text)
            except (ValueError, RecursionError):
                message = Unreadable(types.PARSE_ERROR, "The line is not valid JSON.")
            yield message


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _error(number: object, code: int, message: str) -> Json:
    return {"jsonrpc": "2.0", "id": number, "error": {"code": code, "message": message}}
