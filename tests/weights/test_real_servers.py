"""The clients against real servers, where TEST_LLM and TEST_RERANK give their URLs."""

import os

import pytest

from weights.chat import Chat
from weights.layout import Endpoint
from weights.reranker import Reranker


def endpoint(variable):
    if not os.environ.get(variable):
        pytest.skip("TEST_LLM or TEST_RERANK names no server")
    url, model, key = (os.environ.get(variable + end, "") for end in ("", "_MODEL", "_KEY"))
    return Endpoint(url, model, key)


def test_an_llm_answers_with_json_of_the_schema():
    schema = {
        "type": "object",
        "properties": {"city": {"enum": ["Paris", "Rome"]}},
        "required": ["city"],
        "additionalProperties": False,
    }
    answer = Chat(endpoint("TEST_LLM")).ask("Name the city.", "I live in Paris.", schema, 50, 120)
    assert answer["city"] in {"Paris", "Rome"}


def test_a_reranker_puts_the_answer_first():
    texts = ["We use pnpm.", "Berlin has many museums.", "Berlin has 3.7 million inhabitants."]
    reranker = Reranker(endpoint("TEST_RERANK"))
    assert reranker.order("How many people live in Berlin?", texts, insist=True) == [2, 1, 0]
