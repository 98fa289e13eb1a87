"""The optional LLM that the settings name. Whatever is sent to it is redacted here."""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from django.conf import settings

from memories.text.redaction import redact
from weights import ModelError
from weights.layout import Endpoint

if TYPE_CHECKING:
    from weights.chat import Chat

TIMEOUT_SECONDS = 120.0
"""For one question with all its retries. A model on a laptop's processor can take that long."""


def is_set() -> bool:
    """Whether the user has named an LLM."""
    return bool(settings.LLM)


def model_name() -> str:
    """The model's name, to show. A server that has only one model needs none to be set."""
    return settings.LLM_MODEL or "an unnamed model"


def as_sent(text: str) -> str:
    """The text as `ask` sends it, with its credentials blanked."""
    return redact(text)


def ask(
    instructions: str,
    text: str,
    schema: Mapping[str, Any],
    max_tokens: int,
    seconds: float | None = None,
) -> Any:
    """Have the LLM follow the instructions on the text, and return its JSON, parsed.

    The result fits the schema. Any failure is a ModelError whose message can be shown.
    Only `text` is redacted, so the instructions must hold nothing of the user's.
    """
    if not is_set():
        raise ModelError("no LLM is set in MII_MEMORY_LLM")
    chat = _chat(Endpoint(settings.LLM, settings.LLM_MODEL, settings.LLM_KEY))
    return chat.ask(instructions, as_sent(text), schema, max_tokens, seconds or TIMEOUT_SECONDS)


def end_pause() -> None:
    """Let the next question reach the server, although the last one has only just failed."""
    _chat.cache_clear()


@cache
def _chat(endpoint: Endpoint) -> "Chat":
    """One client for each choice of settings, which keeps its connection and its last failure."""
    from weights.chat import Chat

    return Chat(endpoint)
