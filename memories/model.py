"""The embedding model of this process, and what to tell the caller when it cannot be used."""

from functools import cache
from typing import TYPE_CHECKING

from django.conf import settings

from memories.models import IndexState
from weights import ModelError
from weights.provider import Provider

if TYPE_CHECKING:
    from weights.encoder import Encoder

_provider = cache(Provider)


def provider() -> Provider:
    return _provider(settings.EMBEDDINGS)


def encoder_for(notices: list[str], *, searching: bool = False) -> "Encoder | None":
    """The model, if it loads and made this store's vectors. If not, a notice says why."""
    effect = (
        "Only keywords were searched"
        if searching
        else "Until it has vectors, this is found by keyword only"
    )
    try:
        encoder = provider().get()
    except ModelError as error:
        if not provider().switched_off:
            notices.append(f"{effect}: {error}. `mii-memory reindex` tries the model again.")
        elif searching:
            notices.append(f"{effect}: {error}.")
        return None

    state = IndexState.objects.get()
    if state.model and state.model != encoder.identity:
        notices.append(
            f"{effect}: the store's vectors were made by another model ({state.model_name})."
            " Use that one, or run `mii-memory reindex` to switch to this one."
        )
        return None
    return encoder
