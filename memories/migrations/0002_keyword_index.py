import secrets
import string

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def create_single_rows(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    apps.get_model("memories", "Ledger").objects.create()
    apps.get_model("memories", "IndexState").objects.create(generation=secrets.randbits(62))


def create_keyword_index(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    if editor.connection.vendor != "sqlite":
        return
    # Terms arrive analysed, with spaces between them, so nothing else may split one.
    characters = string.punctuation.replace("'", "''").replace('"', '""')
    editor.execute(
        "CREATE VIRTUAL TABLE memories_keywords USING fts5(terms, content=memories_passage,"
        f" content_rowid=id, detail=none, columnsize=0, tokenize=\"ascii tokenchars '{characters}'\")",
        params=None,
    )


class Migration(migrations.Migration):
    dependencies = [("memories", "0001_initial")]

    operations = [
        migrations.RunPython(create_single_rows),
        migrations.RunPython(create_keyword_index),
    ]
