"""The tables of the memory store."""

from memories.models.calibration import Calibration
from memories.models.history import Event, Ledger, Version
from memories.models.memory import Expiration, Memory, Tag
from memories.models.pairs import Pair, Uncompared
from memories.models.plans import Plan, Step
from memories.models.purges import UnfinishedPurge
from memories.models.replies import Reply
from memories.models.scopes import Owned, Shelf, Workspace
from memories.search.models import Block, IndexState, Passage

__all__ = [
    "Block",
    "Calibration",
    "Event",
    "Expiration",
    "IndexState",
    "Ledger",
    "Memory",
    "Owned",
    "Pair",
    "Passage",
    "Plan",
    "Reply",
    "Shelf",
    "Step",
    "Tag",
    "Uncompared",
    "UnfinishedPurge",
    "Version",
    "Workspace",
]
