from typing import Any

from django.apps import AppConfig

from memories.signals import arriving, moving


def pack(**arguments: Any) -> dict[str, Any]:
    from teams import moves

    return moves.packed()


def unpack(**arguments: Any) -> None:
    from teams import moves

    moves.unpack(arguments["held"])


class TeamsConfig(AppConfig):
    name = "teams"

    def ready(self) -> None:
        moving.connect(pack)
        arriving.connect(unpack)
