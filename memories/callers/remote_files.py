"""The far end of a call to a team server, which has the files that the server must not touch."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from memories.callers.workspaces import Place, team_name
from memories.database import execute
from memories.records import Question


@dataclass
class Client:
    answers: Mapping[Question, Sequence[str] | None] | None = None
    """None if it cannot be asked, as over plain HTTP."""
    open: dict[Question, None] = field(default_factory=dict)
    """While there are any, the call is undone, and the client is to repeat it with the answers."""

    def ask(self, question: Question) -> Sequence[str] | None:
        if self.answers is None:
            return None
        if question not in self.answers:
            self.open[question] = None
        return self.answers.get(question)

    def place(self, reference: str) -> Place:
        """For a reference that may be a folder of the client's."""
        named = self.ask(Question(Question.WORKSPACE, reference))
        return team_place(named[0] if named else reference)


def team_place(reference: str) -> Place:
    name = team_name(reference)
    clones = execute("SELECT reference, remotes FROM memories_workspace WHERE remotes != '[]'")
    aliases = (each for each, remotes in clones if json.loads(remotes)[0].lower() == name)
    return Place(name, aliases=tuple(aliases))
