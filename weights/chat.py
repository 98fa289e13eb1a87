"""An LLM behind an OpenAI-compatible chat endpoint, which is asked for JSON."""

import json
import time
from collections.abc import Mapping
from typing import Annotated, Any

import jsonschema
import msgspec

from weights import ModelError
from weights.layout import Endpoint
from weights.posting import Poster, RefusedError

THINKING_TOKENS = 4000
"""Thoughts count against `max_tokens`. A model that used them all on that gets so many more."""


class _Message(msgspec.Struct):
    content: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None

    @property
    def is_cut_off(self) -> bool:
        return self.finish_reason == "length"

    @property
    def answer(self) -> str:
        """The content, without the thoughts that some models put first."""
        content = (self.message.content or "").strip()
        if content.startswith("<think>") or ("</think>" in content and content[0] not in "{[`"):
            return content.partition("</think>")[2].strip()
        return content


class _Completion(msgspec.Struct):
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]


class Chat:
    """Puts one question at a time to the model."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._model = endpoint.model
        address = endpoint.address("chat/completions")
        self._poster = Poster("the LLM", address, endpoint.key, "MII_MEMORY_LLM_KEY")

    def ask(
        self,
        instructions: str,
        text: str,
        schema: Mapping[str, Any],
        max_tokens: int,
        seconds: float,
    ) -> Any:
        """The model's answer, parsed. It fits the schema, which is of an object or an array."""
        deadline = time.monotonic() + seconds
        schema = dict(schema)
        # Some servers ignore `response_format`, and others never show it to the model.
        system = f"{instructions}\n\nAnswer only with JSON of this schema: {json.dumps(schema)}"
        body = {
            "messages": [{"role": "system", "content": system}, {"role": "user", "content": text}],
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "answer", "schema": schema},
            },
            "temperature": 0,
            **({"model": self._model} if self._model else {}),
        }
        choice = self._complete(body | {"max_tokens": max_tokens}, deadline)
        if choice.is_cut_off and not choice.answer:
            max_tokens += THINKING_TOKENS
            choice = self._complete(body | {"max_tokens": max_tokens}, deadline)
        if choice.is_cut_off:
            raise ModelError(f"the LLM's answer was cut off (it may have {max_tokens:,} tokens)")
        return _parsed(choice.answer, schema)

    def _complete(self, body: dict[str, Any], deadline: float) -> _Choice:
        """Post the request. If the server refuses an optional field by name, post it without."""
        try:
            content = self._poster.post(body, deadline - time.monotonic())
        except RefusedError as error:
            if plainer := _without_refused_field(body, error.answer):
                return self._complete(plainer, deadline)
            if b"context" in error.answer:
                raise ModelError(f"{error}: the text is too long for its context") from None
            if not self._model:
                raise ModelError(f"{error}, and MII_MEMORY_LLM_MODEL is not set") from None
            raise
        try:
            return msgspec.json.decode(content, type=_Completion).choices[0]
        except (ValueError, RecursionError):
            raise ModelError("the LLM's server did not answer with a chat completion") from None


def _without_refused_field(body: dict[str, Any], refusal: bytes) -> dict[str, Any] | None:
    """The request without the field that the refusal names, or None if it names none."""
    plainer = dict(body)
    # OpenAI's reasoning models insist on the newer name, which Ollama would silently ignore.
    if "max_tokens" in body and b"max_completion_tokens" in refusal:
        plainer["max_completion_tokens"] = plainer.pop("max_tokens")
    elif "temperature" in body and b"temperature" in refusal:
        del plainer["temperature"]
    elif "response_format" in body and (b"response_format" in refusal or b"schema" in refusal):
        del plainer["response_format"]
    else:
        return None
    return plainer


def _parsed(answer: str, schema: dict[str, Any]) -> Any:
    """The JSON in an answer, which may stand in a code fence or between sentences."""
    if not answer:
        raise ModelError("the LLM's answer was empty")
    opening, closing = ("[", "]") if schema.get("type") == "array" else ("{", "}")
    try:
        value = msgspec.json.decode(answer[answer.index(opening) : answer.rindex(closing) + 1])
    except (ValueError, RecursionError):
        raise ModelError("the LLM did not answer with JSON") from None
    if not jsonschema.Draft202012Validator(schema).is_valid(value):
        raise ModelError("the LLM's JSON does not have the form that was asked for")
    return value
