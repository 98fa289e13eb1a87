"""The CSV file in which a person labels pairs of memories."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from memories import limits
from memories.cli.pretty import printable
from memories.errors import InvalidError
from memories.reports import Label, SampledPair
from memories.text import textfiles

PAIR, RELATED = "pair", "related"
SEPARATORS = ",;\t|"
# With the words that a spreadsheet in some other languages writes for TRUE and FALSE.
_YES = re.compile(r"y|yes|x|t|true|1(?:[.,]0+)?|wahr|vrai|verdadero|verdadeiro|vero|waar")
_NO = re.compile(r"n|no|f|false|0(?:[.,]0+)?|falsch|faux|falso|onwaar")
# A spreadsheet that splits rows at semicolons would start a cell there.
_FORMULA_AFTER_SEMICOLON = re.compile(r';(?=[ "]*[=+@-])')


def write(path: Path, pairs: Sequence[SampledPair]) -> None:
    """Write the pairs to a new file. Each text starts with a word, and so stays text in a cell."""
    try:
        # Excel takes a file for UTF-8 only if it has a byte order mark.
        with path.open("x", encoding="utf-8-sig", newline="") as file:
            rows = csv.writer(file)
            rows.writerow([PAIR, RELATED, "first", "second"])
            rows.writerows([each.key, "", _cell(each.first), _cell(each.second)] for each in pairs)
    except FileExistsError:
        raise InvalidError(f"{path} exists, and may hold labels; name a new file.") from None
    except OSError as error:
        raise InvalidError(f"{path} cannot be written: {error.strerror}.") from None


def read(path: Path) -> list[Label]:
    """The labelled rows. Keys and labels are ASCII, so the code page of the texts is no matter."""
    try:
        with path.open("rb") as file:
            data = file.read(limits.REQUEST_BYTES + 1)
    except OSError as error:
        raise InvalidError(f"{path} cannot be read: {error.strerror}.") from None
    if len(data) > limits.REQUEST_BYTES:
        raise limits.too_large("file of labels", limits.REQUEST_BYTES)
    try:
        cells = list(_keys_and_labels(textfiles.decode(data)))
    except csv.Error as error:
        raise InvalidError(f"{path} is not valid CSV ({error}); save it as CSV again.") from None
    return [Label(ascii(key)[1:-1], _is_yes(label, row), row) for row, key, label in cells if label]


def _cell(text: str) -> str:
    return _FORMULA_AFTER_SEMICOLON.sub(";'", printable(text))


def _keys_and_labels(text: str) -> Iterator[tuple[int, str, str]]:
    """The number, the key and the label of each row below the header."""
    separator, header = _header(text)
    if header.count(RELATED) > 1:
        raise InvalidError(f"Two columns are called {RELATED}; rename one.")
    below_header = False
    for number, row in enumerate(_rows(text, separator), 1):
        if row == header:  # It comes again where two samples were joined.
            below_header = True
        elif any(re.search(r"\n.*pair-\d+-\d+-", cell) for cell in row):
            raise InvalidError(f"Row {number} has a quotation mark that is not closed; close it.")
        elif below_header:
            cells = dict(zip(header, row, strict=False))
            yield number, cells.get(PAIR, ""), cells.get(RELATED, "")


def _header(text: str) -> tuple[str, list[str]]:
    """The separator with which a line names both columns, and the cells of that line."""
    for line in text.split("\n"):
        for separator in SEPARATORS if RELATED in line.lower() else "":
            row = next(_rows(line, separator))
            if {PAIR, RELATED} <= {*row}:
                return separator, row
    raise InvalidError(
        f"The file has no columns called {PAIR} and {RELATED}; keep the header of the sample,"
        " and save it as CSV."
    )


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    """The rows, with each cell trimmed and in lower case."""
    for row in csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True):
        yield [cell.strip().lstrip("\ufeff'").lower() for cell in row]


def _is_yes(label: str, row: int) -> bool:
    if not (_YES.fullmatch(label) or _NO.fullmatch(label)):
        raise InvalidError(f"Row {row} has the label {label[:40]!a}; write yes, no or nothing.")
    return bool(_YES.fullmatch(label))
