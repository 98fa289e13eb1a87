"""The edges that another tool has found, where the project already has that tool's index."""

import os

from knowledge.index.snapshot import Snapshot
from knowledge.other_graphs.records import OtherGraphs

READERS = {".code-review-graph": "code_review_graph", ".gitnexus": "gitnexus"}
"""The folder that each tool keeps in a project, and the module here that reads it."""


def read(project: Snapshot) -> OtherGraphs:
    """Read the indexes that the project has now. They change without any of its files changing."""
    found = OtherGraphs()
    for folder, reader in READERS.items():
        if os.path.exists(project.source.root / folder):
            from knowledge.other_graphs import checking

            checking.add_index(found, project, folder, reader)
    project.kept[read] = found
    return found


def as_last_read(project: Snapshot) -> OtherGraphs:
    """Return what `read` last gave, so that a reply's notices are about its own rows."""
    found: OtherGraphs = project.kept.get(read) or read(project)
    return found
