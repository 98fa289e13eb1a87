from django.db import models

from memories.models import Memory


class Origin(models.Model):
    """The plain line that a memory came from, so that importing that line again adds nothing."""

    memory = models.OneToOneField(Memory, models.CASCADE, primary_key=True, related_name="+")
    key = models.CharField(max_length=32, db_index=True)

    def __str__(self) -> str:
        return self.key


class Receipt(models.Model):
    """An alert that was imported. It outlives the alert, so that none is delivered twice."""

    alert = models.UUIDField(primary_key=True)

    def __str__(self) -> str:
        return str(self.alert)


class Adoption(models.Model):
    """How far the Rust tool's tables in this file have been read. There is at most one row."""

    last_memory = models.BigIntegerField(default=0)
    last_alert = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return f"Adopted up to memory {self.last_memory}"
