"""What has changed in a project since a commit."""

import re
from dataclasses import dataclass

from knowledge.files import file_text, git
from knowledge.index.snapshot import Snapshot

_HASH_COMMENT = re.compile(r"\s*#(?!!)")
_SLASH_COMMENT = re.compile(r"\s*(?://(?!go:)|/\*|\* |\*/|<!--)")
_INDENTED = (".py", ".pyi", ".yml", ".yaml", "Makefile")
_WITH_HASHES = (*_INDENTED, ".rb", ".sh", ".toml", "Dockerfile")


@dataclass(frozen=True)
class Change:
    path: str
    before: str | None
    after: str | None

    @property
    def is_cosmetic(self) -> bool:
        """Only spacing or comments, or a line or two of a document."""
        if self.before is None or self.after is None:
            return False
        if file_text.is_markdown(self.path):
            return _differ_by_at_most(4, self.before.splitlines(), self.after.splitlines())
        return self._substance(self.before) == self._substance(self.after)

    def _substance(self, text: str) -> str:
        comment = _HASH_COMMENT if self.path.endswith(_WITH_HASHES) else _SLASH_COMMENT
        lines = [each for each in text.split("\n") if each.strip() and not comment.match(each)]
        if self.path.endswith(_INDENTED):
            lines = [f"<{len(each) - len(each.lstrip())}>{each}" for each in lines]
        return "".join("".join(lines).split())


def _differ_by_at_most(edits: int, old: list[str], new: list[str]) -> bool:
    """Say whether adding or removing so many lines can turn one list into the other.

    Unlike a whole diff, this takes linear time when the number is small.
    """
    same = 0
    while same < min(len(old), len(new)) and old[same] == new[same]:
        same += 1
    old, new = old[same:], new[same:]
    if not old or not new:
        return len(old) + len(new) <= edits
    return edits > 0 and (
        _differ_by_at_most(edits - 1, old[1:], new) or _differ_by_at_most(edits - 1, old, new[1:])
    )


def changed_paths(project: Snapshot, revision: str) -> dict[str, str] | None:
    """Each with its hash at the revision, if it had one. None without git, or that revision."""
    if (tree := git.tree(project.source.root, revision)) is None:
        return None
    now = project.digests
    read = (each for each in sorted({*tree, *now}) if now.get(each) != "")
    gone = {each for each in tree.keys() - now.keys() if not (project.source.root / each).exists()}
    return {e: tree.get(e, "") for e in read if e in gone or (e in now and now[e] != tree.get(e))}


def changes(project: Snapshot, revision: str, among: list[str]) -> list[Change] | None:
    if (paths := changed_paths(project, revision)) is None:
        return None
    wanted = [e for e in paths if not among or any(f"{e}/".startswith(f"{a}/") for a in among)]
    old = [each for each in wanted if paths[each]]
    blobs = dict(zip(old, git.blobs(project.source.root, [paths[e] for e in old]), strict=True))
    found = []
    for path in wanted:
        before = file_text.from_bytes(path, blobs[path]) if path in blobs else None
        after = project.read(path) if path in project.lines else None
        if not (before and (before.skipped or before.text == after)):
            found.append(Change(path, before.text if before else None, after))
    return found
