import pytest

from knowledge.diffs import Change

LINES = [f"Line {number}" for number in range(60_000)]


@pytest.mark.parametrize(
    ("after", "is_cosmetic"),
    [
        (["New", *LINES[1:-1], "New"], True),
        (["New", *LINES[1:-1], "New", "New"], False),
        (LINES[4:], True),
        (LINES[5:], False),
        (LINES[::2], False),
    ],
    ids=["two changed", "and one added", "four removed", "five removed", "every other removed"],
)
def test_a_line_or_two_of_a_long_document_is_cosmetic(after, is_cosmetic):
    assert Change("a.md", "\n".join(LINES), "\n".join(after)).is_cosmetic == is_cosmetic
