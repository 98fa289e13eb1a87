import json

import pytest

from memories import llm
from tests.mock_llm import KEY, MODEL, completion
from weights import ModelError, chat, posting

SCHEMA = {
    "type": "object",
    "properties": {"words": {"type": "array", "items": {"type": "string"}}},
    "required": ["words"],
}
ANSWER = {"words": ["tabs"]}
JSON = json.dumps(ANSWER)


def ask(text="Tabs or spaces?", seconds=None):
    return llm.ask("List the words.", text, SCHEMA, 50, seconds)


@pytest.fixture(autouse=True)
def answering(mock_llm):
    mock_llm.answer = ANSWER


def test_the_request_has_the_schema_and_no_credential(mock_llm):
    assert ask("Log in at postgres://app:hunter2secret@db/main") == ANSWER
    [request] = mock_llm.requests
    assert mock_llm.texts == [llm.as_sent("Log in at postgres://app:hunter2secret@db/main")]
    assert "hunter2" not in str(request)
    assert (request["model"], request["max_tokens"]) == (MODEL, 50)
    assert request["response_format"]["json_schema"]["schema"] == SCHEMA


def test_the_address_may_be_the_route_itself(mock_llm, settings):
    settings.LLM = f"{mock_llm.url}/chat/completions/"
    assert ask() == ANSWER


@pytest.mark.parametrize(
    "content",
    [
        f"```json\n{JSON}\n```",
        f"Here it is:\n{JSON}\nAnything else?",
        f"<think>Is it {{this}}?</think>\n\n{JSON}",
        f"The server's template opened this {{thought}}.</think>{JSON}",
    ],
)
def test_json_is_found_among_other_text(mock_llm, content):
    mock_llm.faults = [completion(content)]
    assert (ask(), len(mock_llm.requests)) == (ANSWER, 1)


@pytest.mark.parametrize("content", [None, "<think>Let me see"])
def test_a_model_that_is_cut_off_while_it_thinks_gets_more_room(mock_llm, content):
    mock_llm.faults = [completion(content, "length")]
    assert ask() == ANSWER
    assert [each["max_tokens"] for each in mock_llm.requests] == [50, 50 + chat.THINKING_TOKENS]


def test_fields_that_the_server_refuses_are_left_out(mock_llm):
    mock_llm.faults = [
        (400, b"'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
        (400, b"'temperature' does not support 0 with this model."),
        (422, b"This response_format type is unavailable."),
    ]
    assert ask() == ANSWER
    assert {*mock_llm.requests[-1]} == {"model", "messages", "max_completion_tokens"}


def test_passing_faults_are_retried(mock_llm):
    mock_llm.faults = [429, 500, 503]
    assert ask() == ANSWER


@pytest.mark.parametrize(
    ("faults", "cause"),
    [
        ([429] * 4, "HTTP 429"),
        ([500] * 4, "HTTP 500"),
        (["silence"], "timed out"),
        (["trickle"], "timed out"),
        ([(401, KEY.encode())], "HTTP 401"),
        ([b" " * 2000], "more than 1,000 bytes"),
    ],
)
def test_a_failing_server_is_named_and_not_asked_again(mock_llm, monkeypatch, faults, cause):
    monkeypatch.setattr(posting, "MOST_BYTES", 1000)
    mock_llm.faults = list(faults)
    for _ in range(2):
        with pytest.raises(ModelError, match=cause) as failure:
            ask(seconds=0.5 if cause == "timed out" else None)
        assert KEY not in str(failure.value)
        assert "127.0.0.1" not in str(failure.value)
    assert len(mock_llm.requests) == len(faults)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (b"", "a chat completion"),
        (b"<html>\xff", "a chat completion"),
        (b'{"choices": []}', "a chat completion"),
        (completion(None), "was empty"),
        (completion("I cannot help."), "with JSON"),
        (completion('{"words": ["\\ud800"]}'), "with JSON"),
        (completion('{"words": [1]}'), "the form that was asked for"),
        (completion('{"words": ["ta', "length"), "cut off"),
        ((400, b"the request exceeds the available context size"), "too long for its context"),
    ],
)
def test_a_bad_answer_is_an_error_that_spares_the_next_question(mock_llm, fault, cause):
    mock_llm.faults = [fault]
    with pytest.raises(ModelError, match=cause):
        ask()
    assert ask() == ANSWER


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("LLM", "", "MII_MEMORY_LLM"),
        ("LLM", "localhost/v1", "must start with http"),
        ("LLM_KEY", "clé", "MII_MEMORY_LLM_KEY"),
    ],
)
def test_a_wrong_setting_is_named(settings, name, value, cause):
    setattr(settings, name, value)
    with pytest.raises(ModelError, match=cause):
        ask()
