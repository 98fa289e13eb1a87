"""What the readers of routes have in common."""

import re
from collections.abc import Iterator

from knowledge.catalogs.rows import Row, row
from knowledge.files.file_text import is_test
from knowledge.index.snapshot import Snapshot
from knowledge.parsing.outline import Import
from knowledge.resolving import resolver_of

DEEPEST_MOUNT = 6
MOST_PREFIXES = 50
"""Routers that are mounted in each other multiply their prefixes, without end if in a circle."""


def route(framework: str, method: str, path: str, file: str, line: int, handler: str = "") -> Row:
    """Make a route's row. An empty method stands for any."""
    return row(path, file, line, method=method.upper(), handler=handler, framework=framework)


def joined(*parts: str) -> str:
    """Join the parts of a URL's path, with one slash in front and one between them."""
    return re.sub("/+", "/", "/".join(["", *filter(None, parts)])) or "/"


def importing(project: Snapshot, pattern: str) -> Iterator[str]:
    """Yield the files, apart from tests, that import a module whose name starts with a match."""
    for path, imports in project.imports.items():
        if any(re.match(pattern, each.module) for each in imports) and not is_test(path):
            yield path


def file_of(project: Snapshot, path: str, module: str, member: str = "") -> str:
    """Return the project's file that an import in `path` leads to, or "" if there is none."""
    targets = resolver_of(project).targets(path, Import(module, member, 0)) if module else []
    return targets[0] if targets else ""
