"""How the code is written: what its configs ask for, and what can be counted."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from knowledge.catalogs.configs import parsed, plain, table
from knowledge.catalogs.rows import Rows, line_of, matches, row
from knowledge.files.file_text import is_test
from knowledge.index.snapshot import Snapshot
from knowledge.parsing.languages import name_of

SAMPLE_FILES = 40
SAMPLE_CHARACTERS = 8000
"""Formatting is counted in the start of so many files of a language, evenly spread."""
MOST_LANGUAGES = 3
FEWEST_USES = 3
USUAL_SHARE = 0.7
"""Something is a convention if it occurs this often, and in this share of the places it could."""

_CONFIGS = {
    ".editorconfig": "EditorConfig", ".prettierrc*": "Prettier", "prettier.config.*": "Prettier",
    ".eslintrc*": "ESLint", "eslint.config.*": "ESLint", "biome.json*": "Biome",
    "ruff.toml": "Ruff", ".ruff.toml": "Ruff", ".flake8": "Flake8", "mypy.ini": "mypy",
    ".rubocop.yml": "RuboCop", ".standard.yml": "Standard", ".golangci.*": "golangci-lint",
    "rustfmt.toml": "rustfmt", ".rustfmt.toml": "rustfmt", "tsconfig.json": "TypeScript",
    "checkstyle.xml": "Checkstyle", ".pre-commit-config.yaml": "pre-commit",
}  # fmt: skip
_SETTING = (
    r"""["']?\b(indent_style|indent_size|max[_-]line[_-]length|line-length|max_width|printWidth|tabWidth"""
    r"""|useTabs|semi|singleQuote|trailingComma|strict|quote-style)["']? *[:=] *["']?(\w+)"""
)
# Each trait, with the pattern that counts for each of its values.
_TRAITS = {
    "indent": {
        "tabs": r"^\S.*\n\t\S",
        "2 spaces": r"^\S.*\n  [^\s*]",
        "4 spaces": r"^\S.*\n {4}\S",
    },
    "quotes": {"double": r'[(=,] ?"[^"\n]*"', "single": r"[(=,] ?'[^'\n]{2,}'"},
    "functions": {
        "snake_case": r"\b(?:def|fn|func|function) [a-z]+_\w+",
        "camelCase": r"\b(?:def|fn|func|function) [a-z]+[A-Z]\w*",
    },
}
# Each pattern captures the name that is counted.
_HABITS = {
    "decorator": r"^[^\S\n]*@([A-Za-z_][\w.]+)(?=\(|$)",
    "base class": r"\bclass \w+(?:\(| < | extends )([A-Z][\w:.]*|\w+\.[A-Z]\w*)",
    "derive": r"#\[derive\((\w+)",
    "hook": r"= (use[A-Z]\w+)\(",
}


_PYTHON_TOOLS = ("ruff", "black", "isort", "mypy", "pyright")
_TEST_NAME = re.compile(r"^(test_)?.*?([._]test|[._]spec|Test)?(\.\w+)$")
_LAST_WORD = re.compile(r"[a-z]([A-Z][a-z]{2,})$")


def style(project: Snapshot) -> Rows:
    """Yield the formatters' configs, then the formatting that most of the code has."""
    yield from _config_files(project)
    yield from _pyproject_tools(project)
    for language, texts in _samples(project):
        for trait, signs in _TRAITS.items():
            yield from _usual_value(f"{language} {trait}", signs, texts)


def patterns(project: Snapshot) -> Rows:
    """Yield the habits that recur, such as a decorator or a base class, most frequent first."""
    places = defaultdict(list)
    for path in filter(name_of, project.lines):
        for kind, name, line in _habits(project, path):
            places[kind, name].append((path, line))
    for kind, name in sorted(places, key=lambda habit: -len(places[habit])):
        found = places[kind, name]
        if len(found) >= FEWEST_USES:
            yield row(name, *found[0], kind=kind, count=len(found))


def _habits(project: Snapshot, path: str) -> Iterator[tuple[str, str, int]]:
    """Yield the kind, name and line of each habit in a file. Of a test, only its name counts."""
    if is_test(path):
        yield "test files", _TEST_NAME.sub(r"\1*\2\3", posixpath.basename(path)), 1
        return
    text = project.read(path)
    for kind, pattern in _HABITS.items():
        for match, line in matches(pattern, text):
            yield kind, match[1], line
    for symbol in project.symbols[path]:
        if symbol.kind in {"class", "type", "interface"} and (
            word := _LAST_WORD.search(symbol.name)
        ):
            yield "name ending", word[1], symbol.line


def _config_files(project: Snapshot) -> Rows:
    for pattern, tool in _CONFIGS.items():
        for path in project.named(pattern)[:1]:
            settings = dict(re.findall(_SETTING, project.read(path)))
            yield row(tool, path, kind="config", says=_listed(settings))


def _pyproject_tools(project: Snapshot) -> Rows:
    for path in project.named("pyproject.toml")[:1]:
        text = project.read(path)
        tools = table(parsed(path, text), "tool")
        for tool in _PYTHON_TOOLS:
            if tool in tools:
                settings = {
                    key: plain(table(tools, tool).get(key)) for key in ("line-length", "strict")
                }
                line = line_of(text, f"tool.{tool}")
                yield row(tool, path, line, kind="config", says=_listed(settings))


def _samples(project: Snapshot) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield the main languages, each with the starts of some of its files by their paths."""
    counts = Counter(filter(None, map(name_of, project.lines)))
    for language, count in counts.most_common(MOST_LANGUAGES):
        paths = [path for path in project.lines if name_of(path) == language]
        chosen = paths[:: count // SAMPLE_FILES + 1]
        yield language, {path: project.read(path)[:SAMPLE_CHARACTERS] for path in chosen}


def _usual_value(name: str, signs: dict[str, str], texts: dict[str, str]) -> Rows:
    """Yield a row for the value that a trait mostly has, if there is one."""
    places: dict[str, list[tuple[str, int]]] = {value: [] for value in signs}
    for value, sign in signs.items():
        for path, text in texts.items():
            places[value] += [
                (path, match.end()) for match in re.finditer(sign, text, re.MULTILINE)
            ]
    usual = max(places, key=lambda value: len(places[value]))
    count, total = len(places[usual]), sum(map(len, places.values()))
    if count >= max(FEWEST_USES, USUAL_SHARE * total):
        path, offset = places[usual][0]
        line = texts[path].count("\n", 0, offset) + 1
        yield row(name, path, line, kind="counted", says=usual, count=f"{count} of {total}")


def _listed(settings: dict[str, str]) -> str:
    return ", ".join(f"{key} {value}" for key, value in settings.items() if value)
