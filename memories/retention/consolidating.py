"""Proposing a workspace memory for each thing that recurs in its conversations.

This runs on the user's machine also with a team server, since the LLM and the files are there.
"""

import re
from collections import Counter
from collections.abc import Iterator

from memories import limits, llm, rewording
from memories.callers.caller import Caller
from memories.callers.store import Store
from memories.errors import InvalidError
from memories.records import Draft, Mode, Record, Visibility
from memories.reports import Recurrence

_CITATION = re.compile(r"\n\nSeen in (?:\[\[[#\w?-]+\]\](?:, |\.\Z))+")


def consolidate(store: Store, caller: Caller, notices: list[str]) -> Iterator[Record]:
    """Store the proposals as candidates, and yield each. No other memory changes."""
    recurring = store.recurring(caller)
    notices += recurring.notices
    for recurrence in recurring.found:
        try:
            saved = store.save(caller, _draft(caller, recurrence, notices))
        except InvalidError as error:
            notices.append(
                f"Memory {recurrence.records[0].id} recurs, but is not proposed: {error}"
            )
        else:
            # The first notice only says that this one waits for review.
            notices += [each for each in saved.notices[1:] if each not in notices]
            yield saved.record


def split_citation(content: str) -> tuple[str, str]:
    """What a proposal says, and the line that cites its sources. Other texts have no such line."""
    found = _CITATION.search(content)
    return (content[: found.start()], found[0]) if found else (content, "")


def _draft(caller: Caller, recurrence: Recurrence, notices: list[str]) -> Draft:
    """The proposal. It is the team's only if every memory that it cites is."""
    bodies = [each.body for each in recurrence.records]
    text = bodies[0].content
    source = f"recurs in {recurrence.conversations} conversations"
    if wording := rewording.reworded([body.content for body in bodies], notices):
        text, source = wording, f"{source}; worded by {llm.model_name()}"
    links = ", ".join(f"[[{each}]]" for each in sorted(each.id for each in recurrence.records))
    tags = Counter(tag for body in bodies for tag in body.tags)
    return Draft(
        content=f"{text}\n\nSeen in {links}.",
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
