"""Where a model is and how it is used, found without loading it."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from weights import ModelError
from weights.cache import file_digest
from weights.download import FILES

GRAPH_NAMES = ("model_quantized.onnx", "minilm_model_quint8_avx2.onnx", "model.onnx")
VOCABULARY_NAMES = ("tokenizer.json", "vocab.txt")
POOLING = "mean"
MAX_TOKENS = 256


@dataclass(frozen=True)
class Endpoint:
    url: str = field(repr=False)
    model: str
    key: str = field(default="", repr=False)

    @property
    def address(self) -> str:
        """`url` may be the API's base or the route itself."""
        path, mark, query = self.url.partition("?")
        return f"{path.rstrip('/').removesuffix('/embeddings')}/embeddings{mark}{query}"

    def identity(self) -> str:
        return _digest(re.sub(r"^.*?//(?:[^/]*@)?|\?.*", "", self.address), self.model)


@dataclass(frozen=True)
class ModelFiles:
    graph: Path
    vocabulary: Path
    pooling: str
    max_tokens: int

    @property
    def name(self) -> str:
        folder = self.vocabulary.absolute().parent
        return self.graph.absolute().relative_to(folder.parent).as_posix()

    def identity(self) -> str:
        graph = file_digest(self.graph)
        rest = (file_digest(self.vocabulary), self.pooling, self.max_tokens)
        usual = rest == (FILES["tokenizer.json"], POOLING, MAX_TOKENS)
        return graph if usual else _digest(graph, *rest)


def find_files(path: Path) -> ModelFiles:
    """The model at `path`, a folder or an ONNX file, with its sentence-transformers settings."""
    if not path.exists():
        raise ModelError(f"{path} does not exist")
    graph = _find_graph(path) if path.is_dir() else path
    folders = [graph.parent, graph.parent.parent] if graph.parent.name == "onnx" else [graph.parent]
    present = (folder / name for folder in folders for name in VOCABULARY_NAMES)
    if not (vocabulary := next(filter(Path.is_file, present), None)):
        raise ModelError(f"there is no tokenizer.json or vocab.txt beside {graph}")
    try:
        length = _settings(folders, "sentence_bert_config.json").get("max_seq_length")
        return ModelFiles(
            graph, vocabulary, _pooling(folders), min(max(int(length or MAX_TOKENS), 8), 512)
        )
    except (ValueError, TypeError, AttributeError) as error:
        raise ModelError(f"the settings files of {path} cannot be read ({error})") from error


def _find_graph(folder: Path) -> Path:
    graphs = [*folder.glob("*.onnx"), *folder.glob("onnx/*.onnx")]
    known = [graph for name in GRAPH_NAMES for graph in graphs if graph.name == name]
    if known or len(graphs) == 1:
        return (known or graphs)[0]
    if graphs:
        raise ModelError(f"{folder} holds several ONNX files, so name one of them")
    raise ModelError(f"{folder} holds no ONNX file")


def _pooling(folders: list[Path]) -> str:
    """The step from token vectors to a text's, by sentence-transformers' name for it."""
    if any(each.get("type", "").endswith("Dense") for each in _settings(folders, "modules.json")):
        return "dense"
    config = _settings(folders, "1_Pooling/config.json")
    flags = [key for key, on in config.items() if key.startswith("pooling_mode_") and on]
    modes = config.get("pooling_mode") or [key.removeprefix("pooling_mode_") for key in flags]
    listed = [modes] if isinstance(modes, str) else modes
    # mean_tokens and mean_sqrt_len_tokens differ only in length, which is normalised away.
    return "+".join(mode.partition("_")[0] for mode in listed) or POOLING


def _settings(folders: list[Path], name: str) -> Any:
    for folder in folders:
        if (folder / name).is_file():
            return json.loads((folder / name).read_bytes())
    return {}


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
