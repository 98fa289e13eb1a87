"""Which files in a folder make a model."""

from dataclasses import dataclass
from pathlib import Path

from weights import ModelError
from weights.cache import file_digest

GRAPH_NAMES = ("model_quantized.onnx", "minilm_model_quint8_avx2.onnx", "model.onnx")
VOCABULARY_NAMES = ("tokenizer.json", "vocab.txt")


@dataclass(frozen=True)
class ModelFiles:
    graph: Path
    vocabulary: Path
    max_tokens: int = 256

    def identity(self) -> str:
        """Equal for two models only if their vectors can be compared."""
        return file_digest(self.graph)


def find_files(path: Path) -> ModelFiles:
    """The model at `path`, which is a folder or an ONNX file."""
    if not path.exists():
        raise ModelError(f"{path} does not exist")
    graph = _find_graph(path) if path.is_dir() else path
    folders = [graph.parent, graph.parent.parent] if graph.parent.name == "onnx" else [graph.parent]
    for folder in folders:
        for name in VOCABULARY_NAMES:
            if (folder / name).is_file():
                return ModelFiles(graph, folder / name)
    raise ModelError(f"there is no tokenizer.json or vocab.txt beside {graph}")


def _find_graph(folder: Path) -> Path:
    graphs = [*folder.glob("*.onnx"), *folder.glob("onnx/*.onnx")]
    known = [graph for name in GRAPH_NAMES for graph in graphs if graph.name == name]
    if known or len(graphs) == 1:
        return (known or graphs)[0]
    if graphs:
        raise ModelError(f"{folder} holds several ONNX files, so name one of them")
    raise ModelError(f"{folder} holds no ONNX file")
