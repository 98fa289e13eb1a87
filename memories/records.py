"""The plain values that operations take and return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import Any, ClassVar
from uuid import UUID

from memories.errors import InvalidError


class Choice(StrEnum):
    """A fixed set of words, one of which a field holds."""

    @classmethod
    def choices(cls) -> list[tuple[str, str]]:
        """Each value with its label, as Django's fields take them."""
        return [(each.value, each.value.replace("_", " ")) for each in cls]

    @classmethod
    def parse(cls, field_name: str, text: str) -> str:
        """The value that `text` spells, in any letter case and with `-` for `_`."""
        try:
            return cls(text.strip().lower().replace("-", "_")).value
        except ValueError:
            raise InvalidError(f"The {field_name} must be one of {', '.join(cls)}.") from None


class Mode(Choice):
    """Where a memory holds: everywhere, in one workspace or in one session."""

    GLOBAL = "global"
    WORKSPACE = "workspace"
    SESSION = "session"


class State(Choice):
    """Where a memory is in its life. An ordinary search returns only live ones."""

    LIVE = "live"
    SUPERSEDED = "superseded"
    FORGOTTEN = "forgotten"
    INVALIDATED = "invalidated"
    EVICTED = "evicted"
    CANDIDATE = "candidate"
    REJECTED = "rejected"
    APPLIED = "applied"
    """A candidate whose change was made to another memory."""


UNPUBLISHED = frozenset({State.CANDIDATE, State.REJECTED, State.APPLIED})
"""No search returns these, not even one of the past."""
EXPIRED = "expired"
STANDINGS = (State.LIVE.value, EXPIRED, *(each.value for each in State if each != State.LIVE))
"""The states that a reader sees. A live memory is expired while its expiration hides it."""
USUAL_STANDINGS = STANDINGS[:4]
"""A count of the others is given only if it is not zero."""
EVERY = "all"
"""The filter that stands for any state."""


class Kind(Choice):
    """What sort of knowledge a memory holds."""

    FACT = "fact"
    DECISION = "decision"
    LESSON = "lesson"
    RULE = "rule"
    PROCEDURE = "procedure"


class Writer(Choice):
    """Who wrote a memory or made a change."""

    PERSON = "person"
    AGENT = "agent"
    UNKNOWN = "unknown"


class Visibility(Choice):
    """Who may see a memory in a team's store."""

    PRIVATE = "private"
    TEAM = "team"


class Relation(Choice):
    """How a new memory seems to stand to an older one that is similar."""

    REPLACES = "replaces"
    REPEATS = "repeats"
    RESEMBLES = "resembles"
    """They look alike, and both hold."""


class Condition(Choice):
    """The ways in which a memory can expire."""

    TIME = "time"
    USAGE = "usage"
    FILE_EXIST = "file_exist"
    FILE_PRISTINE = "file_pristine"
    PERIOD = "period"


NO_CONDITION = "none"
"""What a caller gives as the condition to have no expiration."""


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
        """How many uses remain after so many. None if there is no limit."""
        return None if self.max_uses is None else max(self.max_uses - uses, 0)


@dataclass(frozen=True)
class NamedSymbol:
    """A function, class or other definition that a memory's text names."""

    name: str
    """With the names of the symbols around it, such as `Invoice.total`."""
    fingerprint: str


@dataclass(frozen=True)
class NamedFile:
    """A file that a memory is about. The memory is stale once that has changed."""

    path: str
    workspace: str = ""
    """The workspace that `path` is relative to, if it is relative."""
    fingerprint: str = ""
    """Of what it held when the memory was written or last confirmed. Empty if not known."""
    lf_fingerprint: str = ""
    """The same with plain line ends, if it had line ends of both kinds."""
    symbols: tuple[NamedSymbol, ...] = ()
    """Those of its symbols that the memory names. If there are any, only they count."""
    former_paths: tuple[str, ...] = ()
    """Where it was before it was moved, and still is on older branches."""


@dataclass(frozen=True)
class Origin:
    """Where in a repository's history a memory was written."""

    commit: str
    branch: str = ""


@dataclass(frozen=True)
class Subject:
    """What has to be known of memories to answer a `Question` about them."""

    file: NamedFile | None = None
    text: str = ""
    is_rule: bool = False
    """Whether the memory's kind is `rule`."""
    origins: tuple[Origin, ...] = ()


@dataclass(frozen=True)
class Question:
    """A question about a path, which only the machine with the files can answer.

    `rules.disk.Disk.ask` answers each kind.
    """

    EXISTS: ClassVar = "exists"
    CONTENT: ClassVar = "content"
    PRISTINE: ClassVar = "pristine"
    RESOLVE: ClassVar = "resolve"
    WORKSPACE: ClassVar = "workspace"
    BRANCH: ClassVar = "branch"
    # These have a `subject`, and a client of release 0.4 cannot answer them.
    SYMBOLS: ClassVar = "symbols"
    CHANGES: ClassVar = "changes"
    MOVE: ClassVar = "move"
    UNMERGED: ClassVar = "unmerged"
    HERE: ClassVar = "."

    kind: str
    path: str
    workspace: str = ""
    """The one that `path` is relative to. HERE is the caller's own."""
    shared: bool = False
    """Whether a team's memory asks. Its paths are followed only inside the workspace."""
    subject: Subject | None = None


@dataclass(frozen=True)
class Verdict:
    """The last confirmation or dispute of a memory."""

    confirmed: bool
    """False means disputed."""
    by: str
    at: datetime


@dataclass(frozen=True)
class Proposal:
    """What accepting a candidate does to other memories."""

    action: str = ""
    target: UUID | None = None
    version: int = 0
    """The target's version when this was proposed."""
    supersedes: UUID | None = None
    conversation: str = ""
    turn: str = ""
    """These two name what the candidate quotes, if it was proposed from a conversation."""


INFERENCE = "llm-inference"
"""The tag of a description that an LLM has made of a project."""
OWN_WORDS = ", who said: "
"""In the source of a quotation that an LLM has reworded, what comes before the user's words."""


def searched_text(title: str, content: str) -> str:
    """The text that a memory is indexed and found by."""
    return f"{title}\n{content}" if title else content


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
    files: tuple[NamedFile, ...] = ()
    commits: tuple[str, ...] = ()
    written_at_commit: str | None = None
    written_on_branch: str | None = None
    verdict: Verdict | None = None
    proposal: Proposal | None = None

    @property
    def text(self) -> str:
        return searched_text(self.title, self.content)

    @property
    def shared(self) -> bool:
        return self.visibility == Visibility.TEAM

    @property
    def is_quotation(self) -> bool:
        """Whether it quotes a conversation, and no person has made a memory of it.

        It then stays in this store. So that an export is whole without it, the log has no hash of
        it, and it leaves no earlier version behind.
        """
        return self.state in UNPUBLISHED and bool(self.proposal and self.proposal.conversation)

    @property
    def is_description(self) -> bool:
        """Whether an LLM inferred it from the code, and nobody has made more than a fact of it."""
        return INFERENCE in self.tags and self.kind == Kind.FACT and not self.anchored

    @property
    def disputed(self) -> bool:
        return bool(self.verdict and not self.verdict.confirmed)

    @property
    def disputed_by_person(self) -> bool:
        return bool(self.disputed and self.verdict and self.verdict.by == Writer.PERSON)


@dataclass(frozen=True)
class Record:
    """A stored memory as a reader gets it: its body, its counters and what was checked of it."""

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
    stale: str | None = None
    """Which of its files or symbols have changed or gone, if any, and in which commit."""
    last_used_at: datetime | None = None
    unchecked: bool = False
    """Whether it has a file or a file condition that nobody could look at."""
    author: str = ""
    """Its owner's name, in a store that has members."""
    edited_by: str = ""
    """The member who last edited it, if that is another."""
    maybe_replaced_by: int | None = None
    """The id of a later memory that seems to replace it, until someone settles the pair."""
    unmerged: str | None = None
    """Where it was written, if that was on a branch whose work is not in the reader's checkout."""
    moved: Mapping[str, str] = field(default_factory=dict)
    """For each of its files that has another path in the reader's checkout, that path."""

    @property
    def paths(self) -> list[str]:
        """The paths that its files have in the reader's checkout."""
        return [self.moved.get(each.path, each.path) for each in self.body.files]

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
    kind: str | None = None
    title: str | None = None
    source: str | None = None
    files: Sequence[str] | None = None
    commits: Sequence[str] | None = None
    visibility: str | None = None
    expiration_fingerprint: str | None = None
    propose: bool = False
    allow_secrets: bool = False
    version: int | None = None
    """The version that an edit was made to, if it must still be the present one."""

    @property
    def edits(self) -> bool:
        """Whether it gives any field, and not only options for how to write."""
        return replace(self, propose=False, allow_secrets=False, version=None) != Draft()


@dataclass(frozen=True)
class Scope:
    """Where to look. With nothing set, everywhere."""

    mode: str | None = None
    reference: str | None = None
    here: bool = False
    """Without a mode or reference: what is global, or in the caller's workspace or session."""


@dataclass(frozen=True)
class Query:
    """What a search asks for."""

    text: str = ""
    tags: Sequence[str] = ()
    negative_tags: Sequence[str] = ()
    scope: Scope = Scope()
    limit: int = 10
    offset: int = 0
    explain: bool = False
    max_characters: int | None = None
    """The most that the reply may take as JSON."""
    as_of: str | None = None
    include_history: bool = False
    related_to: int | None = None
    rewordings: Sequence[str] = ()
    """Other ways to put the text, whose matches join its own."""
    order: Sequence[int] = ()
    """The ids of the best hits, in the order that a reranker gave them."""


@dataclass(frozen=True)
class Prompt:
    """What an agent was told to do, with what its conversation has been about so far."""

    text: str
    earlier: Sequence[str] = ()
    """The prompts before it, oldest first."""
    files: Sequence[str] = ()
    """The files that it is working on, relative to the workspace, with the latest last."""


@dataclass(frozen=True)
class Hit:
    """A memory in a list of results, with its score and the parts that add up to it."""

    record: Record
    score: float = 0.0
    parts: Mapping[str, float] = field(default_factory=dict)
    passage: str | None = None
    """The part of a long memory that matched."""
    truncated: bool = False
    reason: str = ""
    """Why it is listed beside another memory."""


@dataclass(frozen=True)
class Found:
    """The result of a search."""

    hits: Sequence[Hit]
    notices: Sequence[str] = ()
    omitted: int = 0
    """How many more hits were on the page but did not fit the reply."""


@dataclass(frozen=True)
class Saved:
    """The result of a write: the memory, and the stored ones that resemble it."""

    record: Record
    similar: Sequence[Record] = ()
    notices: Sequence[str] = ()
    relations: Sequence[str] = ()
    """The `Relation` to each of `similar`, in their order. A server of 0.4.0 sends none."""


@dataclass(frozen=True)
class TagCounts:
    """How many memories have each tag."""

    counts: Mapping[str, int]
    notices: Sequence[str] = ()


@dataclass(frozen=True)
class Reminder:
    """The text of an alert, and the session that it is for."""

    session_ref: str
    content: str
