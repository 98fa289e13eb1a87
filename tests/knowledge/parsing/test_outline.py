"""The inputs are so long that quadratic code would take minutes or hours on them."""

import pytest

from knowledge.parsing import notes, risks, sections, syntax
from knowledge.parsing.outline import Symbol, enclosing, outline

FUNCTIONS = {
    "a.py": "def f():\n  %s",
    "a.js": "function f() { %s }",
    "a.ts": "function f() { %s }",
    "a.tsx": "function f() { %s }",
    "a.go": "package p\nfunc f() { %s }",
    "a.rb": "def f\n %s\nend",
    "a.rs": "fn f() { %s }",
    "a.java": "class A { void f() { %s; } }",
}


@pytest.mark.parametrize("path", FUNCTIONS)
def test_every_call_of_a_long_chain_is_found(path):
    names = [f"b{number}" for number in range(10_000)]
    found = outline(path, FUNCTIONS[path] % ("a" + "".join(f'.{name}("x")' for name in names)))
    assert sorted(call.name for call in found.calls) == sorted(names)
    assert not found.broken


@pytest.mark.parametrize(
    ("path", "unit"), [("a.go", "/*\n"), ("a.java", "a<\n"), ("a.py", "([\n"), ("a.py", "#a\n")]
)
def test_code_that_the_parser_is_slow_on_is_read_in_part(path, unit, monkeypatch):
    monkeypatch.setattr(syntax, "BASE_SECONDS", 0.1)
    monkeypatch.setattr(syntax, "SECONDS_PER_BYTE", 0)
    assert outline(path, FUNCTIONS[path] % ("a\n" + unit * 100_000 + "  b")).broken


def test_many_definitions_that_start_like_comments_are_cut():
    count = 100_000
    symbols = [Symbol(f"f{line}", "method", line, line) for line in range(1, count + 1)]
    pieces = list(sections.cut("A.java", "@Override void f() {}\n" * count, symbols))
    assert sum(piece.text.count("void") for piece in pieces) == count
    around = enclosing(symbols, range(count, 2 * count))
    assert (around[count], around[count + 1]) == (f"f{count}", "")


def test_a_risk_is_found_after_a_long_comment():
    [sign] = risks.signs("a.py", f"# {'hmac ' * 200_000}\nimport jwt")
    assert (sign.line, sign.evidence) == (2, "import jwt")


@pytest.mark.parametrize("unit", ["\n", "[", "[[" + "a" * 400, "](", "#", "`", "-"])
def test_a_long_repetitive_note_keeps_its_tags_and_headings(unit):
    found, labels = notes.read(f"---\ntags: tea\n---\n# Top\n\n{unit * (200_000 // len(unit))}x")
    assert (found.symbols[0].name, labels[0]) == ("Top", "tea")
