"""Fetching and running the embedding model, and calling models' servers. It knows no Django."""


class ModelError(Exception):
    """The model cannot be used. The message names the cause."""


class NoAnswerError(ModelError):
    """The model's server cannot be reached, or took too long."""
