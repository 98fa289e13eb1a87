"""The Django project. Its Python modules, like those of its apps, are internal."""

__version__ = "0.5.0"
