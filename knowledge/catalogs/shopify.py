"""The catalog of a Shopify app or theme."""

import posixpath
import re

from knowledge.catalogs.configs import parsed, plain, table, tables, texts
from knowledge.catalogs.rows import Row, Rows, line_of, matches, row
from knowledge.index.snapshot import Snapshot

MOST_SETTINGS = 8

_THEME_FILE = re.compile(r"(?:^|/)(section|block)s/([^/]+)\.liquid$")
_SCHEMA = r"\{%-?\s*schema\s*-?%\}((?s:.*?))(?:\{%-?\s*endschema|\Z)"


def shopify(project: Snapshot) -> Rows:
    """Yield the apps, then the extensions, then a theme's sections and blocks."""
    for path in project.named("shopify.app*.toml"):
        yield from _app(path, project.read(path))
    for path in project.named("shopify.extension.toml", "shopify.*.extension.toml"):
        yield from _extensions(path, project.read(path))
    for path in project.lines:
        if place := _THEME_FILE.search(path):
            yield _theme_part(place[1], place[2], path, project.read(path))


def _extensions(path: str, text: str) -> Rows:
    """Yield the extensions of a config, which lists them or is itself a single one."""
    given = parsed(path, text)
    for extension in tables(given.get("extensions")) or [given]:
        name = plain(extension.get("handle") or extension.get("name")) or posixpath.dirname(path)
        targets = [plain(target.get("target")) for target in tables(extension.get("targeting"))]
        kind = plain(extension.get("type"))
        yield row(name, path, line_of(text, name), kind="extension", type=kind, targets=targets)


def _theme_part(kind: str, name: str, path: str, text: str) -> Row:
    """Describe a section or a block by the JSON in its `schema` tag."""
    schema, line = next(matches(_SCHEMA, text), (None, 1))
    given = parsed("schema.json", schema[1]) if schema else {}
    settings = [plain(each["id"]) for each in tables(given.get("settings")) if "id" in each]
    title = plain(given.get("name"))
    return row(
        name, path, line, kind=f"theme {kind}", title=title, settings=settings[:MOST_SETTINGS]
    )


def _app(path: str, text: str) -> Rows:
    """Yield an app, its access scopes and its webhooks."""
    given = parsed(path, text)
    webhooks = table(given, "webhooks")
    yield row(
        plain(given.get("name")) or posixpath.basename(path),
        path,
        kind="app",
        url=plain(given.get("application_url")),
        embedded=given.get("embedded") is True or None,
        api_version=plain(webhooks.get("api_version")),
    )
    scopes = table(given, "access_scopes").get("scopes") or given.get("scopes")
    for scope in re.findall(r"\w+", scopes if isinstance(scopes, str) else plain(scopes)):
        yield row(scope, path, line_of(text, "scopes", scope), kind="scope")
    for subscription in tables(webhooks.get("subscriptions")):
        topics = texts(subscription.get("topics")) + texts(subscription.get("compliance_topics"))
        uri = plain(subscription.get("uri"))
        for topic in topics:
            yield row(topic, path, line_of(text, f'"{topic}"'), kind="webhook", uri=uri)
