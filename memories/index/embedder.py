"""The embedding model of this process, and doing without it."""

import contextlib
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from django.conf import settings

from memories.models import IndexState
from weights import ModelError
from weights.provider import Provider

if TYPE_CHECKING:
    from weights.encoder import Encoder

# One provider for each choice of settings, so that a process loads its model once.
_provider = cache(Provider)


class OtherModelError(ModelError):
    """The store's vectors were made by a model other than this process's."""

    pass


def provider() -> Provider:
    """What loads the model that the settings name."""
    return _provider(settings.EMBEDDINGS, settings.EMBEDDINGS_MODEL, settings.EMBEDDINGS_KEY)


def encoder() -> "Encoder":
    """Load the model. Raises OtherModelError if another one made this store's vectors."""
    loaded, state = provider().get(), IndexState.current()
    if state.model and not state.made_by(loaded):
        raise OtherModelError(
            f"the store's vectors came from another model, or another address or copy of one"
            f" ({state.model_name})"
        )
    return loaded


@contextlib.contextmanager
def optional(notices: list[str], *, searching: bool = False) -> Iterator[None]:
    """Skip the rest of the `with` block if the model fails, and add a notice that says why."""
    try:
        yield
    except ModelError as error:
        effect = (
            "Only keywords were searched" if searching else "This is found by keyword only, for now"
        )
        if isinstance(error, OtherModelError):
            notice = f"{effect}: {error}. Use that one, or run `mii-memory reindex` to switch."
        elif not provider().switched_off:
            notice = f"{effect}: {error}. `mii-memory reindex` tries the model again."
        else:
            notice = f"{effect}: {error}." if searching else ""
        if notice and notice not in notices:
            notices.append(notice)
