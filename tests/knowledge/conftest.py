import secrets
import shutil
import textwrap

import pytest

from knowledge import operations, querying
from knowledge.index import sources
from tests.support import git, repository, sql

SHOP = {
    "README.md": "# Shop\n\nShop sells tea to cafes by the crate.\n\nSee `round_cents`.\n",
    "Makefile": "test:\n\tpytest -q\n",
    "billing/__init__.py": "",
    "billing/totals.py": '''
        def round_cents(amount):
            """Money is rounded half up to whole cents."""
            return int(amount + 0.5)


        class Invoice:
            def total(self):
                return round_cents(sum(self.prices))
    ''',
    "billing/mail.py": """
        from .totals import Invoice


        def send_receipt(address):
            return smtp.deliver(address, Invoice().total())
    """,
    "login.py": "import bcrypt\n\n\ndef sign_in(user, secret):\n    return user.matches(secret)\n",
    "tests/test_totals.py": "from billing.totals import round_cents\n\nassert round_cents(1)\n",
}


class Project:
    def __init__(self, here):
        self.here, self.root = here, here.folder / "shop"
        here.move(repository(self.root))

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            data = text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode()
            (self.root / name).write_bytes(data)
        return self

    def commit(self, subject):
        git(self.root, "add", "-A")
        git(self.root, "commit", "-m", subject)

    def analyze(self, *arguments):
        return operations.analyze(self.here.caller, *arguments)

    def rows(self, topic, name=""):
        return querying.query(self.here.store, self.here.caller, topic, name, None)["rows"]

    def listed(self, topic, *keys, name=""):
        return [tuple(row.get(key) for key in keys) for row in self.rows(topic, name)]

    def __call__(self, operation, *arguments, **options):
        return operation(self.here.store, self.here.caller, *arguments, **options)


@pytest.fixture
def project(here, settings):
    settings.STORE = str(here.path)
    return Project(here)


@pytest.fixture
def shop(project, empty_store):
    project.write(SHOP).commit("Start the shop")
    # An index has the tables of a store. Migrating a new one takes longer than most of these tests.
    index = sources.project(project.here.caller).file
    index.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(empty_store, index)
    sql(index, "UPDATE memories_indexstate SET generation = ?", secrets.randbits(62))
    project.analyze()
    return project
