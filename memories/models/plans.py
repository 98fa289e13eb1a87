"""Retention plans, which are kept so that they can be applied and undone later."""

from django.db import models

from memories.models.scopes import Owned, OwnedQuerySet


class Plan(Owned):
    """What a retention policy would do to reach a budget."""

    PLANNED, APPLIED, UNDONE = "planned", "applied", "undone"
    # Under way, or interrupted.
    APPLYING, UNDOING = "applying", "undoing"

    state = models.CharField(max_length=16, default=PLANNED)
    created_at = models.DateTimeField()
    budget = models.JSONField()
    before = models.JSONField()
    after = models.JSONField()
    problem = models.TextField(blank=True)
    applied_up_to = models.BigIntegerField(
        null=True, help_text="The last step that was carried out, if some were not."
    )

    objects = OwnedQuerySet["Plan"].as_manager()

    def __str__(self) -> str:
        return f"Plan {self.id}"


class Step(models.Model):
    """What a plan does with one memory. It holds no text of the memory, and outlives its purge."""

    KEEP, EVICT, MERGE, ABSORB, PROPOSE = "keep", "evict", "merge", "absorb", "propose"

    plan = models.ForeignKey(Plan, models.CASCADE, related_name="steps")
    memory = models.BigIntegerField()
    version = models.PositiveIntegerField(help_text="The memory's, when the plan was made.")
    action = models.CharField(max_length=16)
    survivor = models.BigIntegerField(null=True, help_text="What it is, or may be, merged into.")
    reason = models.TextField()

    def __str__(self) -> str:
        return f"{self.action} {self.memory}"
