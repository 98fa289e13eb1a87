"""What a store offers a caller, whether it is in this process or on a team server.

Each method of `Store` declares an operation, and names the function that does the work. The local
store, the team's client and the server's `/rpc/` route are all derived from that declaration.
"""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import (
    IO,
    TYPE_CHECKING,
    Any,
    Protocol,
    TypeVar,
    cast,
    get_type_hints,
    runtime_checkable,
)

from django.conf import settings
from django.utils.module_loading import import_string

from memories.callers.alert_records import AlertPage, Receipt
from memories.callers.caller import Caller
from memories.records import Draft, Found, Prompt, Query, Record, Reminder, Saved, Scope, TagCounts

if TYPE_CHECKING:
    # Defining these takes long, and most commands use none. `Operation.types` finds them.
    from memories.reports import (
        Budget,
        Calibrated,
        Conflict,
        Conflicts,
        Entry,
        Label,
        Pending,
        PlanReport,
        Recurring,
        Revision,
        SampledPair,
        Status,
        Threshold,
        Verification,
        WorkspaceSummary,
    )

Method = TypeVar("Method", bound=Callable[..., Any])


@dataclass(frozen=True)
class Operation:
    """One thing that a store can do, as `Store` declares it."""

    name: str
    declaration: Callable[..., Any]
    """The method of `Store`, whose signature gives the names, types and defaults."""
    function: str
    """The dotted path of what does the work. It is imported when used, as many need numpy."""
    slow: bool
    """Whether it may take minutes, which a team's client must then wait."""
    reads: bool
    """Whether it needs no write lock as a rule, so that a server keeps it clear of writers."""

    def types(self) -> dict[str, Any]:
        """The declared type of each argument, and that of the result under `return`."""
        from memories import reports

        return get_type_hints(self.declaration, localns=vars(reports))


OPERATIONS: dict[str, Operation] = {}


def operation(
    function: str, *, slow: bool = False, reads: bool = False
) -> Callable[[Method], Method]:
    """Declare a method of `Store` as an operation, and have a call of it go to `perform`."""

    def declare(method: Method) -> Method:
        declared = Operation(method.__name__, method, function, slow, reads)
        OPERATIONS[declared.name] = declared
        signature = inspect.signature(method)

        @wraps(method)
        def call(*positional: Any, **named: Any) -> Any:
            bound = signature.bind(*positional, **named)
            bound.apply_defaults()
            arguments = dict(bound.arguments)
            store, caller = arguments.pop("self"), arguments.pop("caller")
            return store.perform(declared, caller, arguments)

        return cast(Method, call)

    return declare


class Store:
    """The operations on memories and alerts. A subclass says how one is performed.

    The names of these methods and of their arguments go over the network, so they never change.
    An argument that is added needs a default, since older clients do not send it.
    """

    opened_as = ""
    """What `store_name` said when `open_store` opened it."""

    def perform(self, operation: Operation, caller: Caller, arguments: Mapping[str, Any]) -> Any:
        """Do an operation. `arguments` has all of those after the caller, in order."""
        raise NotImplementedError

    def catch_up(self) -> bool:
        """Do a moment's upkeep, and say whether there is more to do."""
        return False

    @operation("memories.operations.save.save")
    def save(self, caller: Caller, draft: Draft) -> Saved:
        """Store a new memory, or renew the one that it repeats."""

    @operation("memories.operations.save.edit")
    def edit(self, caller: Caller, memory_id: int, draft: Draft) -> Saved:
        """Change the fields that `draft` gives."""

    @operation("memories.operations.actions.act")
    def act(self, caller: Caller, memory_id: int, action: str) -> Saved:
        """Do one of the one-word actions, such as forget or confirm."""

    @operation("memories.operations.purge.purge", slow=True)
    def purge(self, caller: Caller, memory_id: int) -> Sequence[str]:
        """Erase a memory for good, and say which copies of it are left."""

    @operation("memories.operations.show.show", reads=True)
    def show(self, caller: Caller, memory_id: int) -> Record:
        """One memory, in whatever state. It counts as no use."""

    @operation("memories.operations.show.revisions", reads=True)
    def revisions(self, caller: Caller, memory_id: int) -> Sequence[Revision]:
        """Every version of a memory, oldest first."""

    @operation("memories.operations.search.search", reads=True)
    def search(self, caller: Caller, query: Query) -> Found:
        """The memories that match, best first. Each counts as used."""

    @operation("memories.operations.context.resident", reads=True)
    def context(self, caller: Caller, max_characters: int) -> Found:
        """What an agent should know before it is asked anything."""

    @operation("memories.operations.by_path.covering", reads=True)
    def covering(self, caller: Caller, paths: Sequence[str]) -> Sequence[Record]:
        """The memories that are about these files, or that protect them."""

    @operation("memories.operations.judge.judge", reads=True)
    def relevant(self, caller: Caller, prompt: Prompt, least: float, limit: int) -> Found:
        """The memories whose chance of bearing on a prompt is at least `least`. None is used."""

    @operation("memories.operations.conflicts.listed", slow=True)
    def conflicts(self, caller: Caller, scope: Scope) -> Conflicts:
        """The pairs of live memories that seem to disagree."""

    @operation("memories.operations.conflicts.keep_both")
    def keep_both(self, caller: Caller, first_id: int, second_id: int) -> Conflict:
        """Record that two memories both hold, so that neither is said to replace the other."""

    @operation("memories.operations.workspaces.listed", reads=True)
    def workspaces(self, caller: Caller) -> Sequence[WorkspaceSummary]:
        """The workspaces that hold memories which the caller can see."""

    @operation("memories.operations.workspaces.move", slow=True)
    def move_workspace(self, caller: Caller, old: str, new: str) -> WorkspaceSummary:
        """Give one workspace's memories to another, and describe that one."""

    @operation("memories.operations.uses.claim")
    def claim(self, caller: Caller, ids: Sequence[int]) -> Sequence[int]:
        """Spend a use of each `usage` memory, and return the ids that were still to be had."""

    @operation("memories.operations.tags.counted", reads=True)
    def tags(self, caller: Caller, scope: Scope, text: str | None) -> TagCounts:
        """The tags of live memories, with their counts."""

    @operation("memories.operations.show.tagged", reads=True)
    def tagged(self, caller: Caller, tag: str) -> Sequence[Record]:
        """This workspace's memories with a tag, in every state and oldest first. None is used."""

    @operation("alerts.operations.add")
    def set_alert(self, caller: Caller, session: str, content: str) -> int:
        """Leave a reminder for a session, and return its id."""

    @operation("alerts.operations.take")
    def take_alerts(self, caller: Caller, session: str) -> Sequence[Reminder]:
        """Return all of a session's alerts, and clear them in the same step.

        It serves the clients of release 0.4.0. A reader that dies before it has passed them on
        loses them, so today's readers go through `alerts.delivery`.
        """

    @operation("alerts.operations.peek", reads=True)
    def peek_alerts(self, caller: Caller, session: str) -> AlertPage:
        """The oldest of a session's alerts. None is cleared."""

    @operation("alerts.operations.clear")
    def clear_alerts(self, caller: Caller, receipts: Sequence[Receipt]) -> Sequence[Receipt]:
        """Clear what was delivered, and return the receipts that no other reader sent first."""

    @operation("alerts.operations.hand_on")
    def hand_on_alerts(self, caller: Caller, earlier: str, session: str) -> int:
        """Move an earlier session's alerts to the one that goes on from it, and count them."""

    @operation("memories.operations.review.pending")
    def pending(self, caller: Caller, limit: int, offset: int) -> Sequence[Pending]:
        """A page of the candidates that wait for review, oldest first."""

    @operation("memories.operations.review.accept")
    def accept(self, caller: Caller, memory_id: int, draft: Draft) -> Saved:
        """Let a candidate take effect, with the changes of `draft`."""

    @operation("memories.operations.review.reject")
    def reject(self, caller: Caller, memory_id: int) -> Saved:
        """Turn a candidate down."""

    @operation("memories.operations.log.events")
    def events(self, caller: Caller, after: int, limit: int) -> Sequence[Entry]:
        """A page of the log."""

    @operation("memories.operations.log.verify", slow=True)
    def verify(self, caller: Caller, head: str | None) -> Verification:
        """Check the log's chain, and every memory against it."""

    @operation("memories.retention.planning.plan", slow=True)
    def plan(self, caller: Caller, budget: Budget) -> PlanReport:
        """Work out and save what retention would evict. No memory changes."""

    @operation("memories.retention.planning.show")
    def show_plan(self, caller: Caller, plan_id: int) -> PlanReport:
        """A saved plan, with its decisions."""

    @operation("memories.retention.applying.apply_plan", slow=True)
    def apply_plan(self, caller: Caller, plan_id: int) -> PlanReport:
        """Carry a plan out."""

    @operation("memories.retention.applying.undo", slow=True)
    def undo_plan(self, caller: Caller, plan_id: int) -> PlanReport:
        """Restore what a plan evicted or merged."""

    @operation("memories.retention.recurring.find", slow=True, reads=True)
    def recurring(self, caller: Caller) -> Recurring:
        """What several conversations of the workspace have stored, and nobody has proposed yet."""

    @operation("memories.operations.calibration.sample", reads=True)
    def sample_pairs(self, caller: Caller) -> Sequence[SampledPair]:
        """Pairs of memories for a person to label as related or not."""

    @operation("memories.operations.calibration.calibrate")
    def calibrate(self, caller: Caller, labels: Sequence[Label]) -> Calibrated:
        """Fit the threshold for related memories to labelled pairs."""

    @operation("memories.operations.calibration.threshold", reads=True)
    def threshold(self, caller: Caller) -> Threshold:
        """The threshold for related memories."""

    @operation("memories.operations.calibration.reset")
    def reset_threshold(self, caller: Caller) -> Threshold:
        """Go back to the default threshold for related memories."""

    @operation("miimemory.status.status", reads=True)
    def status(self, caller: Caller) -> Status:
        """What the store holds, and whether it is in good health."""


@runtime_checkable
class Remote(Protocol):
    """What a team server's store offers besides `Store`, as its database is out of reach."""

    url: str
    seconds: float
    """How long a call may take."""

    def download(self, caller: Caller, file: IO[bytes], wanted: Mapping[str, Any]) -> None: ...
    def upload(self, caller: Caller, path: Path, wanted: Mapping[str, Any]) -> dict[str, Any]: ...
    def close(self) -> None: ...


def open_store(caller: Caller, folder: Path | None = None) -> Store:
    """The store that the project picks for this caller, from `folder` or from the current one."""
    store: Store = import_string(settings.STORE_OPENER)(caller, folder)
    return store


def store_name(caller: Caller, folder: Path | None = None) -> str:
    """The path or URL of the caller's store. It is not opened."""
    return str(import_string(settings.STORE_NAMER)(caller, folder))


def open_database(caller: Caller) -> None:
    """Open the store's own database, for work that cannot go through a team server."""
    import_string(settings.DATABASE_OPENER)(caller)
