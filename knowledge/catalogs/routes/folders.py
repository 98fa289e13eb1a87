"""Frameworks in which a file's path is its route."""

import posixpath
import re
from collections.abc import Iterator

from knowledge.catalogs.configs import parsed, table
from knowledge.catalogs.routes.shared import joined, route
from knowledge.catalogs.rows import Rows, matches
from knowledge.files.file_text import is_test
from knowledge.index.snapshot import Snapshot

_EXPORTS = r"^export (?:(?:async )?function |const |\{[^{}]*?\b)(%s)\b"


def next_js(project: Snapshot) -> Rows:
    for path, inner in _files(project, "next$"):
        if found := re.fullmatch(
            r"(?:src/)?app/((?:[^_/][^/]*/)*)(page|route)\.(?:[jt]sx?|mdx)", inner
        ):
            name = joined(*(each for each in found[1].split("/") if each[:1] not in "(@"))
            if found[2] == "page":
                yield route("Next.js", "get", name, path, 1)
            for verb in (
                "GET POST PUT PATCH DELETE HEAD OPTIONS".split() if found[2] == "route" else ()
            ):
                for _, line in matches(_EXPORTS % verb, project.read(path)):
                    yield route("Next.js", verb, name, path, line)
        elif found := re.fullmatch(r"(?:src/)?pages/(?!_)(.*?)(?:(?<![^/])index)?\.[jt]sx?", inner):
            name = joined(found[1].rstrip("/"))
            yield route("Next.js", "" if name.startswith("/api") else "get", name, path, 1)


def remix(project: Snapshot) -> Rows:
    for path, inner in _files(project, "@remix-run/|@react-router/fs-routes"):
        if not (found := re.fullmatch(r"app/routes/([^/]+?)(?:/route)?\.(?:[jt]sx?|mdx)", inner)):
            continue
        parts = re.findall(r"(?:\[[^\]]*\]|[^.])+", found[1])
        if not parts or (parts[-1].startswith("_") and parts[-1] != "_index"):
            continue
        name, text = joined(*map(_segment, parts)), project.read(path)
        reads = next(matches(rf"{_EXPORTS % 'loader'}|^export default", text), None)
        for method, export in (
            ("get", reads),
            ("post", next(matches(_EXPORTS % "action", text), None)),
        ):
            if export:
                yield route("Remix", method, name, path, export[1])


def _segment(part: str) -> str:
    if part.startswith("_") or part == "$":
        return "*" if part == "$" else ""
    part = re.sub(r"^\((.*)\)$", r"\1?", part.removesuffix("_"))
    return re.sub(r"[\[\]]", "", re.sub(r"^\$", ":", part))


def _files(project: Snapshot, dependency: str) -> Iterator[tuple[str, str]]:
    """The files of each package that has such a dependency, each also by its path within that."""
    for manifest in project.named("package.json"):
        given, folder = parsed(manifest, project.read(manifest)), posixpath.dirname(manifest)
        names = table(given, "dependencies") | table(given, "devDependencies")
        if any(re.match(dependency, each) for each in names):
            prefix = f"{folder}/".lstrip("/")
            for path in project.lines:
                if path.startswith(prefix) and not is_test(posixpath.basename(path)):
                    yield path, path.removeprefix(prefix)
