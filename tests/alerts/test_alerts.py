from memories.callers.alert_records import Receipt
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


def test_a_receipt_clears_only_what_was_delivered_however_often_it_is_sent(here):
    store, caller = here.store, here.caller
    for content in ("First", "aaaaaaaaaa"):
        store.set_alert(caller, "s", content)
    first, second = store.peek_alerts(caller, "s").alerts
    store.set_alert(caller, "s", "Left meanwhile")
    receipts = [Receipt(first.uuid), Receipt(second.uuid, left=4)]
    assert set(store.clear_alerts(caller, receipts)) == set(receipts)
    assert not store.clear_alerts(caller, receipts)
    page = store.peek_alerts(caller, "s")
    assert ([each.content for each in page.alerts], page.total) == (["aaaa", "Left meanwhile"], 2)


def test_a_cleared_session_hands_on_its_own_alerts_and_not_its_parents(here):
    for session in ("p", "p/old", "p/old/child"):
        here.store.set_alert(here.caller, session, f"For {session}")
    assert here.store.hand_on_alerts(here.caller, "p/old", "p/new") == 2
    taken = here.store.take_alerts(here.caller, "p/new")
    assert [each.session_ref for each in taken] == ["p", "p/new", "p/new"]
