"""The settings of the web server. The other commands would start far slower with them."""

import secrets
from pathlib import Path
from urllib.parse import urlsplit

from memories.limits import PAGE_SIZE, REQUEST_BYTES
from miimemory.settings import *  # noqa: F403
from miimemory.settings import INSTALLED_APPS as OWN_APPS
from miimemory.settings import PUBLIC_URL

INSTALLED_APPS = [
    *OWN_APPS,
    "miimemory.web.apps.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    # Only for its copy of Swagger UI, which it would otherwise load from a CDN.
    "ninja",
]
MIDDLEWARE = [
    "miimemory.web.guards.Perimeter",
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "miimemory.web.access.Access",
]
ROOT_URLCONF = "miimemory.web.urls"
STATIC_URL = "/static/"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # Beside the apps, in a checkout and in an installed wheel alike.
        "DIRS": [Path(__file__).parents[2] / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "miimemory.explorer.shell.context",
            ]
        },
    }
]

# The server replaces this with the installation's own.
SECRET_KEY = secrets.token_urlsafe(48)
SESSION_ENGINE = "django.contrib.sessions.backends.signed_cookies"
CSRF_COOKIE_HTTPONLY = True
CSRF_FAILURE_VIEW = "miimemory.web.errors.forged"
# The explorer makes this at each start, for its sign-in link. A given TOKEN works beside it.
LINK_TOKEN = ""
# The link that the explorer hands to a browser has this one, which signs in only once.
OPENING_TOKEN = ""
# `explorer --require-login` sets the first, and the workers of `serve` the second.
REQUIRE_LOGIN = False
TEAM_SERVER = False

if PUBLIC_URL.lower().startswith("https://"):
    # A client that fakes the header gives away only its own secrets.
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]
    SECURE_HSTS_SECONDS = 365 * 86_400
    SECURE_HSTS_INCLUDE_SUBDOMAINS = True
    # The browsers' preload list takes whole domains, and is for their owners to ask for.
    SILENCED_SYSTEM_CHECKS = ["security.W021"]

DATA_UPLOAD_MAX_MEMORY_SIZE = REQUEST_BYTES
# A bulk action posts a field for each row, and a few of its own.
DATA_UPLOAD_MAX_NUMBER_FIELDS = PAGE_SIZE + 10
