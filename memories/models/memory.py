"""A memory as it is now, with its tags and its expiration."""

import uuid
from collections.abc import Collection, Iterable
from dataclasses import fields
from datetime import datetime
from typing import Any, Self

from django.db import models
from django.db.models import Exists, F, OuterRef, Q

from memories.callers.caller import Caller
from memories.errors import NotFoundError
from memories.limits import LARGEST_INTEGER
from memories.models.scopes import Scoped, ScopedQuerySet, Workspace
from memories.records import UNPUBLISHED, Body, Condition, Expiry, Kind, State, Writer
from memories.text.codec import decode

# The fields of a Body that are columns of the same name: as JSON or null, and as they are.
JSON_FIELDS: dict[str, Any] = {
    each.name: each.type
    for each in fields(Body)
    if each.name in {"files", "commits", "verdict", "proposal"}
}
PLAIN_FIELDS = [
    each.name
    for each in fields(Body)
    if each.name not in {"tags", "mode_ref", "expiration", *JSON_FIELDS}
]
RESIDENT = Q(anchored=True) | Q(kind=Kind.RULE.value) | Q(kind=Kind.PROCEDURE.value)
"""Selects the memories that every context starts with."""
QUOTATION = Q(state__in=sorted(UNPUBLISHED), proposal__has_key="conversation")


class Tag(models.Model):
    """A tag's name, which all the memories that have it share."""

    name = models.TextField(unique=True)

    def __str__(self) -> str:
        return self.name


class MemoryQuerySet(ScopedQuerySet["Memory"]):
    def visible_to(self, caller: Caller) -> Self:
        rows = super().visible_to(caller)
        return rows.without_quotations() if caller.stranger else rows

    def whole(self) -> Self:
        """Also fetch the related rows that `Memory.body` reads."""
        return self.select_related("workspace", "expiration__workspace")

    def one(self, memory_id: int) -> "Memory":
        """The whole memory with this id. Raises NotFoundError if it is not among these."""
        if abs(memory_id) < LARGEST_INTEGER:
            for memory in self.whole().filter(id=memory_id):
                return memory
        raise NotFoundError(f"There is no memory {memory_id}; search to find the right id.")

    def workspaces(self) -> models.QuerySet[Workspace]:
        """The workspaces that these memories, or their file conditions, belong to."""
        return Workspace.objects.filter(
            Q(id__in=self.values("workspace")) | Q(id__in=self.values("expiration__workspace"))
        )

    def held_by(self, reference: str) -> Self:
        """Those that belong to this workspace, or whose file condition does.

        Subqueries let the database use its indexes, where joins would make it read every memory.
        """
        workspace = Workspace.objects.filter(reference=reference)
        conditions = Expiration.objects.filter(workspace__in=workspace).values("memory")
        return self.filter(Q(workspace__in=workspace) | Q(id__in=conditions))

    def quotations(self) -> Self:
        """Those for which `Body.is_quotation` holds."""
        return self.filter(QUOTATION)

    def without_quotations(self) -> Self:
        return self.exclude(QUOTATION)

    def tagged(self, tags: Iterable[str]) -> Self:
        """Those that have every one of `tags`."""
        links = Memory.tags.through.objects.filter(memory=OuterRef("id"))
        return self.filter(*(Exists(links.filter(tag__name=tag)) for tag in tags))

    def newest_first(self, demoted_tags: Collection[str] = ()) -> Self:
        """Order by age, but put those with any of `demoted_tags` after all the others."""
        links = Memory.tags.through.objects.filter(
            memory=OuterRef("id"), tag__name__in=demoted_tags
        )
        return self.order_by(*([Exists(links)] if demoted_tags else []), "-created_at", "-id")

    def live(self, now: datetime) -> Self:
        """Those that are open and not expired, leaving aside file conditions.

        This is `expirations.window` in SQL, and a property test checks that the two agree.
        """
        return self.filter(
            Q(expiration__starts_at=None) | Q(expiration__starts_at__lte=now),
            Q(expiration__ends_at=None) | Q(expiration__ends_at__gt=now),
            Q(expiration__max_uses=None) | Q(expiration__max_uses__gt=F("usage_count")),
            state=State.LIVE,
        )


class Memory(Scoped):
    """The present version of a memory.

    Except for its counters, it is changed only through `memories.write.apply`.
    """

    uuid = models.UUIDField(unique=True, default=uuid.uuid4, editable=False)
    positive_score = models.FloatField(default=0.0)
    negative_score = models.FloatField(default=0.0)
    usage_count = models.BigIntegerField(default=0)
    last_used_at = models.DateTimeField(null=True, blank=True)
    restated_at = models.DateTimeField(null=True, blank=True)
    written_in = models.TextField(  # noqa: DJ001 (added in place)
        null=True, blank=True, help_text="The workspace that a session's memory was saved from."
    )

    state = models.CharField(max_length=16, choices=State.choices, default=State.LIVE.value)
    kind = models.CharField(max_length=16, choices=Kind.choices, default=Kind.FACT.value)
    written_by = models.CharField(max_length=16, choices=Writer.choices)
    anchored = models.BooleanField(default=False)
    created_at = models.DateTimeField(db_index=True)
    updated_at = models.DateTimeField()
    valid_from = models.DateTimeField(null=True, blank=True)
    valid_to = models.DateTimeField(null=True, blank=True)
    superseded_by = models.UUIDField(null=True, blank=True)

    version = models.PositiveIntegerField(default=1)
    salt = models.CharField(max_length=32, editable=False)
    likeness = models.BigIntegerField(
        db_index=True, editable=False, help_text="A short hash that finds exact repeats."
    )

    tags = models.ManyToManyField(Tag, related_name="memories")
    tag_names = models.JSONField(help_text="The tags, in the order they were given.")
    title = models.TextField(blank=True, default="")
    source = models.TextField(blank=True, default="")
    extra = models.JSONField(blank=True, default=dict)
    metadata = models.TextField(null=True, blank=True)  # noqa: DJ001 (null and "" both print)
    content = models.TextField()
    files = models.JSONField(null=True, blank=True)
    commits = models.JSONField(null=True, blank=True)
    written_at_commit = models.TextField(null=True, blank=True)  # noqa: DJ001 (added in place)
    written_on_branch = models.TextField(null=True, blank=True)  # noqa: DJ001 (added in place)
    verdict = models.JSONField(null=True, blank=True)
    proposal = models.JSONField(null=True, blank=True)

    objects = MemoryQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "memories"
        indexes = (
            models.Index(fields=["usage_count"], condition=Q(usage_count__gt=0), name="most_used"),
            models.Index(fields=["kind"], condition=RESIDENT, name="resident"),
            models.Index(
                fields=["superseded_by"], condition=Q(superseded_by__isnull=False), name="successor"
            ),
        )

    def __str__(self) -> str:
        return f"Memory {self.id}"

    @property
    def expiry(self) -> Expiry | None:
        return self.expiration.expiry if hasattr(self, "expiration") else None

    @property
    def body(self) -> Body:
        """What this version says, as a plain value."""
        return Body(
            tags=tuple(self.tag_names),
            mode_ref=self.workspace.reference if self.workspace else self.session or None,
            expiration=self.expiry,
            **{name: getattr(self, name) for name in PLAIN_FIELDS},
            **{
                name: decode(kind, stored, name)
                for name, kind in JSON_FIELDS.items()
                if (stored := getattr(self, name))
            },
        )


class Expiration(models.Model):
    """An `Expiry`, as a row."""

    memory = models.OneToOneField(Memory, models.CASCADE, primary_key=True)
    condition = models.CharField(max_length=16, choices=Condition.choices, db_index=True)
    value = models.TextField()
    starts_at = models.DateTimeField(null=True, blank=True)
    ends_at = models.DateTimeField(null=True, blank=True)
    max_uses = models.BigIntegerField(null=True, blank=True)
    path = models.TextField(blank=True, default="")
    workspace = models.ForeignKey(
        Workspace, models.PROTECT, null=True, blank=True, related_name="+"
    )
    fingerprint = models.CharField(max_length=64, blank=True, default="")

    def __str__(self) -> str:
        return f"{self.condition} {self.value}"

    @property
    def expiry(self) -> Expiry:
        return Expiry(
            self.condition,
            self.value,
            self.starts_at,
            self.ends_at,
            self.max_uses,
            self.path,
            self.workspace.reference if self.workspace else "",
            self.fingerprint,
        )
