"""Measurements of the product. docs/benchmarks.md gives their method and figures."""

import os

os.environ["DJANGO_SETTINGS_MODULE"] = "miimemory.web.settings"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import django

django.setup()
