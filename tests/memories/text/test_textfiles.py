import io

import pytest

from memories import limits
from memories.errors import InvalidError
from memories.text import textfiles

TEXT = "Café\n東京 🙂\n"
ENCODINGS = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_text_reads_the_same_however_it_was_saved(encoding, mark, line_end):
    data = (mark + TEXT.replace("\n", line_end)).encode(encoding)
    assert textfiles.decode(data) == TEXT
    assert list(textfiles.reader(io.BytesIO(data))) == TEXT.splitlines(keepends=True)


@pytest.mark.parametrize(
    "data",
    [
        "Café".encode("cp1252"),
        TEXT.encode("utf-16")[:-1],
        TEXT.encode("utf-32")[:-1],
        "a\ud800b".encode("utf-16", "surrogatepass"),
        b"\0\0\xff\xff\xff\xff\xff\xff",
    ],
)
def test_bad_bytes_are_refused_by_name(data):
    text = textfiles.decode(data)
    with pytest.raises(InvalidError, match="The note is not valid UTF-8"):
        limits.checked("note", text)
