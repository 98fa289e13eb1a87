"""The stores that speed is measured on. Each is made once, and kept in the work folder."""

import contextlib
import json
import random
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar
from unittest.mock import patch

import numpy as np
from django.db import connection

from exchange.importing import import_from
from memories import database
from memories.callers.caller import person_at
from memories.index import embedder
from memories.models import Memory, Passage, Uncompared
from memories.search import vectors, writer
from memories.search.documents import Document
from weights.encoder import Embedding, Encoder, Floats, unit

T = TypeVar("T")

WORKSPACES = ("even", "odd")
TAG = "note"


def write_lines(path: Path, texts: Sequence[str]) -> Path:
    """The texts as memories of two workspaces in turn, so that either one is half the store."""
    lines = (
        {"content": text, "tags": [TAG], "mode": "workspace", "mode_ref": WORKSPACES[at % 2]}
        for at, text in enumerate(texts)
    )
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return path


def imported(work: Path, texts: Sequence[str]) -> Path:
    """A store of the texts, with their unquantised vectors beside it as an .npy file."""
    path = work / f"{len(texts)}.db"
    if path.exists():
        return path
    made: dict[str, Floats] = {}
    embed = Encoder.embed

    def recording(encoder: Encoder, batch: Sequence[str]) -> list[Embedding]:
        found = embed(encoder, batch)
        made.update((text, each.vector) for text, each in zip(batch, found, strict=True))
        return found

    with _making(path), patch.object(Encoder, "embed", recording):
        lines = write_lines(work / "lines.jsonl", texts)
        report = import_from(person_at(work), lines, lambda done, total: None)
        if report.added != len(texts) or report.notices:
            raise SystemExit(f"The texts were not imported cleanly: {report}")
        label = vectors.text_vector(embedder.provider().get(), TAG)
        blended = [vectors.blend(made[text], label) for text in texts]
        np.save(path.with_suffix(".npy"), unit(np.array(blended)))
    return path


def of_lines(path: Path, lines: Iterable[Mapping[str, object]]) -> Path:
    if not path.exists():
        source = path.with_suffix(".jsonl")
        source.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
        with _making(path):
            if problems := import_from(person_at(path.parent), source, lambda *_: None).problems:
                raise SystemExit(problems[0])
    return path


def recombined(base: Path, size: int) -> Path:
    """`base`, filled up with the first half of one text and the second half of another.

    Their vectors are the mean of the two, and they get index entries and rows but no events.
    """
    path = base.with_name(f"{size}.db")
    if path.exists():
        return path
    with _making(path, base):
        encoder, choose = embedder.provider().get(), random.Random(0)
        texts = list(Memory.objects.order_by("id").values_list("content", flat=True))
        passages = list(
            Passage.objects.order_by("document").values_list("shelf", "tokens", "written_at")
        )
        floats = np.load(base.with_suffix(".npy"))
        for first in range(len(texts) + 1, size + 1, 10_000):
            documents = []
            made: dict[vectors.Labelled, tuple[bytes, bytes]] = {}
            for number in range(first, min(first + 10_000, size + 1)):
                a, b = choose.sample(range(len(texts)), 2)
                text = " ".join([*_half(texts[a].split(), 0), *_half(texts[b].split(), 1)])
                rows = [np.frombuffer(passages[at][1] or b"", "V48").tolist() for at in (a, b)]
                tokens = b"".join([*_half(rows[0], 0), *_half(rows[1], 1)])
                made[text, (TAG,)] = (vectors.quantise(floats[a] + floats[b]), tokens)
                shelf, _, written_at = passages[(number - 1) % 2]
                documents.append(Document(number, text, (TAG,), shelf, written_at))
            with database.writing(durable=False):
                _copy_rows(documents)
                writer.put(documents, vectors.Vectors(encoder, made))
    return path


def mostly_hidden(base: Path, how: str) -> Path:
    """`base`, with nine memories in ten marked in the index alone as expired or elsewhere."""
    path = base.with_name(f"{base.stem}-{how}.db")
    change = {"expired": "visible_until = 1", "elsewhere": "shelf = 999"}[how]
    if not path.exists():
        with _making(path, base), database.writing():
            database.execute(f"UPDATE memories_passage SET {change} WHERE document % 20 > 1")
            writer.repack()
    return path


@contextlib.contextmanager
def _making(path: Path, base: Path | None = None) -> Iterator[None]:
    partial = path.with_suffix(".partial")
    for suffix in database.SIDE_FILES:
        Path(f"{partial}{suffix}").unlink(missing_ok=True)
    if base:
        shutil.copy(base, partial)
    database.open_file(partial)
    yield
    forget_backlog()
    connection.close()
    partial.rename(path)


def forget_backlog() -> None:
    """Skip the search for conflicts that follows an import.

    Each idle server would otherwise work on it, and take the processor from the one being timed.
    """
    with database.writing():
        Uncompared.objects.all().delete()


def _half(items: Sequence[T], which: int) -> Sequence[T]:
    middle = len(items) // 2
    return items[middle:] if which else items[:middle]


def _copy_rows(documents: Sequence[Document]) -> None:
    own = {
        "id": "?",
        "content": "?",
        "uuid": "lower(hex(randomblob(16)))",
        "likeness": "random()",
    }
    columns = [str(field.column) for field in Memory._meta.fields]
    values = ", ".join(own.get(column, column) for column in columns)
    database.execute_many(
        f"INSERT INTO memories_memory ({', '.join(columns)})"
        f" SELECT {values} FROM memories_memory WHERE id = ?",
        [(each.id, each.text, 2 - each.id % 2) for each in documents],
    )
