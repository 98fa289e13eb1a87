from typing import Any

from django.apps import AppConfig

from memories.signals import erasing


def erase_adopted_copy(**arguments: Any) -> None:
    from exchange import adoption

    adoption.erase_original(arguments["memory"])


class ExchangeConfig(AppConfig):
    name = "exchange"

    def ready(self) -> None:
        erasing.connect(erase_adopted_copy)
