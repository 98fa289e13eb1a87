"""Which file of a project depends on which. An import that leads outside it makes no edge."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from knowledge.files.file_text import is_markdown
from knowledge.index.snapshot import Snapshot, kept
from knowledge.parsing.languages import name_of
from knowledge.parsing.outline import Import

Edges = dict[str, dict[str, int]]
"""For each file, the other files, each with the line of the import."""

_SCRIPT_ENDINGS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".d.ts")


@kept
def edges(project: Snapshot) -> Edges:
    resolver, found = resolver_of(project), Edges()
    for path, imports in project.imports.items():
        for each in reversed(imports):
            for target in resolver.targets(path, each):
                if target != path:
                    found.setdefault(path, {})[target] = each.line
    return found


@kept
def importers(project: Snapshot) -> Edges:
    """Of code, and so without the notes that link to a file."""
    found = Edges()
    for path, targets in edges(project).items():
        for target, line in targets.items() if name_of(path) else ():
            found.setdefault(target, {})[path] = line
    return found


def dependants(project: Snapshot, paths: Iterable[str]) -> dict[str, tuple[int, int]]:
    """Nearest first, each with how many imports away it is, and the line of its own."""
    found, layer = dict.fromkeys(paths, (0, 0)), list(paths)
    while layer:
        depth = found[layer[0]][0] + 1
        met = {p: (depth, n) for e in layer for p, n in importers(project).get(e, {}).items()}
        layer = sorted(path for path in met if path not in found)
        found |= {each: met[each] for each in layer}
    return {path: place for path, place in found.items() if place[0]}


class Resolver:
    def __init__(self, project: Snapshot) -> None:
        self._project, self._paths = project, project.lines
        self._by_name = defaultdict(list)
        for path in project.lines:
            self._by_name[posixpath.basename(path).lower()].append(path)

    def targets(self, path: str, imported: Import) -> list[str]:
        if not imported.module:
            return self._defining(path, imported.member)
        language = "note" if is_markdown(path) else name_of(path).lower().replace("type", "java")
        found: Iterator[str] = getattr(self, f"_{language}")(path, imported.module, imported.member)
        return list(found) if language == "go" else [each for each in [next(found, "")] if each]

    def _ending(self, path: str, *tails: str) -> Iterator[str]:
        """The files that end so, those nearest to `path` first."""
        for tail in tails:
            named = self._by_name.get(posixpath.basename(tail).lower(), [])
            found = (each for each in named if f"/{each}".endswith(f"/{tail}"))
            yield from sorted(found, key=lambda e: (-len(posixpath.commonpath([e, path])), len(e)))

    def _existing(self, *paths: str) -> Iterator[str]:
        return (each for each in map(posixpath.normpath, paths) if each in self._paths)

    def _python(self, path: str, module: str, member: str) -> Iterator[str]:
        bare = module.lstrip(".").replace(".", "/")
        stems = [each.strip("/") for each in ([f"{bare}/{member}"] if member else []) + [bare]]
        tails = [f"{stem}{end}".lstrip("/") for stem in stems for end in (".py", "/__init__.py")]
        if dots := len(module) - len(module.lstrip(".")):
            yield from self._existing(*(f"{path}/{'../' * dots}{tail}" for tail in tails))
            return
        for tail in tails:
            # What lies inside a package cannot be imported as if it lay at the top.
            found = self._ending(path, tail)
            yield from (e for e in found if f"{e.removesuffix(tail)}__init__.py" not in self._paths)

    def _javascript(self, path: str, module: str, member: str) -> Iterator[str]:
        stem = re.sub(r"\.[mc]?jsx?$", "", module := module.partition("?")[0])
        tails = [module, *(f"{stem}{i}{end}" for i in ("", "/index") for end in _SCRIPT_ENDINGS)]
        if module.startswith("."):
            return self._existing(*(f"{path}/../{each}" for each in tails))
        if module.startswith(("@/", "~/", "#/")):
            return self._ending(path, *(each[2:] for each in tails))
        return (
            self._existing(*tails, *(f"src/{each}" for each in tails))
            if "/" in module
            else iter(())
        )

    def _go(self, path: str, module: str, member: str) -> Iterator[str]:
        """The files of the package that define a name which this one uses."""
        used = self._used_names[path]
        for name, folder in self._go_modules.items():
            if f"{module}/".startswith(f"{name}/"):
                package = posixpath.normpath(f"./{folder}/{module.removeprefix(name)}")
                names = self._definitions.get(("Go", "" if package == "." else package), {})
                found = {file for each in used & names.keys() for file in names[each]}
                yield from (each for each in sorted(found) if not each.endswith("_test.go"))

    def _ruby(self, path: str, module: str, member: str) -> Iterator[str]:
        file = f"{module.removesuffix('.rb')}.rb"
        if member == "require_relative":
            return self._existing(f"{path}/../{file}")
        return self._ending(path, f"lib/{file}", f"spec/{file}", f"test/{file}")

    def _rust(self, path: str, module: str, member: str) -> Iterator[str]:
        parts = re.findall(r"\w+", re.split(r"[,}]| as ", module)[0])
        base = re.sub(r"(?:(?:^|/)(?:mod|lib|main))?\.rs$", "", path)
        if parts[:1] == ["crate"]:
            base = f"{path.rpartition('src/')[0]}src"
        parts = [
            ".." if each == "super" else each for each in parts if each not in {"crate", "self"}
        ]
        stems = ("/".join([base or ".", *parts[:end]]) for end in range(len(parts), 0, -1))
        return self._existing(
            *(posixpath.normpath(s) + e for s in stems for e in (".rs", "/mod.rs"))
        )

    def _java(self, path: str, module: str, member: str) -> Iterator[str]:
        names = (module, module.rpartition(".")[0])
        return self._ending(path, *(f"{each.replace('.', '/')}.java" for each in names))

    def _note(self, path: str, module: str, member: str) -> Iterator[str]:
        file = module.replace("%20", " ")
        file = file if is_markdown(file) else f"{file}.md"
        yield from self._existing(f"{path}/../{file}")
        yield from self._ending(path, file)
        yield from self._by_name.get(file.lower(), [])

    def _defining(self, path: str, name: str) -> list[str]:
        """The one file that defines it, in the same package or, for Ruby, anywhere."""
        files = self._definitions.get(_package(path), {}).get(name, set())
        return [*files] if len(files) == 1 else []

    @cached_property
    def _definitions(self) -> dict[tuple[str, str], dict[str, set[str]]]:
        found: dict[tuple[str, str], dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for path, symbols in self._project.symbols.items():
            package = _package(path)
            for each in symbols:
                name = each.name.rpartition(".")[2]
                # Ruby and Java find a class by its file's name. Other files only reopen it.
                stem = posixpath.basename(path).partition(".")[0].replace("_", "")
                if package[0] == "Go" or (name.lower() == stem.lower() and name[0].isupper()):
                    found[package][name].add(path)
        return found

    @cached_property
    def _used_names(self) -> dict[str, set[str]]:
        found = {}
        for path, imports in self._project.imports.items():
            found[path] = {imported.member for imported in imports}
        return found

    @cached_property
    def _go_modules(self) -> dict[str, str]:
        return {
            name: posixpath.dirname(path)
            for path in self._project.named("go.mod")
            for name in re.findall(r"(?m)^module\s+(\S+)", self._project.read(path))
        }


@kept
def resolver_of(project: Snapshot) -> Resolver:
    return Resolver(project)


def _package(path: str) -> tuple[str, str]:
    language, folder = name_of(path), posixpath.dirname(path)
    if language == "Java":
        folder = folder.replace("src/test/", "src/main/")
    return language, "" if language == "Ruby" else folder
