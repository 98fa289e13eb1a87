"""The table of alerts."""

import uuid

from django.db import models
from django.utils import timezone

from memories.models.scopes import Owned, OwnedQuerySet


class Alert(Owned):
    """A reminder that waits for a session, and is deleted once it has been delivered."""

    uuid = models.UUIDField(unique=True, default=uuid.uuid4, editable=False)
    session = models.TextField(db_index=True)
    content = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    objects = OwnedQuerySet["Alert"].as_manager()

    def __str__(self) -> str:
        return f"Alert {self.id}"
