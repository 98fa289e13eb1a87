"""Manifests, task runners, CI and Docker."""

import posixpath
import re
from collections import defaultdict

from knowledge.catalogs.configs import parsed, plain, table, tables, texts
from knowledge.catalogs.rows import Rows, line_of, matches, row
from knowledge.files.file_text import is_test
from knowledge.index.snapshot import Snapshot
from knowledge.parsing.languages import name_of

_ENTRY_FILES = ("manage.py", "__main__.py", "wsgi.py", "asgi.py", "config.ru", "main.rs")
_DEPENDENCY_LINES = {
    "requirements*.txt": r"^([A-Za-z][\w.-]*)(?:\[.*?\])? *([<>=~!][^\s;#]*)?(?=[\s;#]|$)",
    "go.mod": r"^(?:require |\t)([\w.-]+\.\w+/\S+) (v\S+)$",
    "Gemfile": r"""^ *gem ['"]([\w.-]+)['"](?:, *['"]([^'"\n]+))?""",
    "pom.xml": r"<dependency>\s*<groupId>[^<]*</groupId>\s*<artifactId>([^<]+)<()",
    "build.gradle*": r"""^ *(?:implementation|api)[ (]['"]([^:'"\n]+:[^:'"\n]+):?([^'"\n]*)""",
}
_PURPOSES = {
    "test": r"(?<!la)test|spec\b|coverage",
    "lint": r"lint|format|fmt|typecheck|mypy|ruff|rubocop|standardrb|\bvet\b|\bcheck\b",
    "build": r"build|\bcompile",
    "deploy": r"deploy|release|publish",
    "run": r"\b(?:dev|start|serve|run)$",
}
_RUNS_A_TOOL = re.compile(
    r"\s*(?:(?=\S*/\S)\S++|python3?|pytest|tox|nox|uv|poetry|coverage|mypy|ruff|npm|npx|pnpm|yarn|bun|make"
    r"|just|go|cargo|bundle|rake|mvn|gradle|docker|bash)(?: (?!.*\b(?:install|add)\b)[^$]*)?"
)


def stack(project: Snapshot) -> Rows:
    by_language = defaultdict(list)
    for path in project.lines:
        by_language[name_of(path)].append(path)
    for name, paths in sorted(by_language.items(), key=lambda each: -len(each[1])):
        if name:
            yield row(name, paths[0], kind="language", files=len(paths))
    yield from _entry_points(project)
    yield from _dependencies(project)


def _entry_points(project: Snapshot) -> Rows:
    for path in project.named(*_ENTRY_FILES):
        yield row(posixpath.basename(path), path, kind="entry point")
    for path, symbols in project.symbols.items():
        for each in symbols if name_of(path) in {"Go", "Java"} and not is_test(path) else ():
            if each.name.rpartition(".")[2] == "main":
                yield row(each.name, path, each.line, kind="entry point")
    for path in project.named("package.json", "pyproject.toml"):
        given = parsed(path, text := project.read(path))
        named = {key: given[key] for key in ("main", "bin") if isinstance(given.get(key), str)}
        for name, target in (
            named | table(given, "bin") | table(given, "project", "scripts")
        ).items():
            yield row(
                name, path, line_of(text, plain(target)), kind="entry point", runs=plain(target)
            )


def _dependencies(project: Snapshot) -> Rows:
    for path in project.named("package.json", "pyproject.toml", "Cargo.toml"):
        given = parsed(path, text := project.read(path))
        found = table(given, "dependencies") | table(given, "tool", "poetry", "dependencies")
        for each in texts(table(given, "project").get("dependencies")):
            name = re.split(r"[^\w.-]", each)[0]
            found[name] = each.removeprefix(name)
        for name, wanted in found.items():
            version = plain(table(wanted).get("version") if isinstance(wanted, dict) else wanted)
            yield row(
                name, path, line_of(text, "dependencies", name), kind="dependency", version=version
            )
    for name, pattern in _DEPENDENCY_LINES.items():
        for path in project.named(name):
            for match, line in matches(pattern, project.read(path)):
                yield row(match[1], path, line, kind="dependency", version=match[2])


def workflows(project: Snapshot) -> Rows:
    order = [*_PURPOSES, "other"]
    found = [*_tasks(project), *_ci(project)]
    return iter(sorted(found, key=lambda each: order.index(each["kind"])))


def _purpose(*descriptions: str) -> str:
    found = (k for each in descriptions for k, sign in _PURPOSES.items() if re.search(sign, each))
    return next(found, "other")


def _tasks(project: Snapshot) -> Rows:
    for path in project.named("package.json"):
        text, folder = project.read(path), posixpath.dirname(path)
        locks = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun"}
        tool = next(
            (t for e, t in locks.items() if {e, f"{folder}/{e}"} & project.digests.keys()), "npm"
        )
        for name, command in table(parsed(path, text), "scripts").items():
            at = line_of(text, "scripts", name)
            yield row(f"{tool} run {name}", path, at, kind=_purpose(name), runs=plain(command))
    runners = {"Makefile": "make", "justfile": "just", "Justfile": "just"}
    for path in project.named(*runners):
        pattern = r"^([A-Za-z][\w-]*) *:(?!=).*(?:\n[\t ]+(\S.*))?"
        for each, line in matches(pattern, project.read(path)):
            name = f"{runners[posixpath.basename(path)]} {each[1]}"
            yield row(name, path, line, kind=_purpose(each[1]), runs=each[2])
    for path in project.named("Rakefile", "*.rake"):
        for each, line in matches(r"""^task[ (]+[:'"]?(\w+)""", project.read(path)):
            yield row(f"rake {each[1]}", path, line, kind=_purpose(each[1]))


def _ci(project: Snapshot) -> Rows:
    for path in project.lines:
        if not re.fullmatch(
            r"\.github/workflows/.*\.ya?ml|\.gitlab-ci\.yml|\.circleci/config\.yml", path
        ):
            continue
        given = parsed(path, text := project.read(path))
        for name, job in list((table(given, "jobs") or given).items())[:100]:
            steps = (each.get("run") for each in tables(table(job).get("steps"))[:100])
            commands = [table(each).get("command", each) for each in steps]
            for command in [*texts(table(job).get("script")), *commands]:
                for line in command.strip().splitlines()[:20] if isinstance(command, str) else ():
                    kind = _purpose(line)
                    if kind != "other" and _RUNS_A_TOOL.fullmatch(line):
                        yield row(
                            line, path, line_of(text, name, line.strip()), kind=kind, ci_job=name
                        )


def docker(project: Snapshot) -> Rows:
    for path in project.named("*compose*.yml", "*compose*.yaml"):
        given = parsed(path, text := project.read(path))
        for name, value in table(given, "services").items():
            get = table(value).get
            yield row(
                name,
                path,
                line_of(text, "services:", f"{name}:"),
                kind="service",
                image=plain(get("image")),
                build=plain(table(get("build")).get("context", get("build"))),
                **{key: texts(get(key)) for key in ("ports", "depends_on", "volumes")},
            )
    for path in project.named("Dockerfile", "Dockerfile.*", "*.Dockerfile", "Containerfile"):
        pattern = r"(?i)^(FROM|EXPOSE|USER|VOLUME|ENTRYPOINT|CMD)[ \t]+(.*)"
        for each, line in matches(pattern, project.read(path)):
            yield row(each[2], path, line, kind=each[1].lower())
