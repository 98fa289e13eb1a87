"""Links by id in the files that another store wrote into a shared vault."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from uuid import UUID

from exchange import links
from exchange.formats import note, vault
from exchange.formats.note import Note
from memories.callers.caller import Caller
from memories.models import Memory
from memories.storage import hashes


class OtherStores:
    """Reads `[[12]]` in a file as the store that wrote the file meant it."""

    def __init__(self, caller: Caller, root: Path) -> None:
        self._caller, self._root = caller, root

    def relinked(self, found: Note) -> Note:
        """The note, with a UUID for each id that means another memory in this store."""
        ids = links.ids_in(found.body.content)
        if not ids or not found.uuid:
            return found
        writers = [e for e in self._listings if e.checksums.get(found.uuid) == found.stated]
        if not writers:
            return found
        here, there = links.uuids_of(self._caller, ids), writers[0].uuids
        renumbered = {
            number: there[number]
            for number in ids - self._ids_meant_here(found.uuid)
            if number in there and there[number] != here.get(number)
        }
        if not renumbered:
            return found
        body = replace(found.body, content=links.rewritten(found.body.content, renumbered.get))
        # Rewriting a link is no edit by a person.
        return Note(found.uuid, body, found.stated if found.edited else note.checksum(body))

    def _ids_meant_here(self, uuid: UUID) -> set[int]:
        """The ids that this store's own copy links to, or once did."""
        memory = Memory.objects.visible_to(self._caller).filter(uuid=uuid).first()
        if not memory:
            return set()
        ids = links.ids_in(memory.content)
        for version in memory.versions.all():
            ids |= links.ids_in(hashes.from_json(version.body).content)
        return ids

    @cached_property
    def _listings(self) -> list[vault.Listing]:
        name, is_own = vault.store_name()
        others = [each for each in vault.store_names(self._root) if each != name or not is_own]
        return [vault.listing(self._root, each) for each in others]
