import re

from alerts.models import Alert
from memories import database
from memories.models import Event, Tag
from tests.serving import furnish
from tests.support import assert_sound

MEMORIES = "/admin/memories/memory/"


def listed(response):
    return [
        int(each) for each in re.findall(r'name="_selected_action" value="(\d+)"', response.text)
    ]


def test_its_search_and_filters_are_the_stores_own(here, explorer):
    furnish(here)
    explorer.person.get(explorer.link)
    question = "can a schema change be undone?"
    found = listed(explorer.person.get(MEMORIES, params={"q": question, "state": "live"}))
    assert found[:3] == here.ids(question)[:3]
    assert listed(explorer.person.get(f"{MEMORIES}?state=expired")) == [11]
    assert "billing" in explorer.person.get("/admin/memories/tag/?q=invoices").text


def test_memories_are_saved_and_deleted_by_the_write_path(here, explorer):
    form = {"content": "Ants dig", "tags": "bug", "mode": "global"}
    explorer.submit(f"{MEMORIES}add/", **form)
    refused = explorer.submit(f"{MEMORIES}1/change/", **form | {"content": "Kept", "tags": ","})
    assert "The tags are missing" in refused.text
    assert "Kept" in refused.text
    explorer.submit(f"{MEMORIES}1/change/", **form | {"content": "Bees fly"})
    assert here.ids("honey insects") == [1]
    explorer.submit(f"{MEMORIES}1/delete/", post="yes")
    explorer.submit(MEMORIES, action="restore", _selected_action=1, index=0)
    explorer.submit(MEMORIES, action="delete_selected", _selected_action=1, post="yes")
    actions = list(Event.objects.order_by("number").values_list("action", flat=True))
    assert actions == ["create", "edit", "forget", "restore", "forget"]
    assert_sound()


def test_an_action_on_all_pages_keeps_to_the_filter(here, explorer):
    here.load([{"content": f"Note {n}", "mode": "session" if n else "global"} for n in range(31)])
    page = f"{MEMORIES}?mode=session"
    chosen = {"action": "delete_selected", "_selected_action": 31}
    asked = explorer.submit(page, **chosen, select_across=1, index=0)
    assert "Delete 30 memories?" in asked.text
    explorer.submit(page, **chosen | {"_selected_action": listed(asked)}, post="yes")
    assert here.ids("") == [1]
    assert len(listed(explorer.person.get(f"{page}&p=2"))) == 5


def test_tags_expirations_and_alerts_change_through_their_operations(here, explorer):
    here.set("Ants dig", "bug", "old", expires=("usage", "1"))
    bug, old = (f"/admin/memories/tag/{Tag.objects.get(name=n).id}" for n in ("bug", "old"))
    explorer.submit(f"{bug}/change/", name="Insect")
    explorer.submit(f"{old}/delete/", post="yes")
    assert here.show(1).body.tags == ("insect",)
    last = explorer.submit(
        f"/admin/memories/tag/{Tag.objects.get(name='insect').id}/delete/", post="y"
    )
    assert "left with no tag" in last.text

    explorer.submit("/admin/memories/expiration/1/change/", condition="usage", value="5")
    assert here.show(1).uses_left == 5
    explorer.submit("/admin/memories/expiration/1/delete/", post="yes")
    assert (here.show(1).body.expiration, here.show(1).version) == (None, 5)

    explorer.submit("/admin/alerts/alert/add/", session="s", content="Look")
    assert Alert.objects.get().content == "Look"
    explorer.submit("/admin/alerts/alert/1/delete/", post="yes")
    assert not Alert.objects.exists()
    assert_sound()


def test_events_are_read_only(here, explorer):
    here.set("One")
    for path in ("add/", "1/change/", "1/delete/"):
        response = explorer.submit("/", f"/admin/memories/event/{path}", post="yes")
        assert response.status_code == 403
    assert_sound()


def test_lookups_that_are_not_on_offer_are_refused(explorer):
    get = explorer.anyone.get
    assert get("/admin/memories/tag/?name__regex=(").status_code == 400
    assert get(f"/admin/memories/expiration/{10**30}/change/").status_code == 302
    assert get("/admin/memories/expiration/?condition__exact=time").status_code == 200


def test_a_refused_form_is_shown_while_another_process_holds_the_write_lock(here, explorer):
    here.set("Ants dig")
    with database.writing():
        here.set("Bees fly")
        for page in ("add/", "1/change/"):
            refused = explorer.submit(MEMORIES + page, content="Kept", tags=",", mode="global")
            assert "The tags are missing" in refused.text
