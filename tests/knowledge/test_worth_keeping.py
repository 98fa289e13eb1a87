from knowledge import worth_keeping


def test_a_conversation_with_many_blank_lines_is_read(here, settings):
    settings.EMBEDDINGS = "none"
    rule = "You must never deploy on a Friday."
    found = worth_keeping.lines(here.store, here.caller, rule + "\n" * 1_000_000)
    assert found == [("rule", rule)]
