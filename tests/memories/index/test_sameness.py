import pytest

from memories.index.sameness import Claim


def pairs(table):
    return [line.strip().split(" | ") for line in table.strip().splitlines()]


SAME = """
    Tests need Redis on port 6380. | The tests require Redis running on port 6380
    We use pnpm as the package manager | This project uses pnpm for package management.
    Run `make lint` before committing. | Before you commit, always run make lint.
    Never edit the generated files. | Don't edit generated files!
    The staging DB is reset every night | The staging database gets reset each night.
    UI tests need the Redis container | The Redis container has to be running for the UI tests
    The tests need Redis on port 6380 | The tests need a Redis container on port 6380
    Redis is needed for the tests | Redis is required for tests
    requests has no default timeout | There is no default timeout in requests.
    Wir nutzen pnpm für alles. | wir nutzen pnpm für alles
"""
APART = """
    The tests need Redis on port 6380 | The tests need Redis on port 6381
    The job is retried three times | The job is retried four times
    The job retries the upload | The job retries the upload twice
    The job retries the upload | The job retries the upload thrice
    The build needs Python 3.11 | The build needs Python 3.1
    The timeout is 30 seconds | The timeout is 30 minutes
    The limit is 10 MB | The limit is 10 Mb
    The plan costs $5 | The plan costs €5
    The job runs in 5 minutes | The job runs every 5 minutes
    Use 3 retries and 5 workers | Use 5 retries and 3 workers
    Coverage must be > 80 | Coverage must be < 80
    We deploy the shop on Fridays | We never deploy the shop on Fridays
    We deploy the shop on Fridays | We rarely deploy the shop on Fridays
    We deploy the shop on Fridays | We avoid deploying the shop on Fridays
    We deploy the shop on Fridays | We stopped deploying the shop on Fridays
    We use pnpm for installs | We used to use pnpm for installs
    The tests use Redis | The tests used Redis
    The build needs Java | The build needed Java
    You must not rebase the branch | You need not rebase the branch
    Don't rebase the branch | You don't have to rebase the branch
    Build the image with the cache | Build the image without the cache
    The session cache is safe | The session cache is unsafe
    Enable the cache in tests | Disable the cache in tests
    The query log is on | The query log is off
    Wir nutzen npm im Projekt | Wir nutzen npm im Projekt nicht
    我们使用这个工具 | 我们不使用这个工具
    Indent the code with tabs | Indent the code with spaces
    Alice reviews the billing code | Bob reviews the billing code
    The billing code is reviewed | The billing code is reviewed with Bob
    The deploy script needs approval | The staging deploy script needs approval
    Query the `user` table | Query the `users` table
    Pass -f to the script | Pass -F to the script
    Start with `cd ..` | Start with `cd .`
    We prefer pnpm over npm | We prefer npm over pnpm
    Use pnpm, not npm | Use npm, not pnpm
    Replace npm with pnpm | Replace pnpm with npm
    The API uses the worker | The worker needs the API
    The API calls the worker | The API is called by the worker
    Migrate before the deploy | Before the migration, deploy
    Then cp src dest | Then cp dest src
    Tabs in Go and spaces in Python | Spaces in Go and tabs in Python
    Go has tabs, C has spaces, and Lua has tabs | Go has tabs, C has spaces, and Lua has spaces
    The build is slow | Is the build slow?
"""


@pytest.mark.parametrize(("one", "other"), pairs(SAME))
def test_one_claim_in_other_words(one, other):
    assert Claim(one).same_as(Claim(other), 0.95)
    assert Claim(other).same_as(Claim(one), 0.95)


@pytest.mark.parametrize(("one", "other"), pairs(APART))
def test_different_claims_however_close_their_vectors(one, other):
    assert not Claim(one).same_as(Claim(other), 1)
    assert not Claim(other).same_as(Claim(one), 1)


def test_an_added_word_needs_close_vectors():
    longer = Claim("The tests need a Redis container on port 6380")
    assert not Claim("The tests need Redis on port 6380").same_as(longer, 0.8)
