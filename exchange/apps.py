"""The Django app, which takes part in every purge."""

from typing import Any

from django.apps import AppConfig

from memories.signals import erasing


def erase_copies(**arguments: Any) -> list[str]:
    """Erase what this app holds of a purged memory, and name the copies that remain."""
    from exchange import adoption, copies

    adoption.erase_original(arguments["memory"])
    return list(copies.forget_copies(arguments["memory"]))


class ExchangeConfig(AppConfig):
    name = "exchange"

    def ready(self) -> None:
        erasing.connect(erase_copies)
