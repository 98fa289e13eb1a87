from tests.support import STORES

pytestmark = STORES


def test_alerts_come_once_oldest_first_and_for_the_lineage(here, cli):
    for number, (session, content) in enumerate(
        [("a/b", "child"), ("a/c", "sibling"), ("a", " parent ")], 1
    ):
        assert cli("alert", "set", session, content) == [{"id": number}]
    assert cli("alerts", "a/b") == [
        {"session_ref": "a/b", "content": "child"},
        {"session_ref": "a", "content": "parent"},
    ]
    assert cli("alerts", "c", env={"MII_MEMORY_SESSION_PARENT": "a"}) == [
        {"session_ref": "a/c", "content": "sibling"}
    ]
    assert cli("alerts", "a") == []
    assert cli("alert", "set", "a", "ids are not reused") == [{"id": 4}]


def test_an_empty_alert_or_session_is_refused(cli):
    assert "content" in cli.error("alert", "set", "a", " ")
    assert "session" in cli.error("alerts", "")
