"""The embedding model: finding, fetching and running it. Nothing here knows Django."""


class ModelError(Exception):
    """The model cannot be used. The message names the cause."""
