"""The tools of project knowledge. They need the files, so a team server does not have them.

Each imports its work when it is called, so that the server answers its handshake sooner.
"""

from knowledge import replies
from knowledge.modes import MODES
from mcp_bridge import budgets
from mcp_bridge.arguments import Argument
from mcp_bridge.tools import Json, Tool
from memories.callers.caller import Caller
from memories.callers.store import Store

ANALYSIS_SECONDS = 15
"""Well within the 60 seconds after which clients give up on a call."""
TOPICS = (
    "sitemap directory architecture symbols callers graph blast impact routes stack workflows"
    " docker shopify domain patterns style product"
).split()
"""The catalogs' names, repeated here so that listing the tools imports no catalog."""
INSTRUCTIONS = """
In a project: call analyze_project once, build_context to start a task, check_gate before you \
edit, and assess_change when you are done."""


def analyze_project(store: Store, caller: Caller, given: Json) -> Json:
    from knowledge.operations import analyze

    advice = "`mii-memory project analyze` prints all of it."
    return budgets.within(analyze(caller, ANALYSIS_SECONDS), budgets.ROOM, advice)


def build_context(store: Store, caller: Caller, given: Json) -> Json:
    from knowledge.packs import build

    return build(store, caller, **given)


def search_knowledge(store: Store, caller: Caller, given: Json) -> Json:
    from knowledge.searching import search

    reply = search(caller, **given)
    if "hits" in reply:
        return budgets.within(reply, replies.ROOM, "For other hits, ask more narrowly.")
    return budgets.within(reply, budgets.READING_ROOM, "For the rest, open the file at its path.")


def query_knowledge(store: Store, caller: Caller, given: Json) -> Json:
    from knowledge.querying import query

    return query(store, caller, **given)


def check_gate(store: Store, caller: Caller, given: Json) -> Json:
    from knowledge.gate import check

    reply = check(store, caller, **{"file_paths": (), **given})
    return budgets.within(reply, replies.ROOM, "For the rest, ask about fewer files at a time.")


def assess_change(store: Store, caller: Caller, given: Json) -> Json:
    from knowledge.assessing import assess

    reply = assess(store, caller, **given)
    return budgets.within(reply, replies.ROOM, "For the rest, assess a part of the change.")


def catalog(store: Store, caller: Caller, topic: str, room: int) -> Json:
    """A catalog as a resource, which has more room than a tool's reply."""
    from knowledge.querying import query

    return query(store, caller, topic, room=room)


def keep_up(caller: Caller) -> bool:
    """Do a moment of an unfinished analysis, and say whether there is more to do."""
    from knowledge import operations

    return operations.keep_up(caller)


_TASK = Argument("string", required=True)
_MODE = Argument("string", "Default implementation", MODES)

TOOLS = {
    "analyze_project": Tool(
        "Index this project's files. Needed once; later changes are picked up.", {}, analyze_project
    ),
    "build_context": Tool(
        "Start a task here: the memories that bear on it, and the files to open.",
        {"task": _TASK, "mode": _MODE, "max_tokens": Argument("integer", "Default 700")},
        build_context,
        read_only=True,
    ),
    "search_knowledge": Tool(
        "Search this project's code, its commits and notes by meaning, name or error text.",
        {
            "query": Argument("string"),
            "source": Argument("string", choices=["all", "code", "notes"]),
            "context_id": Argument("string", "Leave out what that context has"),
            "ref": Argument("string", "Instead of a search: this entry in full"),
            "useful": Argument("boolean", "With ref: feedback on it"),
            "explain": Argument("boolean"),
        },
        search_knowledge,
        read_only=True,
    ),
    "query_knowledge": Tool(
        "A catalog of this project. blast: what depends on a file. impact: its risks.",
        {
            "topic": Argument("string", choices=TOPICS, required=True),
            "name": Argument("string", "A symbol, path or text to narrow it"),
        },
        query_knowledge,
        read_only=True,
    ),
    "check_gate": Tool(
        "Call before editing. On FAIL do not edit; on WARN heed the reasons.",
        {
            "task": _TASK,
            "file_paths": Argument("strings"),
            "mode": _MODE,
            "confirm": Argument("boolean", "The user agreed to over 20 files"),
            "blast_radius": Argument("string", 'From another tool: {"source":…,"files":[…]}'),
        },
        check_gate,
        read_only=True,
    ),
    "assess_change": Tool(
        "Call when done: what went stale, what is worth remembering, which docs and tests are due.",
        {
            "change_summary": Argument("string", "With decisions and their reasons", required=True),
            "files_changed": Argument("strings", "Default: all that is not committed"),
            "apply_updates": Argument("boolean", "Send the proposals to review"),
        },
        assess_change,
    ),
}
