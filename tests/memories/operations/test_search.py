from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memories.errors import InvalidError
from memories.models import Memory
from memories.search import ranking
from tests.support import STORES

pytestmark = STORES

FACTS = [
    "Deploys go out from main, on Tuesdays",
    "The user prefers tabs over spaces",
    "Database migrations must be reversible",
    "JWT tokens expire after 15 minutes",
    "The API rate limit is 100 requests per minute",
]
LITERALS = {
    "2031-04-09": ["The certificate ends on 2031-04-09", "The domain ends on 2031-09-04"],
    "pre-commit": ["Run pre-commit first", "Commit the pre release notes"],
    "std::vec": ["Import std::vec in the parser", "A vec of std strings"],
    "it's": ["Friday: it's frozen", "Its size is fixed"],
    '"': ['Quote names with " in SQL'],
    "NOT": ["Use NOT EXISTS in SQL filters", "It is not allowed"],
    "*": ["Never select * from orders"],
    "C": ["The driver is written in C"],
    "C++": ["The engine is written in C++"],
    "C#": ["The launcher is written in C#"],
    "http request": ["parseHttpRequest is slow"],
    "jwt.py": ["Checks are in src/auth/jwt.py", "Sign a jwt in util.py"],
    "备份": ["部署前必须备份数据库", "每周检查设备和身份"],
    "cafe": ["Meet at the café"],
    "da nang": ["The office is in Đà Nẵng"],
    "migrating": ["Migrations run at start"],
}


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("when do we release?", 1),
        ("indentation", 2),
        ("can schema changes be undone", 3),
        ("throttling", 5),
    ],
)
def test_a_memory_is_found_by_meaning_alone(here, question, answer):
    here.load([{"content": each} for each in FACTS])
    assert here.ids(question)[0] == answer


@pytest.mark.parametrize("embeddings", ["", "none"], ids=["hybrid", "keywords"])
def test_the_memory_with_the_very_text_leads(here, settings, embeddings):
    settings.EMBEDDINGS = embeddings
    here.load([{"content": text} for texts in LITERALS.values() for text in texts])
    leaders = {query: here.search(query).hits[0].record.body.content for query in LITERALS}
    assert leaders == {query: texts[0] for query, texts in LITERALS.items()}


@given(
    text=st.text(
        st.characters(codec="utf-8", exclude_characters="\0") | st.sampled_from("\"'*^():- "),
        max_size=30,
    )
)
def test_any_text_can_be_stored_and_asked_for(here, text):
    memory = here.set(f"marker {text}")
    assert here.show(memory).body.content == f"marker {text}".strip()
    assert memory in here.ids(f"{text} marker", limit=1000)
    assert all(-1 < hit.score < 2 for hit in here.search(text).hits)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"text": "x" * (16 * 1024 + 1)}, "16 KiB"),
        ({"text": "a\0"}, "NUL"),
        ({"text": "\ud800"}, "UTF-8"),
        ({"limit": 10_001}, "10,000"),
        ({"offset": -1}, "offset"),
    ],
)
def test_a_bad_query_is_refused(here, fields, cause):
    with pytest.raises(InvalidError, match=cause):
        here.search(**fields)


def test_an_unrelated_question_finds_and_spends_nothing(here):
    here.load(
        [
            {"content": each, "expiration_condition": "usage", "expiration_value": 1}
            for each in FACTS
        ]
    )
    assert here.ids("what is the recipe for banana bread") == []
    assert len(here.ids("what is the recipe for banana bread", tags=["note"])) == len(FACTS)


def test_every_tag_must_be_present_and_a_negative_tag_only_demotes(here):
    best, other = (
        here.set("Redis runs on port 6380", "infra", "old"),
        here.set("The port of the web app", "infra"),
    )
    assert (
        here.ids("redis port", tags=["Infra", "old"]) == here.ids(tags=["infra", "old"]) == [best]
    )
    assert here.ids("redis port") == [best, other]
    assert here.ids("redis port", negative_tags=["old"]) == [other, best]
    newest = here.set("Unrelated", "old")
    assert here.ids(negative_tags=["old"]) == [other, newest, best]


def test_hits_gain_by_their_rank_on_the_page_and_show_the_counters_before(here):
    here.load([{"content": each} for each in FACTS])
    page = here.search(limit=2, offset=1).hits
    assert [(hit.record.id, hit.record.usage_count) for hit in page] == [(4, 0), (3, 0)]
    here.tags()
    counters = [
        (here.show(each).usage_count, here.show(each).positive_score) for each in (5, 4, 3, 2)
    ]
    assert counters == [(0, 0), (1, 1.0), (1, 0.5), (0, 0)]


def test_pages_join_up(here):
    here.load(
        [{"content": f"Service {name} has {n} replicas"} for n, name in enumerate("abcdefghijkl")]
    )
    whole = here.ids("replicas of service c", limit=12)
    Memory.objects.update(positive_score=0)
    assert here.ids("replicas of service c", limit=4, offset=8) == whole[8:]
    assert here.ids("replicas", offset=10**9) == []


@pytest.mark.parametrize(
    "hidden",
    [
        {"expiration_condition": "time", "expiration_value": "2020-01-01"},
        {"expiration_condition": "file_exist", "expiration_value": "gone"},
        {"mode": "workspace", "mode_ref": "elsewhere"},
    ],
    ids=["expired", "file", "scope"],
)
def test_filters_apply_before_the_cut(here, hidden):
    weak = here.set("Shipping needs a sign-off before any release")
    here.load(
        [{"content": "How we deploy to production", "metadata": n, **hidden} for n in range(2500)]
    )
    assert here.ids("How we deploy to production", here=True) == [weak]


def test_the_end_of_a_long_note_is_found_and_shown(here):
    filler = " ".join(
        f"Item {n} of the agenda covered office seating and lunch." for n in range(200)
    )
    here.load([{"content": each} for each in FACTS])
    note = here.set(f"{filler} The signing certificate must be renewed every March.")
    hit = here.search("when does the cert lapse?").hits[0]
    assert hit.record.id == note
    assert "renewed every March" in hit.passage
    assert len(hit.passage) <= 400


def test_long_memories_do_not_crowd_out_short_ones(here, settings):
    settings.EMBEDDINGS = "none"
    here.load([{"content": f"Backups of volume {n} run nightly.\n\n" * 7000} for n in range(2)])
    short = here.set(
        "The backups are kept for a month in the archive bucket, which only operations can read"
    )
    assert short in here.ids("nightly backups")


@pytest.mark.parametrize(
    ("old", "new", "questions"),
    [
        (
            "we use npm",
            "we moved from npm to pnpm",
            ["npm", "we use npm", "which package manager do we use?"],
        ),
        *(
            ("we use npm", new, ["we use npm", "which package manager do we use?"])
            for new in [
                "Last week we finally went from npm to pnpm, because installs were slow",
                "The frontend moved from npm to pnpm",
                "npm was replaced by pnpm",
                "pnpm replaced npm",
                "don't use npm, use pnpm",
                "we switched to pnpm",
                "we use pnpm now",
            ]
        ),
        ("The database is MySQL", "We migrated from MySQL to Postgres", ["which database?"]),
        (
            "The API listens on port 8080",
            "The API port changed from 8080 to 9090",
            ["what does the API listen on?"],
        ),
        ("We use npm as the package manager", "We moved from npm to pnpm", ["package manager"]),
        (
            "The rate limit is 100 a minute",
            "The rate limit is 500 a minute",
            ["rate limit", "throttling"],
        ),
        ("The user prefers tabs", "The user now prefers spaces", ["what does the user prefer"]),
        (
            "Tests run with jest",
            "We no longer use jest; tests run with vitest",
            ["how do tests run"],
        ),
    ],
)
def test_a_correction_leads_however_often_the_old_fact_was_recalled(here, old, new, questions):
    here.load([{"content": each} for each in FACTS[:4]])
    first = here.set(old)
    for _ in range(30):
        here.ids(old)
    second = here.set(new)
    for question in questions:
        assert here.ids(question)[:2] == [second, first], question


@pytest.mark.parametrize("mode", ["global", "session"])
@pytest.mark.parametrize(
    "newer",
    [
        "The production rate limit is 500 requests per minute",
        "We raised the rate limit from 100 requests per minute to 1000 in production",
        "We raised the production rate limit from 100 to 500 requests per minute at the edge",
    ],
)
def test_a_newer_fact_about_something_else_does_not_lead(here, mode, newer):
    staging = here.set("The staging rate limit is 100 requests per minute", mode=mode)
    production = here.set(newer, mode=mode)
    assert here.ids("what is the staging rate limit?") == [staging, production]
    assert here.ids("what is the production rate limit?") == [production, staging]


def test_the_latest_statement_counts_even_if_it_is_a_repeat(here):
    first = here.set("We deploy on Tuesdays")
    second = here.set("We deploy on Thursdays now")
    assert here.ids("when do we deploy?") == [second, first]
    assert here.set("We deploy on Tuesdays") == first
    assert here.ids("when do we deploy?") == [first, second]


def test_a_workspace_corrects_a_global_fact_but_not_another_workspaces(here):
    general = here.set("we use npm")
    theirs = here.set("we use npm", mode="workspace", mode_ref="theirs")
    ours = here.set("we moved from npm to pnpm", mode="workspace")
    assert here.ids("we use npm", here=True) == [ours, general]
    here.forget(general)
    assert here.ids("we use npm") == [theirs, ours]


def test_feedback_breaks_ties_and_no_more(here):
    here.load(
        [
            {
                "content": "Redis runs on port 6380",
                "metadata": n,
                "positive_score": score,
                "created_at": "2026-01-01",
            }
            for n, score in enumerate([3, 0])
        ]
    )
    here.load([{"content": "The web app runs on port 8000", "positive_score": 1e9}])
    assert here.ids("redis port") == [1, 2, 3]
    assert (
        abs(ranking.feedback(1e9, 0))
        <= ranking.WEIGHTS["feedback"]
        >= abs(ranking.feedback(0, 1e9))
    )


def test_in_a_session_the_reply_gains_from_the_question(here):
    turns = [
        "The build is green",
        "Which region hosts the billing database?",
        "It is hosted in Frankfurt",
        "Lunch is late",
    ]
    for mode in ("session", "workspace"):
        here.load([{"content": each, "mode": mode} for each in turns])
    told, listed = (
        next(
            hit
            for hit in here.search(
                "billing database region", mode=mode, tags=["note"], explain=True
            ).hits
            if "Frankfurt" in hit.record.body.content
        )
        for mode in ("session", "workspace")
    )
    assert told.parts["reply"] > 0 < told.parts["neighbours"]
    assert told.score > listed.score + 0.2
    assert told.score == pytest.approx(sum(told.parts.values()))


@pytest.mark.parametrize(
    ("when", "answer"), [("in March", 1), ("on 9 July, 2025", 2), ("2025-11", 3), ("yesterday", 4)]
)
def test_a_date_in_the_question_points_to_when_it_was_written(here, when, answer):
    yesterday = (datetime.now(UTC) - timedelta(days=1)).isoformat()
    dates = ["2025-03-10", "2025-07-09", "2025-11-20", yesterday, "2024-01-01"]
    names = ["billing", "search", "login", "export", "upload"]
    here.load(
        [
            {"content": f"An outage hit {name}", "created_at": date}
            for name, date in zip(names, dates, strict=True)
        ]
    )
    assert here.ids(f"which outage happened {when}?")[0] == answer


def test_tags_count_live_memories_and_match_by_text_and_meaning(here):
    here.set("one", "postgres", "zoo")
    here.set("two", "postgres", "databases-old")
    here.forget(here.set("three", "postgres", "gone"))
    assert list(here.tags().items()) == [("databases-old", 1), ("postgres", 2), ("zoo", 1)]
    assert here.tags("Database") == {"databases-old": 1, "postgres": 2}
    assert here.tags("oo") == {"zoo": 1}
