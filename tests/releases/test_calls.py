"""The team client of an earlier release works against today's server, and today's against its."""

import json
import re
from itertools import groupby

import pytest

from memories.callers.store import OPERATIONS
from memories.text.codec import decode, encode
from teams.rpc_protocol import QUESTIONS, Call, signature

OPERATIONS_OF_0_4 = 23
# Only the type of these is compared: prose, measures, and a release's own number.
FREE = {"error", "reason", "problem", "notices", "size_bytes", "parts", "score", "model"}
NOTICES_OF_A_PURGE = ("/rpc/purge", 0, "result")
# Only the first of these is compared, since the ranking may improve.
RANKED = {"hits", "similar", "beside"}
# These differ in every run, so only their form is compared: an instant, a UUID, a hash, a version.
FORMS = (
    r"\d{4}-\d\d-\d\dT[\d:.]+Z",
    r"[0-9a-f-]{36}",
    r"[0-9a-f]{32}",
    r"[0-9a-f]{64}",
    r"\d+\.\d+\.\d+",
)


def assert_readable(today, released, path):
    """`today` has all that `released` had. It may have more keys, which a client skips."""
    key = path[-1]
    if isinstance(released, float):
        assert isinstance(today, int | float), path
        return
    assert type(today) is type(released), path
    if key in FREE or path == NOTICES_OF_A_PURGE:
        return
    if isinstance(released, dict):
        assert released.keys() <= today.keys(), path
        for name in released:
            assert_readable(today[name], released[name], (*path, name))
    elif isinstance(released, list):
        if key in RANKED and released:
            today, released = today[:1], released[:1]
        assert len(today) == len(released), path
        for number, pair in enumerate(zip(today, released, strict=True)):
            assert_readable(*pair, (*path, number))
    elif forms := [each for each in FORMS if re.fullmatch(each, str(released))]:
        assert re.fullmatch(forms[0], today), path
    else:
        assert today == released, path


def recorded_answers(requests):
    """The answer that the released client gave to each question, by the question's JSON."""
    answers = {}
    for request in requests:
        if request["path"].startswith("/rpc/"):
            for answer in request["body"].get("answers", []):
                answers[json.dumps(answer["question"], sort_keys=True)] = answer
    return answers


def send(client, request, answers):
    """Send a request as the released client does, which repeats it until no question is left."""
    if not request["path"].startswith("/rpc/"):
        return client.request(
            request["method"], request["path"], headers=request["headers"], content=request["body"]
        )
    body = request["body"]
    for _ in range(8):
        reply = client.post(request["path"], headers=request["headers"], json=body)
        if reply.status_code != QUESTIONS:
            return reply
        # A KeyError here is a question that the released client was never seen to answer.
        new = [answers[json.dumps(each, sort_keys=True)] for each in reply.json()["questions"]]
        body = body | {"answers": body.get("answers", []) + new}
    return pytest.fail(f"The released client would give up on {request['path']}.")


def test_the_released_clients_calls_get_replies_that_it_can_read(recording, team):
    """On SQLite, as it was recorded. PostgreSQL skips the id of a plan that a question undid."""
    requests = recording.lines("calls.jsonl")
    answers = recorded_answers(requests)
    client = team.serve().http(team.token("ana"))
    # The rounds of one call share a key.
    calls = groupby(requests, lambda each: (each["path"], each["headers"].get("Idempotency-Key")))
    for (path, _), group in calls:
        rounds = list(group)
        reply = send(client, rounds[0], answers)
        assert reply.status_code == rounds[-1]["status"], (path, reply.text)
        lines = [json.loads(line) for line in reply.text.splitlines()]
        assert_readable(lines, rounds[-1]["reply"], (path,))


def test_todays_client_sends_what_the_released_server_takes_and_reads_its_replies(recording):
    requests = [each for each in recording.lines("calls.jsonl") if "/rpc/" in each["path"]]
    assert len({each["path"] for each in requests}) >= OPERATIONS_OF_0_4
    for request in requests:
        declared = signature(OPERATIONS[request["path"].removeprefix("/rpc/")])
        given = request["body"].get("arguments", {})
        assert encode(decode(Call, request["body"])).keys() <= request["body"].keys()
        if recording.folder.name == "release-0.4":
            # That server wants each of its arguments, and one with a default may be left out.
            assert declared.types.keys() - declared.defaults.keys() == given.keys(), request["path"]
        for name, value in given.items():
            assert encode(decode(declared.types[name], value)) == value, request["path"]
        if request["status"] == 200:
            decode(declared.result, request["reply"][0]["result"])
