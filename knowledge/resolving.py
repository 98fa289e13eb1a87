"""Finding the file of a project that an import or a link leads to, by each language's rules."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from knowledge.files.file_text import is_markdown
from knowledge.index.snapshot import Snapshot, kept
from knowledge.parsing.languages import name_of
from knowledge.parsing.outline import Import

_SCRIPT_ENDINGS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".d.ts")

Package = tuple[str, str]
"""A language and a folder, whose files see each other's names without an import."""


class Resolver:
    """Resolves the imports of one snapshot.

    A language's method yields the files that an import may mean, the most likely first.
    """

    def __init__(self, project: Snapshot) -> None:
        self._project = project
        self._paths = project.lines
        self._by_name = defaultdict(list)
        for path in project.lines:
            self._by_name[posixpath.basename(path).lower()].append(path)
        self._languages = {
            "Python": self._python,
            "JavaScript": self._javascript,
            "TypeScript": self._javascript,
            "Ruby": self._ruby,
            "Rust": self._rust,
            "Java": self._java,
        }

    def targets(self, path: str, imported: Import) -> list[str]:
        """List the files that an import in `path` leads to. Only in Go can they be several."""
        if not imported.module:
            return self._defining(path, imported.member)
        language = name_of(path)
        if language == "Go":
            return list(self._go(path, imported))
        candidates = self._note if is_markdown(path) else self._languages[language]
        first = next(candidates(path, imported), None)
        return [first] if first else []

    def _python(self, path: str, imported: Import) -> Iterator[str]:
        absolute = imported.module.lstrip(".")
        module = absolute.replace(".", "/")
        # In `from a import b`, b may be a module itself, or a name in a.
        stems = [f"{module}/{imported.member}", module] if imported.member else [module]
        tails = []
        for stem in stems:
            tails += [f"{stem.strip('/')}{end}".lstrip("/") for end in (".py", "/__init__.py")]
        if dots := len(imported.module) - len(absolute):
            yield from self._existing(f"{path}/{'../' * dots}{tail}" for tail in tails)
            return
        for tail in tails:
            for found in self._ending(path, [tail]):
                # What lies inside a package cannot be imported as if it lay at the top.
                if f"{found.removesuffix(tail)}__init__.py" not in self._paths:
                    yield found

    def _javascript(self, path: str, imported: Import) -> Iterator[str]:
        module = imported.module.partition("?")[0]
        stem = re.sub(r"\.[mc]?jsx?$", "", module)  # TypeScript imports a.ts as "./a.js".
        tails = [module]
        for file in (stem, f"{stem}/index"):
            tails += [file + ending for ending in _SCRIPT_ENDINGS]
        if module.startswith("."):
            yield from self._existing(f"{path}/../{tail}" for tail in tails)
        elif module.startswith(("@/", "~/", "#/")):  # The usual aliases of the source's root.
            yield from self._ending(path, (tail[2:] for tail in tails))
        elif "/" in module:
            yield from self._existing([*tails, *(f"src/{tail}" for tail in tails)])

    def _go(self, path: str, imported: Import) -> Iterator[str]:
        """Yield the files of the imported package that define a name which `path` uses."""
        for module, folder in self._go_modules.items():
            if not f"{imported.module}/".startswith(f"{module}/"):
                continue
            package = posixpath.normpath(f"./{folder}/{imported.module.removeprefix(module)}")
            defined = self._definitions.get(("Go", "" if package == "." else package), {})
            files: set[str] = set()
            for name in self._used_names[path] & defined.keys():
                files |= defined[name]
            yield from (file for file in sorted(files) if not file.endswith("_test.go"))

    def _ruby(self, path: str, imported: Import) -> Iterator[str]:
        file = f"{imported.module.removesuffix('.rb')}.rb"
        if imported.member == "require_relative":
            return self._existing([f"{path}/../{file}"])
        return self._ending(path, [f"lib/{file}", f"spec/{file}", f"test/{file}"])

    def _rust(self, path: str, imported: Import) -> Iterator[str]:
        """Try the whole path of a `use` and then ever less of it, since it may end in an item."""
        first_path = re.split(r"[,}]| as ", imported.module)[0]
        names = re.findall(r"\w+", first_path)
        if names[:1] == ["crate"]:
            base = f"{path.rpartition('src/')[0]}src"
        else:
            base = re.sub(r"(?:(?:^|/)(?:mod|lib|main))?\.rs$", "", path) or "."
        parts = [
            ".." if name == "super" else name for name in names if name not in {"crate", "self"}
        ]
        for end in range(len(parts), 0, -1):
            stem = posixpath.normpath("/".join([base, *parts[:end]]))
            yield from self._existing([f"{stem}.rs", f"{stem}/mod.rs"])

    def _java(self, path: str, imported: Import) -> Iterator[str]:
        # The last name may be a static member or an inner class.
        names = (imported.module, imported.module.rpartition(".")[0])
        return self._ending(path, (f"{name.replace('.', '/')}.java" for name in names))

    def _note(self, path: str, imported: Import) -> Iterator[str]:
        file = imported.module.replace("%20", " ")
        if not is_markdown(file):
            file += ".md"
        yield from self._existing([f"{path}/../{file}"])
        yield from self._ending(path, [file])
        yield from self._by_name.get(file.lower(), [])

    def _existing(self, paths: Iterable[str]) -> Iterator[str]:
        return (path for path in map(posixpath.normpath, paths) if path in self._paths)

    def _ending(self, path: str, tails: Iterable[str]) -> Iterator[str]:
        """Yield the files whose path ends in one of the tails, those nearest to `path` first."""

        def nearest_then_shortest(other: str) -> tuple[int, int]:
            return -len(posixpath.commonpath([other, path])), len(other)

        for tail in tails:
            named = self._by_name.get(posixpath.basename(tail).lower(), [])
            found = [other for other in named if f"/{other}".endswith(f"/{tail}")]
            yield from sorted(found, key=nearest_then_shortest)

    def _defining(self, path: str, name: str) -> list[str]:
        """Return the file of the same package that defines a name, if exactly one does."""
        files = self._definitions.get(_package(path), {}).get(name, set())
        return list(files) if len(files) == 1 else []

    @cached_property
    def _definitions(self) -> dict[Package, dict[str, set[str]]]:
        """For each package, its names and the files that define them."""
        found: dict[Package, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for path, symbols in self._project.symbols.items():
            package = _package(path)
            stem = posixpath.basename(path).partition(".")[0].replace("_", "").lower()
            for symbol in symbols:
                name = symbol.name.rpartition(".")[2]
                # Ruby and Java find a class by its file's name. Other files only reopen it.
                if package[0] == "Go" or (name.lower() == stem and name[:1].isupper()):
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
        """The name of each Go module, with its folder."""
        found = {}
        for path in self._project.named("go.mod"):
            for name in re.findall(r"(?m)^module\s+(\S+)", self._project.read(path)):
                found[name] = posixpath.dirname(path)
        return found


@kept
def resolver_of(project: Snapshot) -> Resolver:
    return Resolver(project)


def _package(path: str) -> Package:
    """Ruby's constants are global, and Java's tests share the package of the code they test."""
    language, folder = name_of(path), posixpath.dirname(path)
    if language == "Java":
        folder = folder.replace("src/test/", "src/main/")
    return language, "" if language == "Ruby" else folder
