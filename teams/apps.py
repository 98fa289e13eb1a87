from typing import Any

from django.apps import AppConfig

from memories.signals import arriving, moving


def pack(**arguments: Any) -> dict[str, Any]:
    from teams import store_export

    return store_export.packed()


def unpack(**arguments: Any) -> None:
    from teams import store_export

    store_export.unpack(arguments["held"])


class TeamsConfig(AppConfig):
    name = "teams"

    def ready(self) -> None:
        moving.connect(pack)
        arriving.connect(unpack)
