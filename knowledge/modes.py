"""The kinds of task, which decide what a context pack adds and whether the gate applies."""

from memories.errors import InvalidError

EDITING = ("implementation", "bugfix", "refactor")
MODES = (*EDITING, "review", "investigation", "architecture")
_OTHER_NAMES = {"": MODES[0], "debug": "investigation", "plan": "architecture"}


def parse(text: str) -> str:
    """Return the mode that a user typed, under its own name."""
    name = text.strip().lower()
    mode = _OTHER_NAMES.get(name, name)
    if mode not in MODES:
        raise InvalidError(f"The mode must be one of {', '.join(MODES)}.")
    return mode
