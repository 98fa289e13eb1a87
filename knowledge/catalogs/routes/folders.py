"""Frameworks in which a file's path is its route."""

import posixpath
import re
from collections.abc import Iterator
from itertools import islice

from knowledge.catalogs.configs import parsed, table
from knowledge.catalogs.routes.shared import joined, route
from knowledge.catalogs.rows import Rows, matches
from knowledge.files.file_text import is_test
from knowledge.index.snapshot import Snapshot

_VERBS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
# Next.js serves nothing from a folder or a page whose name starts with an underscore.
_NEXT_APP = re.compile(r"(?:src/)?app/((?:[^_/][^/]*/)*)(page|route)\.(?:[jt]sx?|mdx)")
_NEXT_PAGES = re.compile(r"(?:src/)?pages/(?!_)(.*?)(?:(?<![^/])index)?\.[jt]sx?")
_REMIX = re.compile(r"app/routes/([^/]+?)(?:/route)?\.(?:[jt]sx?|mdx)")
# Dots part the segments of a Remix file's name, except inside brackets.
_REMIX_SEGMENT = re.compile(r"(?:\[[^\]]*\]|[^.])+")


def next_js(project: Snapshot) -> Rows:
    """Yield the routes of Next.js's `app` and `pages` folders."""
    for path, inner in _files(project, "next$"):
        if found := _NEXT_APP.fullmatch(inner):
            folders, kind = found[1].split("/"), found[2]
            # A `(group)` and an `@slot` are no part of the URL.
            url = joined(*(folder for folder in folders if not folder.startswith(("(", "@"))))
            if kind == "page":
                yield route("Next.js", "get", url, path, 1)
                continue
            text = project.read(path)
            for verb in _VERBS:
                for _, line in matches(_export_of(verb), text):
                    yield route("Next.js", verb, url, path, line)
        elif found := _NEXT_PAGES.fullmatch(inner):
            url = joined(found[1].rstrip("/"))
            yield route("Next.js", "" if url.startswith("/api") else "get", url, path, 1)


def remix(project: Snapshot) -> Rows:
    """Yield the routes of Remix's and React Router's `app/routes` folder."""
    exports = {"get": f"{_export_of('loader')}|^export default", "post": _export_of("action")}
    for path, inner in _files(project, "@remix-run/|@react-router/fs-routes"):
        found = _REMIX.fullmatch(inner)
        segments = _REMIX_SEGMENT.findall(found[1]) if found else []
        # A file whose last segment starts with an underscore is a layout, unless it is the index.
        if not segments or (segments[-1].startswith("_") and segments[-1] != "_index"):
            continue
        url, text = joined(*map(_remix_segment, segments)), project.read(path)
        for method, pattern in exports.items():
            for _, line in islice(matches(pattern, text), 1):
                yield route("Remix", method, url, path, line)


def _export_of(name: str) -> str:
    """Return a pattern for the line that exports a name."""
    return rf"^export (?:(?:async )?function |const |\{{[^{{}}]*?\b){name}\b"


def _remix_segment(segment: str) -> str:
    """Write a segment as in a URL: `$id` as `:id`, `(lang)` as `lang?` and `$` as `*`."""
    if segment == "$":
        return "*"
    if segment.startswith("_"):
        return ""
    segment = re.sub(r"^\((.*)\)$", r"\1?", segment.removesuffix("_"))
    return re.sub(r"[\[\]]", "", re.sub(r"^\$", ":", segment))


def _files(project: Snapshot, dependency: str) -> Iterator[tuple[str, str]]:
    """Yield the files of each package with such a dependency, each with its path in the package."""
    for manifest in project.named("package.json"):
        given, folder = parsed(manifest, project.read(manifest)), posixpath.dirname(manifest)
        names = table(given, "dependencies") | table(given, "devDependencies")
        if any(re.match(dependency, each) for each in names):
            prefix = f"{folder}/".lstrip("/")
            for path in project.lines:
                if path.startswith(prefix) and not is_test(posixpath.basename(path)):
                    yield path, path.removeprefix(prefix)
