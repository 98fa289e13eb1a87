"""Signs in a file that a change to it needs more care than most."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from knowledge.files.file_text import is_markdown, is_test
from knowledge.parsing.sections import DATA

SIGNS = {
    "security": (
        r"(?i:\b(?:bcrypt|argon2|pbkdf2|hmac|jwt|oauth2?|csrf\w*|\w*(?:en|de)crypt\w*|authenticate\w*"
        r"|(?:check|set|make|hash|verify)_?password|password_?(?:hash|digest)|verify_?(?:token|signature))\b)"
        r"|shell=True|\b(?:eval|os\.system|pickle\.loads|exec\.Command|mark_safe)\("
        r"|dangerouslySetInnerHTML|\.html_safe\b|\bunsafe \{"
    ),
    "concurrency": (
        r"\b(?:threading\.\w+|multiprocessing|Thread(?:PoolExecutor|\.new)|R?Lock\(\)|Semaphore|(?:RW)?Mutex"
        r"|RwLock|WaitGroup|go func|synchronized|Atomic[A-Z]\w+|asyncio\.(?:gather|create_task)"
        r"|select_for_update|FOR UPDATE|with_lock|(?:thread|tokio)::spawn|new Worker)(?!\w)"
    ),
    "performance": (
        r"\b(?:lru_cache|cache_page|cache\.(?:get|set|fetch)|bulk_(?:create|update)|prefetch_related"
        r"|find_each|find_in_batches|eager_load|sync\.Pool|CREATE INDEX|add_index)\b"
    ),
}
"""For each kind of risk, names and calls that are seldom used for anything else."""
_COMPILED = {kind: re.compile(pattern) for kind, pattern in SIGNS.items()}
_COMMENT = re.compile(r"\s*(?:#|//|/?\*)")


class Sign(NamedTuple):
    kind: str
    line: int
    evidence: str


def signs(path: str, text: str) -> Iterator[Sign]:
    """Yield the first sign of each kind, outside comments. Tests, documents and data have none."""
    if is_test(path) or is_markdown(path) or path.lower().endswith((*DATA, ".txt", ".rst")):
        return
    for kind in SIGNS:
        if sign := _first_sign(kind, text):
            yield sign


def _first_sign(kind: str, text: str) -> Sign | None:
    position = 0
    while found := _COMPILED[kind].search(text, position):
        start = text.rfind("\n", 0, found.start()) + 1
        # Of a long line, the evidence is the part around the sign.
        line = text[start : found.end() + 60].partition("\n")[0]
        if not _COMMENT.match(line):
            return Sign(kind, text.count("\n", 0, start) + 1, line.strip()[-100:])
        position = text.find("\n", found.end()) + 1 or len(text)  # Go on after this comment.
    return None
