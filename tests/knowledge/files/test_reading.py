import os

import pytest

from knowledge.files import file_text, walking

TOKEN = f"ghp_{'a1' * 20}"


@pytest.mark.parametrize("unit", ["token=1", '\\"', " ", "=", "'"])
def test_a_credential_on_a_long_repetitive_line_is_blanked(unit):
    line = f"{TOKEN} {unit * (300_000 // len(unit))} x"
    assert file_text.from_bytes("a.md", line.encode()).text == "[a credential]"


def test_a_long_run_of_secret_values_is_blanked():
    content = file_text.from_bytes("a.md", b"token_a=1" * 100_000 + b" x")
    assert content.text == "token_a=credential x"


def test_folders_may_be_nested_deeper_than_python_recurses(tmp_path):
    folders = [f"{tmp_path}{'/a' * depth}" for depth in range(1, 1100)]
    try:
        for folder in folders:
            os.mkdir(folder)
        os.close(os.open(f"{folders[-1]}/b.py", os.O_CREAT))
        wanted = [f"{'a/' * len(folders)}b.py"]
        assert walking.paths(tmp_path) == list(walking.every_file(tmp_path, ".")) == wanted
    finally:  # Python's own removal of a tree recurses.
        os.unlink(f"{folders[-1]}/b.py")
        for folder in reversed(folders):
            os.rmdir(folder)
