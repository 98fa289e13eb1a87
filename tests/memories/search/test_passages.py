from hypothesis import given
from hypothesis import strategies as st

from memories.search import passages

PIECES = st.sampled_from(
    ["word ", "End. ", "\n", "\n\n", "数据库。", "x" * 150, "🙂" * 40, " " * 90]
)


@given(st.lists(PIECES, min_size=1, max_size=80).map("".join))
def test_passages_cover_the_text_and_are_short(text):
    pieces = [text[start:stop] for start, stop in passages.split(text)]
    assert "".join(pieces) == text
    assert all(0 < len(piece) <= passages.WHOLE_TEXT for piece in pieces)


def test_a_cut_falls_between_sentences():
    text = "This sentence has a handful of words in it. " * 40
    assert all(text[start:stop].endswith("it. ") for start, stop in passages.split(text))
