"""The threshold for related memories that a person's labels gave."""

from django.db import models

from memories.search.models import IndexState

USUAL_THRESHOLD = 0.35
"""The cosine from which two memories count as alike in meaning, unless the store is calibrated."""


class Calibration(models.Model):
    """One embedding model's threshold. Another model's cosines are on another scale."""

    model = models.CharField(max_length=64, primary_key=True, help_text="As in the index's state.")
    threshold = models.FloatField()

    def __str__(self) -> str:
        return f"Related from {self.threshold}"

    @classmethod
    def threshold_for(cls, state: IndexState) -> float:
        """The threshold for the vectors that the index has."""
        found = cls.objects.filter(model=state.model).first()
        return found.threshold if found else USUAL_THRESHOLD
