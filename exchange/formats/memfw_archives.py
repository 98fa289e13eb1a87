"""memfw's .tar.zst files. Members are read into memory, and never unpacked."""

import tarfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import zstandard

from exchange.folders import LARGEST_ARCHIVE
from memories import limits
from memories.errors import InvalidError

LARGEST_MEMBER = LARGEST_ARCHIVE // 4
"""Less than for a zip archive, which is unpacked to the disk and not into memory."""


def members(path: Path) -> Iterator[tuple[str, bytes]]:
    """The name and the bytes of each file in an archive."""
    if not path.is_file():
        raise InvalidError(f"Its archive {path.name} is missing.")
    size = 0
    try:
        with (
            path.open("rb") as file,
            zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True) as stream,
            tarfile.open(fileobj=stream, mode="r|") as archive,
        ):
            for member in archive:
                name = PurePosixPath(member.name)
                if name.is_absolute() or ".." in name.parts:
                    raise InvalidError(f"Its archive {path.name} has a member outside its folder.")
                if (size := size + member.size) > LARGEST_MEMBER:
                    raise limits.too_large("unpacked archive", LARGEST_MEMBER)
                if member.isfile() and (content := archive.extractfile(member)):
                    yield member.name, content.read()
    except (tarfile.TarError, zstandard.ZstdError) as error:
        raise InvalidError(f"Its archive {path.name} cannot be read ({error}).") from error
