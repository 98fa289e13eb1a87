from memories.errors import InvalidError

EDITING = ("implementation", "bugfix", "refactor")
MODES = (*EDITING, "review", "investigation", "architecture")
_OTHER_NAMES = {"": MODES[0], "debug": "investigation", "plan": "architecture"}


def parse(text: str) -> str:
    name = text.strip().lower()
    if (mode := _OTHER_NAMES.get(name, name)) not in MODES:
        raise InvalidError(f"The mode must be one of {', '.join(MODES)}.")
    return mode
