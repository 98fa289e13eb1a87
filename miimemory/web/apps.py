"""Installs Django's admin with this project's site in place of the default one."""

from django.contrib.admin import apps


class AdminConfig(apps.AdminConfig):
    default_site = "miimemory.web.site.Site"
