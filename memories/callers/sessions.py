"""Session references form a tree, with `/` between a parent and its child."""

from django.db.models import Q

from memories import limits


def under_parent(reference: str, parent: str) -> str:
    """The reference with `parent/` in front, unless it is that parent or under it already."""
    reference = limits.required("session reference", reference, limits.REFERENCE_BYTES)
    if not parent or reference == parent or reference.startswith(f"{parent}/"):
        return reference
    return f"{parent}/{reference}"


def lineage(reference: str) -> Q:
    """Rows whose `session` is `reference`, one of its ancestors or one of its descendants."""
    ancestors = [reference[:at] for at, character in enumerate(reference) if character == "/"]
    # LIKE would ignore letter case in SQLite. In byte order, "0" is the character after "/".
    descendants = Q(session__gte=f"{reference}/", session__lt=f"{reference}0")
    return Q(session__in=[*ancestors, reference]) | descendants
