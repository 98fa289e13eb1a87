"""Text to vectors, on onnxruntime."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import CompiledTokenizer, Tokenizer, Truncation, normalizers, pre_tokenizers
from tokenizers.models import WordPiece
from tokenizers.processors import TemplateProcessing

from weights import ModelError
from weights.layout import ModelFiles

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Embedding:
    vector: Floats
    """The whole text, at unit length."""
    tokens: Floats
    """A row for each token of the text."""
    words: Sequence[str]
    """For each row of `tokens`, the word that it is a part of."""


class Encoder:
    def __init__(self, files: ModelFiles) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        self.name = files.graph.name
        self.identity = files.identity()
        self._truncation = Truncation(max_length=files.max_tokens)
        try:
            self._tokenizer = _load_tokenizer(files.vocabulary)
            self._session = onnxruntime.InferenceSession(
                files.graph, options, providers=["CPUExecutionProvider"]
            )
            self._inputs = [each.name for each in self._session.get_inputs()]
            self.dimensions = len(self._embed("ready").vector)
        except Exception as error:  # onnxruntime's errors have no narrower base class
            reason = str(error).splitlines()[0].rstrip(".")
            raise ModelError(f"{files.graph} cannot be loaded ({reason})") from error

    def embed(self, texts: Sequence[str]) -> list[Embedding]:
        # A quantised model's output depends on padding and on the rest of the batch. One text at
        # a time is exactly repeatable, so the cores are used across texts.
        if len(texts) < 3:
            return [self._embed(text) for text in texts]
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
            return list(pool.map(self._embed, texts))

    def _embed(self, text: str) -> Embedding:
        encoding = self._tokenizer.encode(text, padding=None, truncation=self._truncation)
        ids = np.array([encoding.ids], dtype=np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        states = self._session.run(None, {name: inputs[name] for name in self._inputs})[0][0]
        pieces = self._tokenizer.decode_tokens(encoding)
        return Embedding(unit(states.mean(axis=0)), states[1:-1], _whole_words(pieces[1:-1]))


def unit(vectors: Floats) -> Floats:
    lengths = np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True))
    scaled: Floats = vectors / np.maximum(lengths, np.float32(1e-12))
    return scaled


def _whole_words(pieces: Sequence[str]) -> list[str]:
    words: list[list[str]] = []
    for piece in pieces:
        if words and piece.startswith("##"):
            words[-1].append(piece[2:])
        else:
            words.append([piece])
    return ["".join(word) for word in words for _ in word]


def _load_tokenizer(path: Path) -> CompiledTokenizer:
    if path.suffix == ".json":
        return Tokenizer.from_str(path.read_text("utf-8-sig")).compile()
    lines = path.read_text("utf-8-sig").removesuffix("\n").split("\n")
    vocabulary = {token: number for number, token in enumerate(lines)}
    tokenizer = Tokenizer(WordPiece(vocabulary, max_input_chars_per_word=100))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = TemplateProcessing(
        [{"ids": [vocabulary["[CLS]"]]}, {"seq": "A"}, {"ids": [vocabulary["[SEP]"]]}]
    )
    return tokenizer.compile()
