"""Where a model is and how it is used, found without loading it."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from weights import ModelError
from weights.cache import file_digest
from weights.download import FILES

GRAPH_NAMES = ("model_quantized.onnx", "minilm_model_quint8_avx2.onnx", "model.onnx")
"""In a folder with several graphs, the first of these is taken: the quantised ones are faster."""
VOCABULARY_NAMES = ("tokenizer.json", "vocab.txt")
POOLING = "mean"
MAX_TOKENS = 256
"""The default model's settings, which also hold for a model that brings none."""
FEWEST_TOKENS, MOST_TOKENS = 8, 512
"""The bounds on a model's own setting. Passages are short, and longer inputs only cost time."""


@dataclass(frozen=True)
class Endpoint:
    """A model's API. Its URL and key stay out of `repr`, since either may be secret."""

    url: str = field(repr=False)
    model: str
    key: str = field(default="", repr=False)

    def address(self, route: str) -> str:
        """The address to post to. `url` may be the API's base or the route itself."""
        path, mark, query = self.url.partition("?")
        return f"{path.rstrip('/').removesuffix(f'/{route}')}/{route}{mark}{query}"

    def identity(self) -> str:
        """Hash the host, the path and the model. A new key or scheme is not a new model."""
        host_and_path = re.sub(r"^.*?//(?:[^/]*@)?|\?.*", "", self.address("embeddings"))
        return _digest(host_and_path, self.model)


@dataclass(frozen=True)
class ModelFiles:
    """A model on disk, and the settings to run it with."""

    graph: Path
    vocabulary: Path
    pooling: str
    max_tokens: int

    @property
    def name(self) -> str:
        """The graph's path from the model's folder on, to show to people."""
        folder = self.vocabulary.absolute().parent
        return self.graph.absolute().relative_to(folder.parent).as_posix()

    def identity(self) -> str:
        """Hash all that shapes the vectors. With the default settings, the graph's hash is it."""
        graph = file_digest(self.graph)
        rest = (file_digest(self.vocabulary), self.pooling, self.max_tokens)
        usual = rest == (FILES["tokenizer.json"], POOLING, MAX_TOKENS)
        return graph if usual else _digest(graph, *rest)


def find_files(path: Path) -> ModelFiles:
    """Find the model in a folder or ONNX file, and read its sentence-transformers settings."""
    if not path.exists():
        raise ModelError(f"{path} does not exist")
    graph = _find_graph(path) if path.is_dir() else path
    folders = [graph.parent, graph.parent.parent] if graph.parent.name == "onnx" else [graph.parent]
    vocabulary = _first_file(folders, VOCABULARY_NAMES)
    if vocabulary is None:
        raise ModelError(f"there is no tokenizer.json or vocab.txt beside {graph}")
    try:
        length = _settings(folders, "sentence_bert_config.json").get("max_seq_length")
        max_tokens = min(max(int(length or MAX_TOKENS), FEWEST_TOKENS), MOST_TOKENS)
        return ModelFiles(graph, vocabulary, _pooling(folders), max_tokens)
    except (ValueError, TypeError, AttributeError) as error:
        raise ModelError(f"the settings files of {path} cannot be read ({error})") from error


def _find_graph(folder: Path) -> Path:
    """Pick the graph with the most preferred known name, or else the only one."""
    graphs = [*folder.glob("*.onnx"), *folder.glob("onnx/*.onnx")]
    for name in GRAPH_NAMES:
        for graph in graphs:
            if graph.name == name:
                return graph
    if len(graphs) == 1:
        return graphs[0]
    if graphs:
        raise ModelError(f"{folder} holds several ONNX files, so name one of them")
    raise ModelError(f"{folder} holds no ONNX file")


def _pooling(folders: list[Path]) -> str:
    """Name the step from token vectors to a text's vector, as sentence-transformers does."""
    if any(each.get("type", "").endswith("Dense") for each in _settings(folders, "modules.json")):
        return "dense"
    config = _settings(folders, "1_Pooling/config.json")
    flags = [key for key, on in config.items() if key.startswith("pooling_mode_") and on]
    modes = config.get("pooling_mode") or [key.removeprefix("pooling_mode_") for key in flags]
    listed = [modes] if isinstance(modes, str) else modes
    # mean_tokens and mean_sqrt_len_tokens differ only in length, which is normalised away.
    return "+".join(mode.partition("_")[0] for mode in listed) or POOLING


def _settings(folders: list[Path], name: str) -> Any:
    """Read a JSON file of the model. One that is missing counts as empty."""
    file = _first_file(folders, [name])
    return json.loads(file.read_bytes()) if file else {}


def _first_file(folders: list[Path], names: Sequence[str]) -> Path | None:
    for folder in folders:
        for name in names:
            if (folder / name).is_file():
                return folder / name
    return None


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
