"""Memories that go together in twos, and the labels that say so."""

from memories.reports import Label

TOPICS = [
    ("The tests need Redis on port 6380", "Start Redis on port 6380 to run the tests"),
    ("The tests run in parallel on CI", "CI runs the test suite with parallel workers"),
    ("Deploys go out on Thursdays", "We deploy every Thursday afternoon"),
    ("Prices are stored in cents", "Every price is a whole number of cents"),
    ("The logo is a blue whale", "Our logo shows a whale in blue"),
]


def fill(here, **fields):
    for topic in TOPICS:
        for text in topic:
            here.set(text, **fields)


def labelled(pairs):
    labels = []
    for row, pair in enumerate(pairs, 2):
        texts = tuple(each.partition(": ")[2] for each in (pair.first, pair.second))
        labels.append(Label(pair.key, texts in TOPICS, row))
    return labels
