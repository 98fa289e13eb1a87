"""Every rule on who may change what.

The write path checks each change here, so no operation, import or admin page can miss a rule. The
rules look only at the caller and at the memory before and after, never at the action's name.
"""

from dataclasses import replace

from memories.callers.caller import Caller
from memories.errors import ForbiddenError, InvalidError
from memories.models import Event, Memory
from memories.records import UNPUBLISHED, Body, Mode, State, Writer
from memories.rules.drafts import claim_differs
from memories.write.change import Change


def check(caller: Caller, change: Change) -> None:
    """Raise an error that says why, unless the caller may make this change."""
    caller.require_write()
    before = None if change.is_new else change.memory.body
    if before or change.body.state != State.CANDIDATE or change.body.proposal:
        caller.require_more_than_proposing()
    if caller.kind != Writer.PERSON:
        _check_anchor(caller, change, before)
        _check_review(caller, change, before)
        _check_verdict(caller, change, before)
        _check_attribution(caller, change, before)
    if caller.reviewed:
        _check_is_only_proposed(change, before)
    if caller.confined:
        _check_reach(caller, change.body)
    if before and not caller.everyone:
        _check_ownership(caller, change, before)
        _check_successor(change, before)


def may_link(caller: Caller, clone_name: str) -> bool:
    """Whether the team may take the caller's word that this is another name of their workspace.

    As for moving a workspace, that takes an admin if other members' memories are there.
    """
    if caller.reviewed:
        return False
    if caller.admin and caller.unrestricted:
        return True
    there = Memory.objects.filter(workspace__reference=clone_name)
    return not there.exclude(owner=caller.member).exists()


def check_proposal(caller: Caller, change: Change) -> None:
    """Refuse to hold a change for review that the caller could not make even without a review."""
    if change.body.visibility != change.memory.visibility:
        raise InvalidError("A change of visibility cannot wait for review; ask its author.")
    check(replace(caller, reviewed=False), change)


def allows(caller: Caller, change: Change) -> bool:
    """Whether the caller has the rights for a change that can also be left out."""
    try:
        check(caller, change)
    except ForbiddenError:
        return False
    return True


def check_purge(caller: Caller, owner: str) -> None:
    """Raise an error unless the caller may erase a memory of this owner for good."""
    caller.require_write()
    if caller.kind != Writer.PERSON:
        raise ForbiddenError("Only a person can purge a memory; forget it instead.")
    if owner != caller.member:
        caller.require_admin("purge another member's memory")


def check_keeping(caller: Caller, first: Memory, second: Memory) -> None:
    """Raise an error unless the caller may say that two memories both hold."""
    caller.require_write()
    if caller.reviewed:
        raise ForbiddenError(
            "This caller's writes wait for a person's review, so it cannot settle a conflict;"
            " ask the user."
        )
    if first.anchored or second.anchored:
        caller.require_person("say that an anchor and another memory both hold")


def _check_anchor(caller: Caller, change: Change, before: Body | None) -> None:
    """Only a person makes or changes an anchor."""
    if change.body.anchored or (before and before.anchored):
        caller.require_person(f"set, change or replace an anchor (memory {change.memory.id})")


def _check_review(caller: Caller, change: Change, before: Body | None) -> None:
    """Only a person moves a memory into or out of review, or changes what a reviewer has read.

    An agent may withdraw a candidate that an agent proposed.
    """
    if before is None or change.body == before:
        return
    if before.state not in UNPUBLISHED and change.body.state not in UNPUBLISHED:
        return
    rejected = replace(before, state=State.REJECTED)
    withdrawn = before.state == State.CANDIDATE and change.body == rejected
    if not (withdrawn and _proposed_by_agent(change.memory)):
        caller.require_person(f"change memory {change.memory.id}, which is in or through review")


def _proposed_by_agent(memory: Memory) -> bool:
    return Event.objects.filter(memory=memory.uuid, version=1, actor_kind=Writer.AGENT).exists()


def _check_verdict(caller: Caller, change: Change, before: Body | None) -> None:
    """Only a person lifts a person's dispute, or confirms or disputes in a person's name."""
    verdict, successor = change.body.verdict, change.body.superseded_by
    if before and before.disputed_by_person and successor not in (None, before.superseded_by):
        same_words = Memory.objects.filter(uuid=successor, content=before.content)
        if same_words.exists():
            caller.require_person(f"restate memory {change.memory.id}, which a person has disputed")
    if verdict == (before.verdict if before else None) or _is_proposed_change(change):
        return
    if before and before.disputed_by_person:
        caller.require_person(f"confirm memory {change.memory.id}, which a person has disputed")
    if verdict and verdict.by == Writer.PERSON:
        caller.require_person("confirm or dispute a memory in a person's name")


def _check_attribution(caller: Caller, change: Change, before: Body | None) -> None:
    """What an agent claims is never marked as written by a person."""
    if change.body.written_by != Writer.PERSON or _is_proposed_change(change):
        return
    if not before or before.written_by != Writer.PERSON or claim_differs(change.body, before):
        caller.require_person("write a memory in a person's name")


def _is_proposed_change(change: Change) -> bool:
    """Whether it is a new candidate for another memory, whose writer and verdict it copies."""
    proposal = change.body.proposal
    waits = change.is_new and change.body.state == State.CANDIDATE
    return waits and proposal is not None and proposal.target is not None


def _check_is_only_proposed(change: Change, before: Body | None) -> None:
    """A caller whose writes are reviewed touches nothing that a search could return."""
    if change.body.state not in UNPUBLISHED or (before and before.state not in UNPUBLISHED):
        subject = f"change memory {change.memory.id}" if before else "add a memory"
        raise ForbiddenError(
            f"This caller's writes wait for a person's review, so it cannot {subject} in this"
            " way; propose the change to each memory, or ask the user."
        )


def _check_reach(caller: Caller, body: Body) -> None:
    """A token that is limited to a workspace writes only there, and in its own sessions."""
    if body.mode == Mode.WORKSPACE and body.mode_ref in caller.workspace.references:
        return
    if body.mode == Mode.SESSION and f"{body.mode_ref}/".startswith(f"{caller.session_parent}/"):
        return
    raise ForbiddenError(
        f"This token is limited to the workspace {caller.workspace.reference};"
        " use the mode workspace or session."
    )


def _check_ownership(caller: Caller, change: Change, before: Body) -> None:
    """A memory keeps its author, who alone decides who sees it."""
    memory_id = change.memory.id
    if change.body.owner != before.owner:
        raise ForbiddenError(f"Memory {memory_id} cannot be given to another member.")
    if change.body.visibility != before.visibility and before.owner != caller.member:
        raise ForbiddenError(f"Only its author can change who sees memory {memory_id}; ask them.")


def _check_successor(change: Change, before: Body) -> None:
    """The team does not lose a memory to a successor that only one member can see."""
    successor = change.body.superseded_by
    if not (successor and successor != before.superseded_by and change.body.shared):
        return
    if any(not each.body.shared for each in Memory.objects.whole().filter(uuid=successor)):
        raise InvalidError(
            f"Memory {change.memory.id} is the team's, so what supersedes it needs the"
            " visibility team."
        )
