"""Stored replies, which make it safe to send a request twice."""

from django.db import models


class Reply(models.Model):
    """What a request with an Idempotency-Key was answered, kept for its retries."""

    key = models.CharField(max_length=64, primary_key=True, help_text="Hashed with the member.")
    request = models.CharField(max_length=64, help_text="A hash of it.")
    status = models.PositiveSmallIntegerField()
    body = models.BinaryField(null=True, help_text="A purge erases it.")
    created_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.key
