"""The LLM's wording of a statement is used only if it says the same."""

import pytest

from memories import rewording


@pytest.mark.parametrize(
    ("text", "wording"),
    [
        ("From now on, use pnpm instead of npm.", "Use pnpm instead of npm."),
        ("staging is on port 8443, not 8080", "Staging listens on port 8443, not 8080."),
        ("please don't ever commit secrets", "Secrets must never be committed."),
        ("We decided to keep sessions in Redis.", "Sessions are kept in Redis."),
        ("always run `make lint` before you push", "Always run `make lint` before pushing."),
        ("i told you to never mock round_cents in tests", "Never mock `round_cents` in tests."),
    ],
)
def test_a_wording_that_says_the_same_passes(text, wording):
    assert rewording.is_faithful(wording, [text])


@pytest.mark.parametrize(
    ("text", "wording"),
    [
        ("Keep lines under 100 characters.", "Keep lines under 120 characters."),
        ("Keep lines under 100 characters.", "Keep lines short, under the limit of characters."),
        ("Staging is on port 8443, not 8080.", "Staging is on port 8080, not 8443."),
        ("Retry failed uploads.", "Retry failed uploads three times."),
        ("Never push to main.", "Push to main."),
        ("Always squash commits.", "Do not squash commits."),
        ("Don't deploy to prod, deploy to staging.", "Don't deploy to staging, deploy to prod."),
        ("Don't use yarn, use pnpm.", "pnpm must not be used, use yarn."),
        ("Use httpx instead of requests.", "Use requests instead of httpx."),
        ("Always use pnpm to install packages.", "Packages are to be installed with npm."),
        ("Money goes through round_cents.", "All money goes through roundCents."),
        ("Always pass --frozen to the installer.", "The installer is always passed frozen."),
        ("Settings live in config/app.toml.", "Settings live in the file app.toml."),
        ("We keep sessions in Redis.", "The sessions are kept in a cache."),
        ("We keep sessions in Redis.", "Sessions are kept in Redis and in Memcached."),
        ("Always write docs in plain words.", "Here is the statement that you asked for."),
        ("Always write docs in plain words.", "Write docs in plain words. " * 9),
        ("Always write docs in plain words.", "Write docs in plain\0 words."),
        ("Always write docs in plain words.", ""),
    ],
)
def test_a_wording_that_says_something_else_does_not(text, wording):
    assert not rewording.is_faithful(wording, [text])


def test_several_texts_get_one_wording_with_the_names_of_all(mock_llm):
    texts, notices = ["Tests need Redis", "tests need\nRedis, see tests/README.md"], []
    mock_llm.answer = {"statement": "The tests need Redis; see tests/README.md."}
    assert rewording.reworded(texts, notices) == mock_llm.answer["statement"]
    assert mock_llm.texts == ["Tests need Redis\ntests need Redis, see tests/README.md"]
    mock_llm.answer = {"statement": "The tests need Redis."}
    assert [rewording.reworded(texts, notices) for _ in range(2)] == [None, None]
    assert notices == [rewording.DISCARDED]


def test_a_failure_is_told_once(mock_llm):
    mock_llm.faults, notices = [401], []
    assert [rewording.reworded(["Tests need Redis"], notices) for _ in range(2)] == [None, None]
    assert (len(notices), len(mock_llm.requests)) == (1, 1)
    assert "401" in notices[0]


def test_without_an_llm_nothing_is_said():
    notices = []
    assert (rewording.reworded(["Tests need Redis"], notices), notices) == (None, [])
