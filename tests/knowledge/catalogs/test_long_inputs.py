"""Each catalog finds a plain row beside text that is long, repetitive or deeply nested."""

from knowledge.catalogs import CATALOGS
from knowledge.index import sources
from knowledge.index.snapshot import Snapshot

MANY = 100_000
DJANGO = "from django.urls import path\nurlpatterns = [path('ok', v)]\n"
FLASK = "import flask\napp = flask.Flask()\n@app.get('/ok')\ndef ok(): pass\n"
EXPRESS = "const express = require('express')\nrouter.get('/ok', h)\n"
GO = 'package p\nimport "net/http"\nfunc f() { r.GET("/ok", h) }\n'
README = "# ok\n\nIt sells tea to cafes.\n\n"
LISTS = "".join(f"l{n} = [{f'*l{n + 1},' * 30}]\n" for n in range(10))
DEPENDENCIES = "".join(f'"d{n}": "1",\n' for n in range(30_000))
BESIDE_OK = {"compose.yml": "services: {ok: {}}", "package.json": '{"dependencies": {"ok": "1"}}'}

CASES = {
    "django chain": ("routes", "urls.py", f"{DJANGO}urlpatterns += [path('a', a{'.b()' * 400})]"),
    "django sum": ("routes", "urls.py", f"{DJANGO}urlpatterns += []{' + []' * 1500}"),
    "django lists": ("routes", "urls.py", f"{DJANGO}urlpatterns += l0\n{LISTS}"),
    "flask chain": ("routes", "app.py", f"{FLASK}x = a{'.b()' * 400}"),
    "flask circle": ("routes", "app.py", FLASK + "app.register_blueprint(app)\n" * 100),
    "express circle": ("routes", "app.js", EXPRESS + "router.use(router)\n" * 100),
    "express line": ("routes", "app.js", f"{EXPRESS}`{'a = a.use(' * 30_000}`"),
    "express comments": ("routes", "app.js", EXPRESS + "`\n" + "/*\n" * MANY + "`"),
    "go word": ("routes", "a.go", f"{GO}// {'a' * 3 * MANY}"),
    "rails blocks": (
        "routes",
        "config/routes.rb",
        "get 'ok'\n" + "resources :a, :b, :c, :d, only: [] do\n" * 19 + "end\n" * 19,
    ),
    "json quotes": ("stack", "a/package.json", '"' + '\\"' * MANY),
    "json comments": ("stack", "a/package.json", "/* " * MANY),
    "json keys": ("stack", "a/package.json", f'{{"dependencies": {{{DEPENDENCIES}}}}}'),
    "toml key": ("stack", "pyproject.toml", "a." * MANY + "a = 1"),
    "yaml depth": ("docker", "a/compose.yml", "[" * MANY + "]" * MANY),
    "ci line": (
        "workflows",
        ".gitlab-ci.yml",
        f"a:\n  steps:\n  - run: test{'/' * 3 * MANY} $\n  - run: make test ok",
    ),
    "blank lines": ("patterns", "a.py", "@ok\ndef f(): pass\n" * 3 + "\n" * 3 * MANY + "a"),
    "readme brackets": ("product", "README.md", README + "![" * MANY + "[](" * MANY),
    "readme comments": ("product", "README.md", README + "<!--" * MANY),
    "schemas": ("shopify", "sections/ok.liquid", "{% schema %}" * MANY),
}


def test_a_long_input_beside_a_plain_row(project, settings):
    settings.EMBEDDINGS = "none"
    project.write(BESIDE_OK).analyze()
    source = sources.project(project.here.caller)
    for case, (topic, path, text) in CASES.items():
        # The text is handed in directly, since indexing it for search would take most of the time.
        rows = CATALOGS[topic].rows(Snapshot(source, {path: text}))
        assert any(row["name"].endswith("ok") for row in rows), case
