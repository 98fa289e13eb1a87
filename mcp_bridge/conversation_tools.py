"""The tool that searches past conversations. A team server does not have it.

It imports its work when it is called, so that the server answers its handshake sooner.
"""

from conversations.index import location
from mcp_bridge.arguments import Argument
from mcp_bridge.tools import Json, Tool
from memories.callers.caller import Caller
from memories.errors import InvalidError, StoreError

NAME = "search_conversations"
INSTRUCTIONS = """
For what was said, tried or fixed before and never stored, call search_conversations. Only a hit \
with role user is the user's word."""


def search(caller: Caller, given: Json) -> Json:
    """Search, or read around a hit. It needs no store."""
    from conversations import reading, searching

    # Some agents send an empty string for every argument that they have no use for.
    given = {name: value for name, value in given.items() if str(value).strip()}
    if "conversation" in given:
        # The search that led to the hit is often repeated beside it, and changes nothing.
        wanted = {name: given[name] for name in given.keys() - {"query", "file"}}
        return reading.around(caller, **wanted).as_json()
    if "turn" in given:
        raise InvalidError("A turn needs its conversation; give both, as a hit has them.")
    return searching.search(caller, **given).as_json()


def keep_up() -> bool:
    """Make a few of the missing vectors, and say whether there are more to make."""
    if not location.file().exists():
        return False
    from conversations.index import vectors

    try:
        return vectors.catch_up()
    except StoreError:
        return False  # Nobody asked for this. The next search says what is wrong with the index.


TOOLS = {
    NAME: Tool(
        "Search this project's past agent conversations by meaning, time (last week) or file."
        " Give a hit's conversation and turn to read around it.",
        {
            "query": Argument("string"),
            "file": Argument("string"),
            "limit": Argument("integer"),
            "max_tokens": Argument("integer"),
            "conversation": Argument("string"),
            "turn": Argument("string"),
        },
        lambda store, caller, given: search(caller, given),
        read_only=True,
    )
}
