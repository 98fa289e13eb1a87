"""Text as people save it: UTF-8 or UTF-16, with or without a byte order mark, with any line ends.

Bytes that are not valid come through as lone surrogates, which `limits.checked` refuses by field.
"""

import codecs
import io
from typing import BinaryIO, TextIO


def reader(file: BinaryIO) -> TextIO:
    start = file.read(4)
    file.seek(0)
    encoding = _encoding(start)
    errors = "surrogateescape" if encoding == "utf-8-sig" else "surrogatepass"
    return io.TextIOWrapper(file, encoding, errors)


def decode(data: bytes) -> str:
    try:
        return reader(io.BytesIO(data)).read()
    except UnicodeError:
        return data.decode(errors="surrogateescape")


def _encoding(start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    nuls = tuple(byte == 0 for byte in start)
    unmarked: dict[tuple[bool, ...], str] = {
        (False, True, False, True): "utf-16-le",
        (True, False, True, False): "utf-16-be",
    }
    return unmarked.get(nuls, "utf-8-sig")
