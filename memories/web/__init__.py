"""Memories over HTTP: routes, forms and the admin's base. Only the web server imports this."""

import django_stubs_ext

# Lets ModelAdmin and ModelForm take their model as a type parameter at run time.
django_stubs_ext.monkeypatch()
