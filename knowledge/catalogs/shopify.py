"""A Shopify app or theme."""

import posixpath
import re

from knowledge.catalogs.configs import parsed, plain, table, tables, texts
from knowledge.catalogs.rows import Rows, line_of, matches, row
from knowledge.index.snapshot import Snapshot


def shopify(project: Snapshot) -> Rows:
    for path in project.named("shopify.app*.toml"):
        yield from _app(path, project.read(path))
    for path in project.named("shopify.extension.toml", "shopify.*.extension.toml"):
        given = parsed(path, text := project.read(path))
        for each in tables(given.get("extensions")) or [given]:
            name = plain(each.get("handle") or each.get("name")) or posixpath.dirname(path)
            targets = [plain(target.get("target")) for target in tables(each.get("targeting"))]
            kind = plain(each.get("type"))
            yield row(name, path, line_of(text, name), kind="extension", type=kind, targets=targets)
    for path in project.lines:
        if place := re.search(r"(?:^|/)(section|block)s/([^/]+)\.liquid$", path):
            pattern = r"\{%-?\s*schema\s*-?%\}((?s:.*?))(?:\{%-?\s*endschema|\Z)"
            schema, line = next(matches(pattern, project.read(path)), (None, 1))
            given = parsed("schema.json", schema[1]) if schema else {}
            settings = [plain(each["id"]) for each in tables(given.get("settings")) if "id" in each]
            title = plain(given.get("name"))
            yield row(
                place[2], path, line, kind=f"theme {place[1]}", title=title, settings=settings[:8]
            )


def _app(path: str, text: str) -> Rows:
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
    for each in tables(webhooks.get("subscriptions")):
        for topic in [*texts(each.get("topics")), *texts(each.get("compliance_topics"))]:
            yield row(
                topic, path, line_of(text, f'"{topic}"'), kind="webhook", uri=plain(each.get("uri"))
            )
