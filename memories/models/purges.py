"""The record that lets an interrupted purge be finished."""

from django.db import models

from memories.models.scopes import Owned, OwnedQuerySet


class UnfinishedPurge(Owned):
    """A memory that is deleted, but whose text may still be in the store's free pages or log."""

    memory_id = models.BigIntegerField(primary_key=True)
    copies = models.JSONField(help_text="Notices of the vaults and backups that hold its text.")

    objects = OwnedQuerySet["UnfinishedPurge"].as_manager()

    def __str__(self) -> str:
        return f"Purge of memory {self.memory_id}"
