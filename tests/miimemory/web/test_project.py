"""The Project page: finding the analysis, the advice when there is none, and the module graph."""

import html
import itertools
import re
import shlex
from pathlib import Path

from knowledge.index import sources
from miimemory.explorer import module_graph
from tests.serving import Explorer
from tests.support import repository


def module(name, layer, *uses):
    return {"name": name, "files": 1, "layer": layer, "uses": list(uses)}


def arrows(graph):
    return {(box.name, used.name) for box in graph.boxes for used in box.uses}


def test_the_advice_works_as_typed_however_the_stores_path_is_spelled(here, cli):
    repository(here.folder)
    (here.folder / "billing.py").write_text("def send_receipt():\n    pass\n")
    (here.folder / "my stores").mkdir()
    (here.folder / "link").symlink_to("my stores")
    get = Explorer(cli, "--no-browser", "--db", "link/../link/own.db").anyone.get

    command = shlex.split(html.unescape(re.search("<pre>(.*)</pre>", get("/project").text)[1]))
    assert command[:3] == ["mii-memory", "--db", str(here.folder / "my stores/own.db")]
    cli("--embeddings", "none", *command[1:])
    assert "send_receipt" in get("/project?topic=symbols").text


def test_an_index_that_was_named_after_a_spelling_is_found_by_every_spelling(here, settings):
    settings.STORE = str(here.folder / ".." / here.folder.name / "own.db")
    folders = sources.project(here.caller).file.parent.parent
    old = folders / sources._key(settings.STORE) / sources.project(here.caller).file.name
    old.parent.mkdir(parents=True)
    old.touch()
    assert sources.project(here.caller).file == old
    settings.STORE = str(Path(settings.STORE).resolve())
    assert sources.project(here.caller).file.samefile(old)


def test_a_cycle_is_one_box_and_a_chosen_module_has_all_its_arrows():
    modules = [
        module("app", 2, "api", "lib"),
        module("api", 1, "front", "lib"),
        module("front", 1, "api"),
        module("lib", 0),
        module("static", 0),
    ]
    graph = module_graph.whole(modules)
    assert arrows(graph) == {("app", "api, front"), ("api, front", "lib")}
    assert graph.apart == [modules[-1]]
    assert arrows(module_graph.around(modules[3], modules)) == {("app", "lib"), ("api", "lib")}


def test_no_box_of_a_large_project_covers_another():
    modules = []
    for number in range(60):
        lower = [f"pkg/{other}" for other in range(number % 7, 60, 7) if other % 5 < number % 5]
        modules.append(module(f"pkg/{number}", number % 5, *lower))
    graph = module_graph.whole(modules)
    assert len(graph.boxes) + len(graph.apart) + graph.left_out == 60
    for one, other in itertools.combinations(graph.boxes, 2):
        apart = one.y + one.height < other.y or other.y + other.height < one.y
        assert apart or one.x + one.width < other.x
    assert all(0 <= box.y <= graph.height - box.height for box in graph.boxes)


def test_the_advice_hides_a_databases_url_that_has_no_password(here, cli, postgres):
    repository(here.folder)
    url = postgres.create("advice")
    page = Explorer(cli, "--no-browser", "--db", url).anyone.get("/project").text
    assert '--db "$MII_MEMORY_DB" project analyze' in html.unescape(page)
    assert url not in page
