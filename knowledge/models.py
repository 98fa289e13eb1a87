"""The tables of a source's index. They have no rows in a store, and can be made again."""

from django.db import models


class Origin(models.Model):
    """The database's one row about its folder."""

    root = models.TextField()
    repository = models.TextField(
        blank=True, help_text="Its first commits, to tell it from another."
    )
    head = models.TextField(blank=True)
    edition = models.BigIntegerField(default=0, help_text="Changes whenever a file does.")
    complete = models.BooleanField(default=False, help_text="Whether every file was read once.")

    def __str__(self) -> str:
        return self.root


class File(models.Model):
    """A file of the source, with its outline."""

    path = models.TextField(unique=True)
    stamp = models.TextField(help_text="Its size and times, to spare reading it.")
    digest = models.TextField(blank=True, help_text="Its hash as git would give it.")
    skipped = models.TextField(blank=True, help_text="Why it is left out, if it is.")
    lines = models.IntegerField(default=0)
    broken = models.BooleanField(default=False, help_text="Whether only a part of it parsed.")
    symbols = models.JSONField(default=list)
    imports = models.JSONField(default=list)
    calls = models.JSONField(default=list)

    def __str__(self) -> str:
        return self.path


class Entry(models.Model):
    """A document of the search index: a piece of a file, or a commit."""

    ref = models.TextField(unique=True)
    path = models.TextField(blank=True, db_index=True, help_text="Empty for a commit.")
    line = models.IntegerField(default=0)
    text = models.TextField()
    labels = models.JSONField(default=list)
    touched = models.JSONField(default=list, help_text="The paths that a commit changed.")
    at = models.FloatField(default=0)
    useful = models.IntegerField(default=0)

    def __str__(self) -> str:
        return self.ref


class Pack(models.Model):
    """What a context pack, and the searches that went on from it, have given to an agent."""

    key = models.TextField(unique=True)
    edition = models.BigIntegerField()
    given = models.JSONField(help_text="Paths and refs.")

    def __str__(self) -> str:
        return self.key
