import pytest

from knowledge import querying, replies
from knowledge.catalogs import CATALOGS
from mcp_bridge.project_tools import TOPICS

ROUTES = {
    "django": (
        {
            "site/urls.py": """
                from django.urls import include, path, re_path
                extra = [re_path(r"^old/$", v)]
                urlpatterns = [path("shop/", include("shop.urls")), path("admin/", admin.site.urls)]
                urlpatterns += [path("x/", include(extra))]
            """,
            "shop/urls.py": "from django.urls import path\nurlpatterns = [path('<int:id>/', v)]",
        },
        ["/shop/<int:id>/", "/admin/…", "/x/old/"],
    ),
    "flask": (
        {
            "app.py": """
                from flask import Flask
                import views
                app = Flask(__name__)
                app.register_blueprint(views.bp, url_prefix="/v2")
            """,
            "views.py": """
                from flask import Blueprint
                bp = Blueprint("a", __name__, url_prefix="/v1")
                @bp.route("/tea", methods=["GET", "POST"])
                def tea(): pass
                @cache.get("/not-a-route")
                def other(): pass
            """,
        },
        ["GET /v2/tea", "POST /v2/tea"],
    ),
    "fastapi": (
        {
            "main.py": """
                from fastapi import FastAPI
                from items import router as items
                app = FastAPI()
                app.include_router(items, prefix="/api")
            """,
            "items.py": """
                from fastapi import APIRouter
                router = APIRouter(prefix="/items")
                @router.put("/{id}")
                async def put(): pass
            """,
        },
        ["PUT /api/items/{id}"],
    ),
    "express": (
        {
            "app.js": """
                const express = require('express'), app = express()
                const users = require('./users')
                app.use('/users', auth(), users)
                // app.get('/gone', h)
                app.route('/a').get(h).post(h)
                client.get('/not-a-route', h)
            """,
            "users.js": "const r = require('express').Router()\nr.delete('/:id', h)",
        },
        ["GET /a", "POST /a", "DELETE /users/:id"],
    ),
    "next": (
        {
            "package.json": '{"dependencies": {"next": "15"}}',
            "app/(shop)/[id]/page.tsx": "export default 1",
            "app/api/route.ts": "export async function POST() {}",
            "pages/_app.tsx": "1",
            "pages/blog/index.tsx": "1",
        },
        ["GET /[id]", "POST /api", "GET /blog"],
    ),
    "remix": (
        {
            "package.json": '{"dependencies": {"@remix-run/node": "2"}}',
            "app/routes/_auth.users.$id.tsx": "export const loader = 1\nexport const action = 1",
        },
        ["GET /users/:id", "POST /users/:id"],
    ),
    "rails": (
        {
            "config/routes.rb": """
                Rails.application.routes.draw do
                  root "home#index"
                  namespace :admin do
                    resources :stories, only: %i[index show] do
                      post "hide"
                      member { get :preview }
                    end
                  end
                  get "/about" => "pages#about"
                end
            """
        },
        [
            *("GET /", "GET /admin/stories", "GET /admin/stories/:id"),
            *("POST /admin/stories/:story_id/hide", "GET /admin/stories/:id/preview", "GET /about"),
        ],
    ),
    "go": (
        {
            "main.go": """
                package main
                import "net/http"
                func main() {
                    mux.HandleFunc("GET /a/{id}", h)
                    cache.Get("/not-a-route", &out)
                    v1 := r.Group("/v1")
                    v1.POST("/b", h)
                    r.HandleFunc("/c", h).Methods(http.MethodPut)
                    r.Route("/d", func(r chi.Router) { r.With(auth).Get("/e", h) })
                }
            """
        },
        ["GET /a/{id}", "POST /v1/b", "PUT /c", "GET /d/e"],
    ),
}


@pytest.fixture(autouse=True)
def without_model(settings):
    settings.EMBEDDINGS = "none"


@pytest.mark.parametrize("framework", ROUTES)
def test_routes(project, framework):
    files, wanted = ROUTES[framework]
    project.write(files).analyze()
    assert [
        " ".join(filter(None, each)) for each in project.listed("routes", "method", "name")
    ] == wanted


def test_the_catalogs_of_a_small_project(shop):
    assert list(CATALOGS) == TOPICS
    assert shop.listed("blast", "file", "kind", name="round_cents") == [
        ("billing/mail.py", "dependant"),
        ("tests/test_totals.py", "test"),
    ]
    assert shop.listed("impact", "name", "file", "line") == [("security", "login.py", 1)]
    assert shop.listed("workflows", "name", "kind", "runs") == [("make test", "test", "pytest -q")]
    assert shop.listed("product", "says") == [("Shop sells tea to cafes by the crate.",)]
    assert ("invoice", "Invoice") in shop.listed("domain", "name", "as_in")
    assert ("Python indent", "4 spaces") in shop.listed("style", "name", "says")
    assert shop.rows("routes") == shop.rows("docker") == shop.rows("shopify") == []

    shop.write(
        {"core/a.py": "import login", "login.py": "import core.a", "top/b.py": "import login"}
    )
    assert shop.listed("sitemap", "file", "changed")[0] == ("core/a.py", "not committed")
    layers = dict(shop.listed("architecture", "name", "layer"))
    assert layers == {"., core": None, ".": 0, "core": 0, "top": 1, "billing": 0}
    for rows in querying.everything(shop.here.caller).values():
        for row in rows:
            assert 1 <= row["line"] <= (shop.root / row["file"]).read_text().count("\n") + 1


def test_configs_and_a_shopify_app(project):
    project.write(
        {
            "compose.yaml": "services:\n  web:\n    build: .\n  db:\n    image: postgres:18\n",
            "shopify.app.toml": """
                name = "tea"
                [access_scopes]
                scopes = "read_orders,write_products"
                [[webhooks.subscriptions]]
                topics = ["orders/paid"]
                uri = "/paid"
            """,
            "extensions/a/shopify.extension.toml": '[[extensions]]\ntype = "ui"\nhandle = "off"',
            "sections/hero.liquid": '<p>\n{% schema %}{"name": "Hero"}{% endschema %}',
            "pyproject.toml": 'project.dependencies = ["django>=5"]\n[tool.ruff]\nline-length = 99',
        }
    ).analyze()
    assert project.listed("docker", "name", "image", "line")[1] == ("db", "postgres:18", 4)
    assert project.listed("shopify", "kind", "name", "line") == [
        ("app", "tea", 1),
        ("scope", "read_orders", 3),
        ("scope", "write_products", 3),
        ("webhook", "orders/paid", 5),
        ("extension", "off", 3),
        ("theme section", "hero", 2),
    ]
    assert project.listed("stack", "name", "version") == [("django", ">=5")]
    assert project.listed("style", "name", "says") == [("ruff", "line-length 99")]


@pytest.mark.parametrize(
    "text", ["[1]", "{", '{"scripts": 1, "services": [], "jobs": {"a": 1}}', "a: &a [*a]"]
)
def test_a_config_that_is_wrong_gives_no_rows(project, text):
    names = ("package.json", "compose.yml", "pyproject.toml", ".github/workflows/a.yml")
    project.write(dict.fromkeys(names, text)).analyze()
    found = querying.everything(project.here.caller)
    assert found["stack"] == found["workflows"] == found["docker"] == []


def test_a_reply_keeps_to_its_budget_and_brings_the_memories_of_its_files(shop):
    shop.write({"a.py": "".join(f"def f{n}(): pass\n" for n in range(300))})
    made = shop.here.set("These are placeholders", files=["a.py"])
    reply = shop(querying.query, "symbols")
    assert replies.size(reply) <= 2800
    assert len(reply["rows"]) + reply["omitted"] == 305
    assert reply["memories"][0]["id"] == made
