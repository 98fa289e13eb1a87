import uuid

import django.db.models.deletion
from django.db import migrations, models

import memories.records


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Block",
            fields=[
                ("number", models.IntegerField(primary_key=True, serialize=False)),
                ("rows", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("number", models.BigIntegerField(primary_key=True, serialize=False)),
                ("at", models.DateTimeField()),
                ("action", models.CharField(max_length=16)),
                ("memory", models.UUIDField(db_index=True)),
                ("version", models.PositiveIntegerField()),
                ("version_hash", models.CharField(blank=True, max_length=64)),
                ("actor", models.CharField(blank=True, max_length=150)),
                (
                    "actor_kind",
                    models.CharField(choices=memories.records.Writer.choices, max_length=16),
                ),
                (
                    "hash",
                    models.CharField(
                        help_text="Covers the hash of the event before it.", max_length=64
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="IndexState",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "generation",
                    models.BigIntegerField(
                        default=0, help_text="Changes when readers must reload."
                    ),
                ),
                (
                    "sequence",
                    models.BigIntegerField(default=0, help_text="Counts changes to passages."),
                ),
                (
                    "packed",
                    models.BigIntegerField(
                        default=0, help_text="The sequence that the blocks reflect."
                    ),
                ),
                (
                    "model",
                    models.CharField(
                        blank=True, help_text="What made every vector.", max_length=64
                    ),
                ),
                ("model_name", models.TextField(blank=True)),
                ("dimensions", models.PositiveIntegerField(default=0)),
                (
                    "resume_after",
                    models.BigIntegerField(default=0, help_text="How far a rebuild has come."),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Ledger",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("uuid", models.UUIDField(default=uuid.uuid4)),
                (
                    "head",
                    models.CharField(
                        default="0000000000000000000000000000000000000000000000000000000000000000",
                        help_text="The last event's hash.",
                        max_length=64,
                    ),
                ),
                ("events", models.BigIntegerField(default=0)),
                (
                    "sequence",
                    models.BigIntegerField(
                        default=0, help_text="Moves with every change, alerts and retrievals too."
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Tag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField(unique=True)),
            ],
        ),
        migrations.CreateModel(
            name="Workspace",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reference", models.TextField(unique=True)),
                (
                    "paths",
                    models.JSONField(
                        default=list, help_text="The checkouts that it was written from."
                    ),
                ),
                ("remotes", models.JSONField(default=list)),
            ],
        ),
        migrations.CreateModel(
            name="Passage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("document", models.BigIntegerField(db_index=True, null=True)),
                ("sequence", models.BigIntegerField(db_index=True)),
                ("position", models.IntegerField()),
                ("shelf", models.IntegerField()),
                ("flags", models.SmallIntegerField()),
                ("length", models.IntegerField()),
                ("written_at", models.FloatField()),
                ("visible_from", models.FloatField()),
                ("visible_until", models.FloatField()),
                ("start", models.IntegerField()),
                ("stop", models.IntegerField()),
                ("checksum", models.BigIntegerField()),
                ("terms", models.TextField()),
                ("vector", models.BinaryField(null=True)),
                ("tokens", models.BinaryField(null=True)),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("document__isnull", False), ("vector__isnull", True)),
                        fields=["document"],
                        name="passage_awaiting_vector",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Memory",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("owner", models.CharField(blank=True, default="", max_length=150)),
                (
                    "visibility",
                    models.CharField(
                        choices=memories.records.Visibility.choices,
                        default="private",
                        max_length=16,
                    ),
                ),
                (
                    "mode",
                    models.CharField(
                        choices=memories.records.Mode.choices, default="global", max_length=16
                    ),
                ),
                ("session", models.TextField(blank=True, default="")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("positive_score", models.FloatField(default=0.0)),
                ("negative_score", models.FloatField(default=0.0)),
                ("usage_count", models.BigIntegerField(default=0)),
                ("last_used_at", models.DateTimeField(blank=True, null=True)),
                ("restated_at", models.DateTimeField(blank=True, null=True)),
                (
                    "state",
                    models.CharField(
                        choices=memories.records.State.choices, default="live", max_length=16
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=memories.records.Kind.choices, default="fact", max_length=16
                    ),
                ),
                (
                    "written_by",
                    models.CharField(choices=memories.records.Writer.choices, max_length=16),
                ),
                ("anchored", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(db_index=True)),
                ("updated_at", models.DateTimeField()),
                ("valid_from", models.DateTimeField(blank=True, null=True)),
                ("valid_to", models.DateTimeField(blank=True, null=True)),
                ("superseded_by", models.UUIDField(blank=True, null=True)),
                ("version", models.PositiveIntegerField(default=1)),
                ("salt", models.CharField(editable=False, max_length=32)),
                (
                    "likeness",
                    models.BigIntegerField(
                        db_index=True,
                        editable=False,
                        help_text="A short hash that finds exact repeats.",
                    ),
                ),
                (
                    "tag_names",
                    models.JSONField(help_text="The tags, in the order they were given."),
                ),
                ("title", models.TextField(blank=True, default="")),
                ("source", models.TextField(blank=True, default="")),
                ("extra", models.JSONField(blank=True, default=dict)),
                ("metadata", models.TextField(blank=True, null=True)),
                ("content", models.TextField()),
                ("tags", models.ManyToManyField(related_name="memories", to="memories.tag")),
                (
                    "workspace",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="memories.workspace",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "memories",
            },
        ),
        migrations.CreateModel(
            name="Expiration",
            fields=[
                (
                    "memory",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="memories.memory",
                    ),
                ),
                (
                    "condition",
                    models.CharField(
                        choices=memories.records.Condition.choices, db_index=True, max_length=16
                    ),
                ),
                ("value", models.TextField()),
                ("starts_at", models.DateTimeField(blank=True, null=True)),
                ("ends_at", models.DateTimeField(blank=True, null=True)),
                ("max_uses", models.BigIntegerField(blank=True, null=True)),
                ("path", models.TextField(blank=True, default="")),
                ("fingerprint", models.CharField(blank=True, default="", max_length=64)),
                (
                    "workspace",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="memories.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Version",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("written_at", models.DateTimeField()),
                ("salt", models.CharField(max_length=32)),
                ("body", models.JSONField()),
                (
                    "memory",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="memories.memory",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("memory", "number"), name="one_version")
                ],
            },
        ),
        migrations.CreateModel(
            name="Shelf",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("owner", models.CharField(blank=True, default="", max_length=150)),
                (
                    "visibility",
                    models.CharField(
                        choices=memories.records.Visibility.choices,
                        default="private",
                        max_length=16,
                    ),
                ),
                (
                    "mode",
                    models.CharField(
                        choices=memories.records.Mode.choices, default="global", max_length=16
                    ),
                ),
                ("session", models.TextField(blank=True, default="")),
                (
                    "workspace",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="memories.workspace",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["session", "mode"], name="shelf_by_session")],
            },
        ),
    ]
