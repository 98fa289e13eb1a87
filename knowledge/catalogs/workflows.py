"""The catalog of commands: the tasks of task runners, and what CI runs."""

import posixpath
import re
from collections.abc import Iterator

from knowledge.catalogs.configs import parsed, plain, table, tables, texts
from knowledge.catalogs.rows import Rows, line_of, matches, row
from knowledge.index.snapshot import Snapshot

# The first that matches wins, and the catalog is in this order.
_PURPOSES = {
    "test": r"(?<!la)test|spec\b|coverage",
    "lint": r"lint|format|fmt|typecheck|mypy|ruff|rubocop|standardrb|\bvet\b|\bcheck\b",
    "build": r"build|\bcompile",
    "deploy": r"deploy|release|publish",
    "run": r"\b(?:dev|start|serve|run)$",
}
# A line of CI that can be typed as it stands: it installs nothing, and uses no variable.
_RUNS_A_TOOL = re.compile(
    r"\s*(?:(?=\S*/\S)\S++|python3?|pytest|tox|nox|uv|poetry|coverage|mypy|ruff|npm|npx|pnpm|yarn|bun|make"
    r"|just|go|cargo|bundle|rake|mvn|gradle|docker|bash)(?: (?!.*\b(?:install|add)\b)[^$]*)?"
)
_CI_FILE = re.compile(r"\.github/workflows/.*\.ya?ml|\.gitlab-ci\.yml|\.circleci/config\.yml")
_LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun"}
_RUNNERS = {"Makefile": "make", "justfile": "just", "Justfile": "just"}
# A target, and the first line of its recipe.
_TARGET = r"^([A-Za-z][\w-]*) *:(?!=).*(?:\n[\t ]+(\S.*))?"
_RAKE_TASK = r"""^task[ (]+[:'"]?(\w+)"""

# YAML's aliases let a small file repeat a job or a step any number of times.
MOST_JOBS = 100
MOST_STEPS = 100
MOST_LINES = 20


def workflows(project: Snapshot) -> Rows:
    """Yield the commands by their purpose, and within that the tasks before those of CI."""
    order = [*_PURPOSES, "other"]
    found = [*_package_scripts(project), *_targets(project), *_ci_commands(project)]
    yield from sorted(found, key=lambda each: order.index(each["kind"]))


def _purpose(command: str) -> str:
    for purpose, sign in _PURPOSES.items():
        if re.search(sign, command):
            return purpose
    return "other"


def _package_scripts(project: Snapshot) -> Rows:
    for path in project.named("package.json"):
        text = project.read(path)
        manager = _package_manager(project, posixpath.dirname(path))
        for name, command in table(parsed(path, text), "scripts").items():
            line = line_of(text, "scripts", name)
            yield row(f"{manager} run {name}", path, line, kind=_purpose(name), runs=plain(command))


def _package_manager(project: Snapshot, folder: str) -> str:
    """Tell it by the lock file, in the package's folder or at the root."""
    for lock_file, manager in _LOCK_FILES.items():
        if lock_file in project.digests or f"{folder}/{lock_file}" in project.digests:
            return manager
    return "npm"


def _targets(project: Snapshot) -> Rows:
    """Yield the tasks of make, just and rake."""
    for path in project.named(*_RUNNERS):
        runner = _RUNNERS[posixpath.basename(path)]
        for match, line in matches(_TARGET, project.read(path)):
            name, recipe = match.groups()
            yield row(f"{runner} {name}", path, line, kind=_purpose(name), runs=recipe)
    for path in project.named("Rakefile", "*.rake"):
        for match, line in matches(_RAKE_TASK, project.read(path)):
            yield row(f"rake {match[1]}", path, line, kind=_purpose(match[1]))


def _ci_commands(project: Snapshot) -> Rows:
    for path in filter(_CI_FILE.fullmatch, project.lines):
        text = project.read(path)
        given = parsed(path, text)
        jobs = table(given, "jobs") or given  # GitLab's jobs stand at the top.
        for name in list(jobs)[:MOST_JOBS]:
            for command in _command_lines(jobs[name]):
                purpose = _purpose(command)
                if purpose != "other" and _RUNS_A_TOOL.fullmatch(command):
                    line = line_of(text, name, command.strip())
                    yield row(command, path, line, kind=purpose, ci_job=name)


def _command_lines(job: object) -> Iterator[str]:
    """Yield the lines of GitLab's `script`, GitHub's `run` and CircleCI's `run.command`."""
    scripts: list[object] = [*texts(table(job).get("script"))]
    for step in tables(table(job).get("steps"))[:MOST_STEPS]:
        run = step.get("run")
        scripts.append(table(run).get("command", run))
    for script in scripts:
        if isinstance(script, str):
            yield from script.strip().splitlines()[:MOST_LINES]
