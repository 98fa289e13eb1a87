import shutil
import uuid
import zipfile

import pytest
from django.db import connection

from exchange import exporting
from exchange.items import Part
from memories import database
from memories.models import Ledger
from tests.support import quiet


@pytest.fixture
def use(here, empty_store, settings):
    """Switch `here` to the store of this name, which is made on first use."""
    settings.EMBEDDINGS = "none"

    def switch(name):
        path = here.folder / f"{name}.db"
        connection.close()
        is_new = not path.exists()
        database.open_file(shutil.copy(empty_store, path) if is_new else path)
        if is_new:
            Ledger.objects.update(uuid=uuid.uuid4())
        return here

    return switch


@pytest.fixture
def export(here):
    """Export the store in a format, to a new path each time."""
    made = []

    def write(form, **part):
        path = here.folder / f"export-{len(made)}"
        made.append(path)
        if form == "jsonl":
            exporting.to_lines(here.caller, path, Part(**part))
        elif form == "vault":
            here.vault(path.name, **part)
        elif form == "okf":
            exporting.to_okf(here.caller, path, Part(**part), quiet)
        else:
            with path.open("wb") as file:
                exporting.to_download(here.caller, file, form.removesuffix(".zip"), Part(**part))
            assert zipfile.is_zipfile(path)
        return path

    return write
