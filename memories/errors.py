"""The refusals and faults that a caller is told of. Each door has its own way to show them."""


class StoreError(Exception):
    """A refusal or fault whose message, one sentence, is fit to show to the caller."""


class InvalidError(StoreError):
    """The input is wrong."""


class NotFoundError(StoreError):
    """No such thing, or none that the caller may see."""


class TooLargeError(InvalidError):
    """The input is past a limit of size."""


class ConflictError(StoreError):
    """The thing has changed since the caller saw it."""


class ForbiddenError(StoreError):
    """The caller may not do this."""


class UnknownCallerError(StoreError):
    """The token or the password is missing or wrong."""


class BusyError(StoreError):
    """The caller has asked too often."""

    def __init__(self, what: str, seconds: float) -> None:
        self.seconds = int(seconds) + 1
        super().__init__(f"There were too many {what}; try again in {self.seconds} seconds.")


class UnsupportedError(StoreError):
    """The team's server is of an older release, which lacks what was asked of it."""


class UnwritableError(StoreError):
    """The store can be read but not written, as on a full disk or a read-only mount."""


class LockedError(StoreError):
    """Another process has the write lock, for longer than this work was to wait."""
