"""The replies that a server keeps for requests with an Idempotency-Key."""

from datetime import timedelta

from memories.models import Memory, Reply
from memories.text import times
from tests.support import DATABASES


@DATABASES
def test_a_key_belongs_to_one_upload_and_old_replies_go_a_few_at_a_time(team):
    long_ago = times.now() - timedelta(days=1)
    old = (Reply(key=str(n), status=200, created_at=long_ago) for n in range(150))
    Reply.objects.bulk_create(old)
    token = team.serve(MII_MEMORY_EMBEDDINGS="none").token("ben")

    def upload(key, content):
        line = f'{{"content": "{content}", "tags": ["a"]}}\n'.encode()
        client = team.http(token, **{"Idempotency-Key": key})
        return client.post("/api/import", files={"file": ("new.jsonl", line)})

    assert upload("a", "First").json()["added"] == 1
    assert Reply.objects.filter(created_at=long_ago).count() == 50
    assert upload("a", "First").json()["added"] == 1
    assert upload("a", "Other").status_code == 409
    assert upload("b", "Other").json()["added"] == 1
    assert (Memory.objects.count(), Reply.objects.count()) == (2, 2)
