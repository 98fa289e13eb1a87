from django.contrib.admin import apps


class AdminConfig(apps.AdminConfig):
    default_site = "miimemory.web.site.Site"
