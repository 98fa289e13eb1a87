"""Members, their tokens, and the little else that a team server's workers share."""

from django.contrib.auth.base_user import AbstractBaseUser
from django.db import models
from django.utils import timezone

from memories.records import Choice

PROPOSING_MARK = "propose:"
"""It takes the place of the first digits in the digest of a token that can only propose.

A server of release 0.4 would overlook a new column, and give the token an agent's rights. No secret
hashes to a marked digest, so such a server refuses the token, and its exports keep the mark.
"""


class Role(Choice):
    """What a member may do. Each role has the rights of those above it in this list."""

    READER = "reader"
    WRITER = "writer"
    ADMIN = "admin"


class Member(AbstractBaseUser):
    """A person in a team. One who is removed keeps the row, and so the name on their memories."""

    name = models.CharField(max_length=150, unique=True)
    role = models.CharField(max_length=16, choices=Role.choices)
    owner = models.CharField(
        max_length=150, unique=True, blank=True, help_text="The name, or empty for the first admin."
    )
    is_active = models.BooleanField(default=True)
    created_at = models.DateTimeField(default=timezone.now)

    USERNAME_FIELD = "name"

    def __str__(self) -> str:
        return self.name


class Token(models.Model):
    """A secret that stands for a member, and its limits. Only the secret's hash is kept.

    A browser's login is a token too.
    """

    member = models.ForeignKey(Member, models.CASCADE, related_name="tokens")
    digest = models.CharField(max_length=64, unique=True)
    agent = models.BooleanField(default=False)
    read_only = models.BooleanField(default=False)
    workspace = models.TextField(blank=True, default="")
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)
    last_used_at = models.DateTimeField(null=True, blank=True)
    login = models.BooleanField(default=False)
    parent = models.ForeignKey(
        "self", models.CASCADE, null=True, help_text="The token that a login was made with."
    )

    def __str__(self) -> str:
        return f"Token {self.id}"

    @property
    def propose_only(self) -> bool:
        return self.digest.startswith(PROPOSING_MARK)

    @property
    def state(self) -> str:
        """One of active, expired and revoked."""
        if self.revoked_at or not self.member.is_active:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= timezone.now() else "active"


class Failure(models.Model):
    """A failed attempt to sign in. It is in the database so that all workers count together."""

    key = models.CharField(max_length=64, db_index=True)
    at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.key


class Rate(models.Model):
    """How many requests a token or an address has made in its present minute. See `rates`."""

    key = models.TextField(primary_key=True)
    taken = models.BigIntegerField()
    ends_at = models.FloatField(help_text="In seconds since 1970.")

    def __str__(self) -> str:
        return self.key


class Secret(models.Model):
    """Django's SECRET_KEY, the same on every host. It signs only the notes on a page."""

    value = models.TextField()

    def __str__(self) -> str:
        return "The secret key"
