import csv
import io
from dataclasses import replace

import pytest

from memories.cli import label_sheet
from memories.errors import ForbiddenError, InvalidError
from memories.models import IndexState
from memories.reports import Label, SampledPair
from tests.labelling import TOPICS, fill, labelled
from tests.support import STORES


def alike(here, memory_id):
    hits = here.search(related_to=memory_id).hits
    return [hit.record.id for hit in hits if "alike in meaning" in hit.reason]


@STORES
def test_labels_set_the_threshold_and_a_reset_takes_it_back(here):
    fill(here)
    usual = alike(here, 1)
    labels = labelled(here.store.sample_pairs(here.caller))
    result = here.store.calibrate(here.caller, labels)
    assert (result.pairs, result.related) == (len(labels), len(TOPICS))
    assert (result.before.threshold, result.before.recall) == (0.35, 1)
    assert result.before.precision < result.after.precision == result.after.recall == 1
    assert alike(here, 1) == [2] != usual
    assert here.store.calibrate(here.caller, labels).before == result.after
    assert here.store.reset_threshold(here.caller).threshold == 0.35
    assert alike(here, 1) == usual


def test_a_threshold_belongs_to_its_model(here):
    fill(here)
    fitted = here.store.calibrate(here.caller, labelled(here.store.sample_pairs(here.caller)))
    model = IndexState.current().model
    IndexState.objects.update(model="another")
    assert here.store.threshold(here.caller).threshold == 0.35
    IndexState.objects.update(model=model)
    assert here.store.threshold(here.caller).threshold == fitted.after.threshold


def test_labels_that_give_no_threshold_change_nothing(here):
    with pytest.raises(InvalidError, match="takes 20 pairs"):
        here.store.sample_pairs(here.caller)
    fill(here)
    labels = labelled(here.store.sample_pairs(here.caller))
    for bad, cause in (
        (labels[:19], "at least 20"),
        ([replace(each, related=True) for each in labels], "and 0 no"),
        ([replace(each, related=not each.related) for each in labels], "no more alike"),
        ([*labels, replace(labels[0], related=not labels[0].related)], "different labels"),
        ([*labels, Label("1-2", True, 99)], "Row 99 names no pair"),
    ):
        with pytest.raises(InvalidError, match=cause):
            here.store.calibrate(here.caller, bad)
    with here.as_agent(), pytest.raises(ForbiddenError):
        here.store.calibrate(here.caller, labels)
    assert here.store.threshold(here.caller).threshold == 0.35


def test_an_edited_memory_and_another_store_are_noticed(here):
    fill(here)
    labels = labelled(here.store.sample_pairs(here.caller))
    here.edit(1, content="Lunch is at noon")
    here.purge(2)
    result = here.store.calibrate(here.caller, labels)
    assert result.pairs == 28  # All pairs of the other eight.
    assert sorted("edited" in each for each in result.notices) == [False, True]
    key = labels[0].pair.split("-")
    foreign = replace(labels[0], pair="-".join([*key[:3], "0123abcd", key[4]]))
    with pytest.raises(InvalidError, match="another store"):
        here.store.calibrate(here.caller, [foreign])


def test_the_command_writes_and_reads_a_sheet_whose_texts_stay_text(here, cli):
    fill(here)
    for text in ("=SUM(A1:A9);=1+1", "007", "Größe 日本語\n-2"):
        here.set(text)
    cli("memory", "calibrate", "--write", "pairs.csv")
    path = cli.folder / "pairs.csv"
    assert path.read_bytes().startswith(b"\xef\xbb\xbfpair,related,first,second\r\n")
    rows = list(csv.reader(io.StringIO(path.read_text("utf-8-sig"))))[1:]
    texts = {row[3] for row in rows}
    assert {"Memory 11: =SUM(A1:A9);'=1+1", "Memory 12: 007", "Memory 13: Größe 日本語 -2"} <= texts

    labels = labelled([SampledPair(row[0], row[2], row[3]) for row in rows])
    sheet = "pair,related\n" + "".join(f"{each.pair},{each.related}\n" for each in labels)
    path.write_text(sheet)
    assert "exists" in cli.error("memory", "calibrate", "--write", "pairs.csv")
    assert path.read_text() == sheet
    [report] = cli("memory", "calibrate", "--read", "pairs.csv")
    assert cli("memory", "calibrate")[0]["threshold"] == report["after"]["threshold"] != 0.35
    assert cli("memory", "calibrate", "--reset")[0]["threshold"] == 0.35


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", ",;\t")
def test_a_sheet_is_read_as_a_spreadsheet_saves_it(tmp_path, encoding, separator):
    marks = ["Yes", " Y ", "1,0", "TRUE", "x", "no", "0", "FALSE", ""]
    rows = [["My labels"], [], ["Größe", "Related ", "note", "PAIR"], ["", "", "", ""]]
    rows += [['é; "a",\nb', mark, "0,5", f"pair-{at}"] for at, mark in enumerate(marks)]
    with (tmp_path / "a.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    expected = [Label(f"pair-{at}", at < 5, at + 5) for at in range(8)]
    assert label_sheet.read(tmp_path / "a.csv") == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no columns called"),
        ("pair,related\npair-1,maybe", "Row 2 has the label 'maybe'"),
        ("pair,related,related\n", "Two columns"),
        ('pair,related,first\npair-1-2-a,y,"open\npair-1-3-a,n,b', "Row 2 has a quotation mark"),
    ],
)
def test_an_unclear_sheet_is_refused(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InvalidError, match=cause):
        label_sheet.read(tmp_path / "a.csv")
