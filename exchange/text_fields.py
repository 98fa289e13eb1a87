"""The plain text fields of a memory, which every format carries without naming them.

They are found from `Body`, so a new one needs no change in this package.
"""

from dataclasses import fields

from memories.records import Body

# These look like plain text, but say where a memory is and who owns it.
_PLACING = {"mode_ref", "owner"}

TEXT_FIELDS: dict[str, str | None] = {
    each.name: each.default
    for each in fields(Body)
    if each.type in (str, str | None) and each.default in ("", None) and each.name not in _PLACING
}
"""Each field's name, and its value in a memory that lacks it."""
