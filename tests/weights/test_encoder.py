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
    for text, together in zip(TEXTS * 6, encoder.embed(TEXTS * 6), strict=True):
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


@pytest.fixture
def configured(model_folder, tmp_path):
    """The model as a sentence-transformers folder, with the given settings files."""

    def make(files):
        (tmp_path / "onnx").mkdir()
        (tmp_path / "1_Pooling").mkdir()
        (tmp_path / "onnx/model.onnx").symlink_to(model_folder / "onnx/model_quantized.onnx")
        shutil.copy(model_folder / "tokenizer.json", tmp_path)
        for name, settings in files.items():
            (tmp_path / name).write_text(json.dumps(settings), "utf-8-sig")
        return Provider(str(tmp_path))

    return make


@pytest.mark.parametrize(
    ("pooling", "same"),
    [
        ({"pooling_mode_cls_token": False, "pooling_mode_mean_tokens": True}, True),
        ({"pooling_mode_mean_sqrt_len_tokens": True}, True),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, False),
        ({"pooling_mode": "max"}, False),
        ({"pooling_mode_weightedmean_tokens": True}, False),
    ],
)
def test_a_folders_pooling_is_followed_and_is_part_of_its_identity(configured, pooling, same):
    usual, other = Provider("").get(), configured({"1_Pooling/config.json": pooling}).get()
    assert (usual.identity == other.identity) == same
    assert np.array_equal(usual.embed(["text"])[0].vector, other.embed(["text"])[0].vector) == same
    asked, near, far = other.embed(["indentation", "Indent with tabs", "The invoice is overdue"])
    assert asked.vector @ near.vector > 0.35 > asked.vector @ far.vector


def test_another_tokenizer_makes_another_model(model_folder, rust_layout):
    assert Provider(str(rust_layout)).identity() != Provider(str(model_folder)).identity()


def test_a_folders_length_is_followed(configured):
    encoder = configured({"sentence_bert_config.json": {"max_seq_length": 32}}).get()
    assert len(encoder.embed([TEXTS[-1]])[0].tokens) == 30


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"modules.json": [{"type": "sentence_transformers.models.Dense"}]}, "dense step"),
        ({"1_Pooling/config.json": {"pooling_mode": ["cls", "max"]}}, r"cls\+max"),
        ({"sentence_bert_config.json": {"max_seq_length": "long"}}, "settings files"),
    ],
)
def test_settings_that_cannot_be_followed_are_refused(configured, files, cause):
    with pytest.raises(ModelError, match=cause):
        configured(files).get()
