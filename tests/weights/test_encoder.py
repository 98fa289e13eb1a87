import json
import shutil

import numpy as np
import pytest

from weights import ModelError
from weights.provider import Provider

TEXTS = ["Héllo parseHttpRequest 東京", "short", "a long text " * 200]


@pytest.fixture
def rust_layout(model_folder, tmp_path):
    shutil.copy(
        model_folder / "onnx/model_quantized.onnx", tmp_path / "minilm_model_quint8_avx2.onnx"
    )
    vocabulary = json.loads((model_folder / "tokenizer.json").read_text())["model"]["vocab"]
    (tmp_path / "vocab.txt").write_text(
        "\n".join(sorted(vocabulary, key=vocabulary.get)), newline="\r\n"
    )
    return tmp_path


def test_a_vector_does_not_depend_on_its_company(model_folder):
    encoder = Provider(str(model_folder)).get()
    for text, together in zip(TEXTS, encoder.embed(TEXTS), strict=True):
        assert np.array_equal(encoder.embed([text])[0].vector, together.vector)
    assert np.linalg.norm(together.vector) == pytest.approx(1)
    assert len(together.tokens) == len(together.words) == 254


@pytest.mark.parametrize("name", ["", "minilm_model_quint8_avx2.onnx"])
def test_the_rust_tools_layout_gives_the_same_vectors(model_folder, rust_layout, name):
    ours, theirs = (
        Provider(str(path)).get().embed(TEXTS) for path in (model_folder, rust_layout / name)
    )
    assert np.array_equal([each.vector for each in ours], [each.vector for each in theirs])


def test_a_folder_works_offline(cli, rust_layout):
    env = {
        "HF_HUB_OFFLINE": "1",
        "XDG_CACHE_HOME": cli.folder / "cache",
        "MII_MEMORY_EMBEDDINGS": rust_layout,
    }
    cli("set", "The user prefers tabs over spaces", "-t", "style", env=env)
    assert cli("get", "indentation", env=env)[0]["id"] == 1


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("minilm_model_quint8_avx2.onnx", b"\x08\x07", "cannot be loaded"),
        ("minilm_model_quint8_avx2.onnx", None, "no ONNX file"),
        ("vocab.txt", b"", "cannot be loaded"),
        ("vocab.txt", None, r"no tokenizer\.json or vocab\.txt"),
    ],
)
def test_a_broken_folder_names_its_fault(rust_layout, name, content, cause):
    (rust_layout / name).unlink()
    if content is not None:
        (rust_layout / name).write_bytes(content)
    with pytest.raises(ModelError, match=cause):
        Provider(str(rust_layout)).get()
