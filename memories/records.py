"""The plain values that operations take and return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from memories.errors import InvalidError


class Choice(StrEnum):
    @classmethod
    def choices(cls) -> list[tuple[str, str]]:
        return [(each.value, each.value.replace("_", " ")) for each in cls]

    @classmethod
    def parse(cls, field_name: str, text: str) -> str:
        """The value that `text` spells, in any letter case and with `-` for `_`."""
        try:
            return cls(text.strip().lower().replace("-", "_")).value
        except ValueError:
            raise InvalidError(f"The {field_name} must be one of {', '.join(cls)}.") from None


class Mode(Choice):
    GLOBAL = "global"
    WORKSPACE = "workspace"
    SESSION = "session"


class State(Choice):
    LIVE = "live"
    SUPERSEDED = "superseded"
    FORGOTTEN = "forgotten"


EXPIRED = "expired"
STANDINGS = (State.LIVE.value, EXPIRED, *(each.value for each in State if each != State.LIVE))
"""The states that a reader sees. A live memory is expired while its expiration hides it."""
EVERY = "all"


class Kind(Choice):
    FACT = "fact"
    DECISION = "decision"
    LESSON = "lesson"
    RULE = "rule"
    PROCEDURE = "procedure"


class Writer(Choice):
    PERSON = "person"
    AGENT = "agent"
    UNKNOWN = "unknown"


class Visibility(Choice):
    PRIVATE = "private"
    TEAM = "team"


class Condition(Choice):
    TIME = "time"
    USAGE = "usage"
    FILE_EXIST = "file_exist"
    FILE_PRISTINE = "file_pristine"
    PERIOD = "period"


@dataclass(frozen=True)
class Expiry:
    """A condition as it was typed, and what it came to when the memory was written."""

    condition: str
    value: str
    starts_at: datetime | None = None
    ends_at: datetime | None = None
    max_uses: int | None = None
    """The `usage_count` at which the memory is used up."""
    path: str = ""
    workspace: str = ""
    """The workspace that `path` is relative to, if it is relative."""
    fingerprint: str = ""

    def uses_left(self, uses: int) -> int | None:
        return None if self.max_uses is None else max(self.max_uses - uses, 0)


@dataclass(frozen=True)
class Body:
    """All that a version of a memory says. Its hash leaves out fields at their default."""

    content: str
    tags: tuple[str, ...]
    created_at: datetime
    mode: str = Mode.GLOBAL
    mode_ref: str | None = None
    metadata: str | None = None
    expiration: Expiry | None = None
    title: str = ""
    kind: str = Kind.FACT
    source: str = ""
    state: str = State.LIVE
    valid_from: datetime | None = None
    """None means since `created_at`."""
    valid_to: datetime | None = None
    superseded_by: UUID | None = None
    anchored: bool = False
    written_by: str = Writer.UNKNOWN
    owner: str = ""
    visibility: str = Visibility.PRIVATE
    extra: Mapping[str, Any] = field(default_factory=dict)
    """What an imported format knew and this one does not."""


@dataclass(frozen=True)
class Record:
    id: int
    uuid: UUID
    body: Body
    version: int
    updated_at: datetime
    stated_at: datetime
    """When its content was last written, reworded or repeated."""
    positive_score: float
    negative_score: float
    usage_count: int
    expired: str | None = None
    """Why the expiration hides it now, if it does."""

    @property
    def uses_left(self) -> int | None:
        return self.body.expiration.uses_left(self.usage_count) if self.body.expiration else None


@dataclass(frozen=True)
class Draft:
    """A new memory, or the fields that an edit changes. None means not given."""

    content: str | None = None
    tags: Sequence[str] | None = None
    mode: str | None = None
    mode_ref: str | None = None
    expiration_condition: str | None = None
    expiration_value: str | None = None
    metadata: str | None = None
    supersedes: int | None = None
    allow_secrets: bool = False
    version: int | None = None
    """The version that an edit was made to, if it must still be the present one."""


@dataclass(frozen=True)
class Scope:
    """Where to look. With nothing set, everywhere."""

    mode: str | None = None
    reference: str | None = None
    here: bool = False


@dataclass(frozen=True)
class Query:
    text: str = ""
    tags: Sequence[str] = ()
    negative_tags: Sequence[str] = ()
    scope: Scope = Scope()
    limit: int = 10
    offset: int = 0
    explain: bool = False
    max_characters: int | None = None
    """The most that the reply may take as JSON."""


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
    limit: int = 100
    offset: int = 0


@dataclass(frozen=True)
class Hit:
    record: Record
    score: float = 0.0
    parts: Mapping[str, float] = field(default_factory=dict)
    passage: str | None = None
    """The part of a long memory that matched."""
    truncated: bool = False


@dataclass(frozen=True)
class Found:
    hits: Sequence[Hit]
    notices: Sequence[str] = ()
    omitted: int = 0
    """How many more hits were on the page but did not fit the reply."""


@dataclass(frozen=True)
class Page:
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


@dataclass(frozen=True)
class Revision:
    number: int
    at: datetime
    action: str
    actor: str
    actor_kind: str
    body: Mapping[str, Any]
    """As `history.to_json` gives it."""


@dataclass(frozen=True)
class Saved:
    record: Record
    similar: Sequence[Record] = ()
    notices: Sequence[str] = ()


@dataclass(frozen=True)
class TagCounts:
    counts: Mapping[str, int]
    notices: Sequence[str] = ()


@dataclass(frozen=True)
class Reminder:
    session_ref: str
    content: str
