import pytest

from memories.operations.by_path import written_out


@pytest.mark.parametrize(
    ("glob", "globs"),
    [
        ("db/**", ["db/**"]),
        ("*.{sql,prisma}", ["*.sql", "*.prisma"]),
        ("{id}/{,a,b}.{c,d}", ["{id}/.{c,d}", "{id}/a.{c,d}", "{id}/b.{c,d}"]),
    ],
)
def test_the_first_choice_in_a_glob_is_written_out(glob, globs):
    assert written_out(glob) == globs


def test_a_long_choice_that_is_never_closed_is_read_in_linear_time():
    glob = "{" + "," * 2_000_000
    assert written_out(glob) == [glob]
