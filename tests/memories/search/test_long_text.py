from memories.search.analysis import keywords


def test_a_long_run_of_combining_marks_takes_linear_time():
    # Normalising has to move each of the second marks past all of the first.
    marks = "\u0301" * 1_000_000 + "\u0316" * 1_000_000
    assert keywords(f"cafe{marks} menu") == keywords("cafe menu")


def test_a_long_text_has_the_keywords_of_its_sentences():
    sentence = "Cre\u0300me brûlée\nin Łódź, \u1112\u1161\u11ab\u1100\u1173\u11af ﬁle. "
    assert keywords(sentence * 1000) == keywords(sentence) * 1000
