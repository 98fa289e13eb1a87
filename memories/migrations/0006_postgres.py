from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

STATEMENTS = (
    "CREATE EXTENSION IF NOT EXISTS vector",
    "CREATE TABLE memories_lastid (name text PRIMARY KEY, seq bigint NOT NULL)",
    "CREATE TABLE memories_keywords (passage integer PRIMARY KEY, terms tsvector NOT NULL)",
    "CREATE INDEX ON memories_keywords USING gin (terms) WITH (gin_pending_list_limit = 256)",
    "CREATE TABLE memories_signs (passage integer PRIMARY KEY, signs varbit NOT NULL)",
    # A session's descendants are a range in byte order.
    'ALTER TABLE memories_memory ALTER session TYPE text COLLATE "C"',
    'ALTER TABLE memories_shelf ALTER session TYPE text COLLATE "C"',
    # jsonb would respell numbers and reorder keys, and these are hashed and exported.
    "ALTER TABLE memories_memory ALTER extra TYPE text",
    "ALTER TABLE memories_version ALTER body TYPE text",
)


def adapt(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in STATEMENTS if editor.connection.vendor == "postgresql" else ():
        editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("memories", "0005_resident_index")]

    operations = [migrations.RunPython(adapt)]
