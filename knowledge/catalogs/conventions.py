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

SAMPLE = 40
"""So many files of each language are counted, evenly spread."""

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
_HABITS = {
    "decorator": r"^[^\S\n]*@([A-Za-z_][\w.]+)(?=\(|$)",
    "base class": r"\bclass \w+(?:\(| < | extends )([A-Z][\w:.]*|\w+\.[A-Z]\w*)",
    "derive": r"#\[derive\((\w+)",
    "hook": r"= (use[A-Z]\w+)\(",
}


def style(project: Snapshot) -> Rows:
    for pattern, tool in _CONFIGS.items():
        for path in list(project.named(pattern))[:1]:
            settings = {each[1]: each[2] for each, _ in matches(_SETTING, project.read(path))}
            yield row(tool, path, kind="config", says=_listed(settings))
    for path in list(project.named("pyproject.toml"))[:1]:
        tools = table(parsed(path, text := project.read(path)), "tool")
        for tool in (
            each for each in ("ruff", "black", "isort", "mypy", "pyright") if each in tools
        ):
            given = {key: plain(table(tools[tool]).get(key)) for key in ("line-length", "strict")}
            yield row(tool, path, line_of(text, f"tool.{tool}"), kind="config", says=_listed(given))
    for language, texts in _samples(project):
        for trait, values in _TRAITS.items():
            places = {
                value: [
                    (path, each) for path, text in texts for each in re.finditer(sign, text, re.M)
                ]
                for value, sign in values.items()
            }
            usual, total = max(places, key=lambda e: len(places[e])), sum(map(len, places.values()))
            if len(places[usual]) >= max(3, 0.7 * total):
                path, first = places[usual][0]
                line = first.string.count("\n", 0, first.end()) + 1
                counted = f"{len(places[usual])} of {total}"
                yield row(
                    f"{language} {trait}", path, line, kind="counted", says=usual, count=counted
                )


def patterns(project: Snapshot) -> Rows:
    places = defaultdict(list)
    for path in (each for each in project.lines if name_of(each)):
        name = posixpath.basename(path)
        if is_test(path):
            form = re.sub(r"^(test_)?.*?([._]test|[._]spec|Test)?(\.\w+)$", r"\1*\2\3", name)
            places["test files", form].append((path, 1))
            continue
        text = project.read(path)
        for kind, pattern in _HABITS.items():
            for each, line in matches(pattern, text):
                places[kind, each[1]].append((path, line))
        for each_symbol in project.symbols[path]:
            ending = re.search(r"[a-z]([A-Z][a-z]{2,})$", each_symbol.name)
            if ending and each_symbol.kind in {"class", "type", "interface"}:
                places["name ending", ending[1]].append((path, each_symbol.line))
    for (kind, name), found in sorted(places.items(), key=lambda each: -len(each[1])):
        if len(found) >= 3:
            yield row(name, *found[0], kind=kind, count=len(found))


def _samples(project: Snapshot) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    for language, count in Counter(filter(None, map(name_of, project.lines))).most_common(3):
        paths = [each for each in project.lines if name_of(each) == language]
        yield language, [(e, project.read(e)[:8000]) for e in paths[:: count // SAMPLE + 1]]


def _listed(settings: dict[str, str]) -> str:
    return ", ".join(f"{key} {value}" for key, value in settings.items() if value)
