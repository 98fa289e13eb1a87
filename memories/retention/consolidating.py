"""Proposing a workspace memory for each thing that recurs in its conversations.

This runs on the user's machine also with a team server, since the LLM and the files are there.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from memories import limits, llm, rewording
from memories.callers.caller import Caller
from memories.callers.store import Store
from memories.errors import InvalidError
from memories.records import Draft, Mode, Record, Visibility, Writer
from memories.reports import Recurrence
from memories.text import citations


def consolidate(store: Store, caller: Caller, notices: list[str]) -> Iterator[Record]:
    """Store the proposals as candidates, and yield each. No other memory changes."""
    recurring = store.recurring(caller)
    notices += recurring.notices
    for recurrence in recurring.found:
        bodies = [each.body for each in recurrence.records]
        wording = rewording.reworded([body.content for body in bodies], notices)
        # What an agent or an LLM wrote is not stored in a person's name.
        is_personal = not wording and all(body.written_by == Writer.PERSON for body in bodies)
        writer = caller if is_personal else replace(caller, kind=Writer.AGENT)
        try:
            saved = store.save(writer, _draft(caller, recurrence, wording))
        except InvalidError as error:
            notices.append(
                f"Memory {recurrence.records[0].id} recurs, but is not proposed: {error}"
            )
        else:
            # The first notice only says that this one waits for review.
            notices += [each for each in saved.notices[1:] if each not in notices]
            yield saved.record


def _draft(caller: Caller, recurrence: Recurrence, wording: str | None) -> Draft:
    """The proposal. It is the team's only if every memory that it cites is."""
    bodies = [each.body for each in recurrence.records]
    text = bodies[0].content
    source = f"recurs in {recurrence.conversations} conversations"
    if wording:
        text, source = wording, f"{source}; worded by {llm.model_name()}"
    tags = Counter(tag for body in bodies for tag in body.tags)
    return Draft(
        content=citations.added(text, (each.id for each in recurrence.records)),
        tags=[tag for tag, _ in tags.most_common(limits.TAG_COUNT)],
        mode=Mode.WORKSPACE,
        kind=Counter(body.kind for body in bodies).most_common(1)[0][0],
        title=bodies[0].title,
        source=source,
        files=_files(caller, recurrence),
        visibility=Visibility.TEAM if all(body.shared for body in bodies) else Visibility.PRIVATE,
        propose=True,
    )


def _files(caller: Caller, recurrence: Recurrence) -> list[str]:
    """The files of the workspace that the memories name, so that the proposal goes stale too."""
    root = caller.workspace.root
    if not root:
        return []
    paths = []
    for record in recurrence.records:
        for file, path in zip(record.body.files, record.paths, strict=True):
            if file.workspace and not record.unchecked:
                paths.append(str(root / path))
    return list(dict.fromkeys(paths))[: limits.FILE_COUNT]
