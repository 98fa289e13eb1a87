import pytest

from memories.errors import InvalidError
from memories.text.credentials import find_credential
from tests.support import STORES

pytestmark = STORES

# Made up, and in pieces so that no scanner takes this file for a leak.
RANDOM = "q8Zr2Lm5Xw9Tb3Nc7Vd1Kf4Hg6Js0PaYeUiO"
GITHUB = "ghp" + "_" + RANDOM


@pytest.mark.parametrize(
    "text",
    [
        GITHUB,
        "-----BEGIN OPENSSH PRIVATE" + " KEY-----\nb3BlbnNzaA",
        "the key is AKIA" + "Q8ZR2LM5XW9TB3NC",
        "xoxb" + "-1234567890-" + RANDOM,
        "sk" + "-ant-api03-" + RANDOM,
        "sk" + "_live_" + RANDOM,
        f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}",
        f"Authorization: Bearer {RANDOM}",
        "postgres://app:" + "Tr0ub4dor@db.example.com/app",
        f'API_KEY="{RANDOM}"',
        f'apiKey  := "{RANDOM.lower()}"',
        f"Authorization: Basic {RANDOM}",
        "password: S3cr3t!" + "Passw0rd#2024",
        f"aws_secret_access_key = {RANDOM}/abc",
    ],
)
def test_a_credential_is_recognised(text):
    assert find_credential(content=text).startswith("content holds")


@pytest.mark.parametrize(
    "text",
    [
        "Fixed in 751bff37182d3f1213fa05d7196b954e230abad9",
        'key = os.environ["X"]',
        'api_key = os.environ["OPENAI_API_KEY_2"]',
        "token = get_oauth2_access_token(user)",
        "secret: prod/payments/stripe-key-v2",
        "token: CancellationTokenSource2",
        "secret: projects/123456/secrets/db-password",
        "postgres://app:changeme@localhost/dev",
        "password: ${DATABASE_PASSWORD}",
        "postgres://postgres:postgres@localhost/app and redis://user:password@cache:6379",
        "See http://localhost:8000/users/@me and git@example.com:org/repo.git",
        "The task-management-and-scheduling-service-v2 uses sk-learn",
        "Send Authorization: Bearer YOUR_TOKEN_HERE",
        "id 123e4567-e89b-12d3-a456-426614174000",
    ],
)
def test_talk_of_credentials_passes(text):
    assert find_credential(content=text) is None


@pytest.mark.parametrize(
    "write",
    [
        lambda here: here.set(f"Use {GITHUB}"),
        lambda here: here.set("x", metadata=GITHUB),
        lambda here: here.set("x", "AKIA" + "Q8ZR2LM5XW9TB3NC"),
        lambda here: here.set("x", expires=("file_pristine", GITHUB)),
        lambda here: here.edit(here.set("x"), content=GITHUB),
        lambda here: here.store.set_alert(here.caller, "s", GITHUB),
    ],
    ids=["content", "metadata", "tag", "path", "edit", "alert"],
)
def test_it_is_refused_and_not_repeated(here, write):
    with pytest.raises(InvalidError, match="looks like") as refusal:
        write(here)
    assert "q8zr2" not in str(refusal.value).lower()


def test_it_can_be_allowed_and_the_memory_stays_editable(here):
    memory = here.set(GITHUB, allow_secrets=True)
    assert here.edit(memory, tags=["keys"]).body.content == GITHUB


def test_a_usage_error_does_not_repeat_it(cli):
    assert RANDOM not in cli.error("get", "x", GITHUB, status=2)
