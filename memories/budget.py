"""Making a reply fit the room that its reader has."""

from dataclasses import replace

from memories.records import Found, Hit
from memories.search.passages import PASSAGE, WHOLE_TEXT
from memories.shapes import compact, found_json, hit_json


def fit(found: Found, characters: int | None) -> Found:
    """Long memories are cut to their passage, and then the last hits go, until the JSON fits."""
    if characters is None or len(compact(found_json(found))) <= characters:
        return found

    room = characters - len(compact(found_json(replace(found, hits=[], omitted=len(found.hits)))))
    hits: list[Hit] = []
    for whole in found.hits:
        hit = _shortened(whole)
        while not hits and _size(hit) > room and len(hit.record.body.content) > 1:
            content = hit.record.body.content
            hit = _with_text(hit, content[: len(content) * 9 // 10], None)
        if _size(hit) > room:
            break
        room -= _size(hit)
        hits.append(hit)
    return replace(found, hits=hits, omitted=len(found.hits) - len(hits))


def _shortened(hit: Hit) -> Hit:
    body = hit.record.body
    content = hit.passage or (
        body.content if len(body.content) <= WHOLE_TEXT else body.content[:PASSAGE]
    )
    metadata = body.metadata if len(body.metadata or "") <= PASSAGE else None
    return (
        hit
        if (content, metadata) == (body.content, body.metadata)
        else _with_text(hit, content, metadata)
    )


def _with_text(hit: Hit, content: str, metadata: str | None) -> Hit:
    body = replace(hit.record.body, content=content, metadata=metadata)
    return replace(hit, record=replace(hit.record, body=body), passage=None, truncated=True)


def _size(hit: Hit) -> int:
    return len(compact(hit_json(hit))) + len(",")
