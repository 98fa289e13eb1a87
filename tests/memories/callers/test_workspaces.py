import pytest

from memories.callers.workspaces import Place, team_name


@pytest.mark.parametrize(
    "reference",
    [
        "git@example.com:acme/shop.git",
        "example.com:acme/shop",
        "ssh://git@example.com:2222/acme/shop.git",
        "https://me:p@ss@Example.com/acme/shop/",
    ],
)
def test_every_form_of_a_remote_names_one_workspace(reference):
    assert team_name(reference) == "example.com/acme/shop"


@pytest.mark.parametrize("start", ["", "https://"])
def test_a_long_url_that_is_no_remote_is_passed_over_in_linear_time(tmp_path, start):
    (tmp_path / "config").write_text(
        f'[remote "origin"]\nurl = {start}{"@" * 1_000_000}\n'
        '[remote "other"]\nurl = git@example.com:acme/shop.git\n'
    )
    assert Place("shop", tmp_path, tmp_path).remotes() == ["example.com/acme/shop"]
