"""The optional texts that describe a memory, in one table that every door is derived from.

A row here gives a field its command-line option, its argument in the MCP tools and the API, its
input in the forms, its checks and its place in replies. The field itself is declared on `Body` and
`Draft`, and as a column of `Memory`.
"""

from dataclasses import dataclass

from memories import limits


@dataclass(frozen=True)
class TextField:
    name: str
    help: str
    """What a person is told about it."""
    limit: int
    """The most that it may take, in bytes of UTF-8."""
    one_line: bool = False
    """Whether each run of spaces and line breaks in it becomes one space."""
    agent_help: str = ""
    """What an agent is told about it, if its name is not enough. Every conversation pays for it."""

    def cleaned(self, text: str) -> str:
        """Check a typed value, and return it as it is stored."""
        text = limits.checked(self.name, text, self.limit)
        return " ".join(text.split()) if self.one_line else text.strip()


TEXT_FIELDS = (
    TextField("title", "a heading, which is searched too", limits.TITLE_BYTES, one_line=True),
    TextField(
        "source",
        "where the claim comes from, such as a person or a URL",
        limits.REFERENCE_BYTES,
        agent_help="Where it comes from: the user's words, a commit, a URL, inference",
    ),
)
