"""The plain values of the operations that look at a store, its past and its upkeep."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from memories.records import Body, Hit, Record, Scope, State

MARKS = ("anchored", "disputed", "stale")
"""What browsing can filter by, besides state, kind, scope and tags."""
DEFAULT_POLICY = "novelty"
"""The retention policy that is used when none is named."""


@dataclass(frozen=True)
class Selection:
    """What to browse. With nothing set, every live memory, newest first."""

    text: str = ""
    tags: Sequence[str] = ()
    mode: str = ""
    workspace: str = ""
    session: str = ""
    """This session and those below it."""
    state: str = State.LIVE
    """One of STANDINGS, or EVERY."""
    kind: str = ""
    marked: str = ""
    """One of MARKS."""
    limit: int = 100
    offset: int = 0


@dataclass(frozen=True)
class Page:
    """One page of the memories that a Selection picks."""

    hits: Sequence[Hit]
    more: bool
    total: int | None
    """None for a search, which ranks only as far as the page."""
    searched: str = ""
    """The text, with a half-typed last word completed."""
    notices: Sequence[str] = ()


@dataclass(frozen=True)
class Facets:
    """How many memories each choice of a filter would leave."""

    states: Mapping[str, int]
    modes: Mapping[str, int]
    workspaces: Mapping[str, int]
    sessions: Mapping[str, int]
    tags: Mapping[str, int]
    kinds: Mapping[str, int]


@dataclass(frozen=True)
class Revision:
    """One version of a memory, and the change that made it."""

    number: int
    at: datetime
    action: str
    actor: str
    actor_kind: str
    body: Body


@dataclass(frozen=True)
class Status:
    """What `mii-memory status` prints."""

    version: str
    store: str
    chosen: str
    """Why this store is the one in use."""
    uuid: str
    size_bytes: int
    workspace: str
    session: str
    memories: Mapping[str, int]
    tags: int
    alerts: int
    events: int
    model: str | None
    """The one that made the store's vectors."""
    model_problem: str | None
    awaiting_vectors: int
    review: bool
    """Whether agents' writes wait for review."""


@dataclass(frozen=True)
class Entry:
    """An event of the log."""

    number: int
    at: datetime
    action: str
    id: int | None
    """The memory's, unless it was purged."""
    memory: UUID
    version: int
    actor: str
    actor_kind: str
    hash: str


@dataclass(frozen=True)
class Verification:
    """The result of checking the log: its length, its last hash, and any fault."""

    events: int
    head: str
    fault: str | None = None
    """The first that was found."""


@dataclass(frozen=True)
class Pending:
    """A candidate, and the memories that a reviewer should see beside it."""

    record: Record
    target: Record | None
    """The memory that it would change."""
    beside: Sequence[Hit]
    """The reason of each is one word: how the candidate stands to it."""


@dataclass(frozen=True)
class Budget:
    """How far retention should shrink a scope, and by which policy."""

    policy: str
    max_count: int | None = None
    max_bytes: int | None = None
    scope: Scope = field(default_factory=Scope)


@dataclass(frozen=True)
class Decision:
    """What a retention plan does with the memory of this id, and why."""

    id: int
    action: str
    reason: str


@dataclass(frozen=True)
class PlanReport:
    """A retention plan, as it is shown."""

    id: int
    state: str
    created_at: datetime
    budget: Budget
    before: Mapping[str, int]
    after: Mapping[str, int]
    """Each has a count and bytes."""
    problem: str
    """Why it does not reach the budget, if it does not."""
    decisions: Sequence[Decision] = ()


@dataclass(frozen=True)
class Conflict:
    """Two live memories that seem to disagree."""

    newer: Record
    older: Record


@dataclass(frozen=True)
class Conflicts:
    """The pairs that wait to be settled, with a notice of any memories that were not compared."""

    pairs: Sequence[Conflict]
    notices: Sequence[str] = ()


@dataclass(frozen=True)
class WorkspaceSummary:
    """A workspace that the store knows, and how many live memories it holds."""

    reference: str
    memories: int
    paths: Sequence[str] = ()
    remotes: Sequence[str] = ()
    gone: bool = False
    """Whether it is a folder of this machine that no longer exists."""


@dataclass(frozen=True)
class Recurrence:
    """Session memories that say the same. The first has the fewest words."""

    records: Sequence[Record]
    conversations: int


@dataclass(frozen=True)
class Recurring:
    """What recurs in a workspace's conversations, the most frequent first."""

    found: Sequence[Recurrence]
    notices: Sequence[str] = ()


@dataclass(frozen=True)
class SampledPair:
    """Two memories as a person reads them to label them, and the key that their label goes by."""

    key: str
    first: str
    second: str


@dataclass(frozen=True)
class Label:
    """Whether a person holds the pair with this key to be related, and the row that says so."""

    pair: str
    related: bool
    row: int


@dataclass(frozen=True)
class Threshold:
    """The cosine from which memories count as alike in meaning, with the store's model."""

    threshold: float
    default: float
    model: str


@dataclass(frozen=True)
class Accuracy:
    """How well a threshold fits the labelled pairs."""

    threshold: float
    precision: float | None
    """None if no pair reaches the threshold."""
    recall: float


@dataclass(frozen=True)
class Calibrated:
    """The result of calibrating: how many pairs counted, and how many of those are related."""

    pairs: int
    related: int
    before: Accuracy
    after: Accuracy
    model: str
    notices: Sequence[str] = ()
