"""The tables of the search index. All of it is derived, and `reindex` makes it again."""

from typing import TYPE_CHECKING, Any

from django.db import models

from memories.database import execute

if TYPE_CHECKING:
    from weights.encoder import Encoder


class IndexState(models.Model):
    """The index's one row about itself."""

    generation = models.BigIntegerField(default=0, help_text="Changes when readers must reload.")
    sequence = models.BigIntegerField(default=0, help_text="Counts changes to passages.")
    packed = models.BigIntegerField(default=0, help_text="The sequence that the blocks reflect.")
    model = models.CharField(max_length=64, blank=True, help_text="What made every vector.")
    model_name = models.TextField(blank=True)
    dimensions = models.PositiveIntegerField(default=0)
    resume_after = models.BigIntegerField(default=0, help_text="How far a rebuild has come.")

    def __str__(self) -> str:
        return f"Index at {self.sequence}"

    @classmethod
    def current(cls) -> "IndexState":
        """Read the row. Every search and save does, so this is plain SQL."""
        row: Any = execute(_SELECT_STATE)[0]
        return cls(*row)

    def made_by(self, encoder: "Encoder") -> bool:
        """Whether the index's vectors come from this model."""
        return (self.model, self.dimensions) == (encoder.identity, encoder.dimensions)


_SELECT_STATE = "SELECT {} FROM memories_indexstate".format(
    ", ".join(field.name for field in IndexState._meta.fields)
)


class PassageQuerySet(models.QuerySet["Passage"]):
    def awaiting_vectors(self) -> "models.QuerySet[Passage, Any]":
        """The ids of documents with a passage that has no vector."""
        waiting = self.filter(vector__isnull=True, document__isnull=False)
        return waiting.values_list("document", flat=True).distinct()


class Passage(models.Model):
    """A piece of a document, and the source of the keyword index.

    A row's terms never change, which lets a reader keep the postings it has read. A passage that
    is gone leaves an empty row with no document, so that readers learn of it.
    """

    document = models.BigIntegerField(null=True, db_index=True)
    sequence = models.BigIntegerField(db_index=True)
    position = models.IntegerField()
    shelf = models.IntegerField()
    flags = models.SmallIntegerField()
    length = models.IntegerField()
    written_at = models.FloatField()
    visible_from = models.FloatField()
    visible_until = models.FloatField()
    # Where its text lies in the document's, and a CRC-32 of that text.
    start = models.IntegerField()
    stop = models.IntegerField()
    checksum = models.BigIntegerField()
    # Its distinct search terms, with spaces between them.
    terms = models.TextField()
    # As `Vectors.by_passage` holds them. Both are null until the model has run.
    vector = models.BinaryField(null=True)
    tokens = models.BinaryField(null=True)

    objects = PassageQuerySet.as_manager()

    class Meta:
        indexes = (
            models.Index(
                fields=["document"],
                condition=models.Q(vector__isnull=True, document__isnull=False),
                name="passage_awaiting_vector",
            ),
        )

    def __str__(self) -> str:
        return f"Passage {self.position} of document {self.document}"


class Block(models.Model):
    """A run of passages as one array, so that a new process loads the index in few reads."""

    number = models.IntegerField(primary_key=True)
    rows = models.BinaryField()

    def __str__(self) -> str:
        return f"Block {self.number}"
