"""Two people edit one memory at once, in a real browser."""

import pytest
from playwright.sync_api import expect

FORMS = {"explorer": "/memories/1/edit", "admin": "/admin/memories/memory/1/change/"}


def save(page):
    with page.expect_navigation():
        page.get_by_role("button", name="Save", exact=True).click()


def refusal(page):
    return page.locator(".note.error, .errorlist.nonfield")


@pytest.mark.parametrize("form", ["explorer", "admin", "review"])
def test_only_this_persons_changes_are_saved(here, explorer, page, form):
    here.set("Port 6380", "redis", propose=form == "review")
    page.goto(explorer.link)
    if form == "review":
        page.goto(f"{explorer.address}/review")
        page.get_by_role("link", name="Edit").click()
    else:
        page.goto(explorer.address + FORMS[form])
    page.get_by_label("Content").fill("Port 7000")
    theirs = {"tags": ("cache",), "kind": "rule", "source": "The runbook"}
    here.edit(1, content="Port 6381", **theirs)

    def stored():
        body = here.show(1).body
        assert {name: getattr(body, name) for name in theirs} == theirs
        return body.content

    save(page)
    expect(refusal(page)).to_contain_text("Content now reads “Port 6381”")

    # Back loads the form anew, and the browser puts what was typed into it.
    page.go_back()
    expect(page.get_by_label("Content")).to_have_value("Port 7000")
    save(page)
    assert stored() == "Port 6381"
    expect(refusal(page)).to_contain_text("Yours reads “Port 7000”")
    expect(page.get_by_label("Tags")).to_have_value("cache")

    # A change that comes after the conflict was shown is shown too.
    here.edit(1, content="Port 6382")
    save(page)
    expect(refusal(page)).to_contain_text("Content now reads “Port 6382”")
    save(page)
    assert stored() == "Port 7000"

    # Going back from a form that was saved, to change one more field.
    page.goto(explorer.address + FORMS.get(form, FORMS["explorer"]))
    page.get_by_label("Title").fill("Ports")
    save(page)
    theirs |= {"kind": "lesson", "title": "Theirs"}
    here.edit(1, **theirs)
    page.go_back()
    page.get_by_label("Metadata").fill("mine")
    save(page)
    expect(refusal(page)).to_contain_text("Title now reads “Theirs”")
    page.get_by_label("Title").fill("Theirs")
    save(page)
    assert (stored(), here.show(1).body.metadata) == ("Port 7000", "mine")


def test_forms_that_cannot_be_merged_are_refused(here, explorer):
    here.set("Port 6380", expires=("usage", "1"))
    here.edit(1, expiration_condition="time", expiration_value="7d")
    form = {"content": "Port 7000", "tags": "note", "mode": "global"}
    for version in (99, 10**30):
        reply = explorer.submit(FORMS["explorer"], **form, version=version)
        assert "Content now reads “Port 6380”" in reply.text
    expiration = "/admin/memories/expiration/1/change/"
    reply = explorer.submit(expiration, condition="usage", value="5", version=1)
    assert "Value now reads “7d”" in reply.text
    assert here.show(1).version == 2

    candidate = here.edit(1, content="Port 6381", propose=True).id
    here.accept(candidate)
    reply = explorer.submit(f"/memories/{candidate}/edit", **form, version=1)
    assert "was accepted while you were editing" in reply.text


def test_the_inbox_shows_both_texts_of_a_conflict(here, explorer):
    here.set("Port 6380")
    here.edit(1, content="Port 6381", source="The log", propose=True)
    here.edit(1, content="Port 7000", kind="rule")
    inbox = explorer.anyone.get("/review").text
    assert "It now reads “Port 7000”.\nThe proposal reads “Port 6381”." in inbox
    assert inbox.count("has changed since") == 1
