"""Leaving many alerts at once, and seeing which are still there."""

from alerts.models import Alert
from memories import database


def leave(session, contents):
    contents = list(contents)
    with database.writing():
        database.insert([Alert(session=session, content=each) for each in contents])
    return contents


def waiting():
    return list(Alert.objects.order_by("id").values_list("content", flat=True))
