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
