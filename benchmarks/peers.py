"""Installing the peers in the work folder, and filling their stores."""

import json
import sqlite3
import subprocess
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import httpx2
import numpy as np

from benchmarks.servers import MemoryService, environment
from memories.index import embedder
from weights.download import REPOSITORY, REVISION

SCRIPTS = Path(__file__).with_name("scripts")
REQUIREMENTS = {
    "service": ["mcp-memory-service[sqlite]==12.4.0", "tokenizers<1"],
    "chroma": ["chromadb==1.5.9", "tokenizers<1"],
}
MODEL_FILES = (
    "onnx/model.onnx",
    "tokenizer.json",
    "config.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
)


def install(work: Path, name: str, python: str) -> Path:
    home = work / name
    if not (home / "installed").exists():
        subprocess.run([python, "-m", "venv", home], check=True)
        subprocess.run([home / "bin/pip", "install", "--quiet", *REQUIREMENTS[name]], check=True)
        (home / "installed").touch()
    return home


def memory_service(work: Path, python: str, texts: Sequence[str]) -> tuple[Path, Path]:
    """Its home, and a store of the texts."""
    probe = "import sqlite3; sqlite3.Connection.enable_load_extension"
    if subprocess.run([python, "-c", probe], capture_output=True, check=False).returncode:
        raise SystemExit(f"mcp-memory-service needs SQLite extensions, and {python} loads none.")
    home = install(work, "service", python)

    # Without these files it falls back to hash vectors, and says nothing.
    folder = home / ".cache/mcp_memory/onnx_models/all-MiniLM-L6-v2/onnx"
    folder.mkdir(parents=True, exist_ok=True)
    for name in MODEL_FILES:
        if not (target := folder / Path(name).name).exists():
            url = f"https://huggingface.co/{REPOSITORY}/resolve/{REVISION}/{name}"
            target.write_bytes(
                httpx2.get(url, follow_redirects=True, timeout=300).raise_for_status().content
            )

    store = work / f"service-{len(texts)}.db"
    if not store.exists():
        filling = home / "filling.db"
        server = MemoryService(home, filling)
        for text in texts:
            server.store(text)
        server.close()
        with closing(sqlite3.connect(filling)) as source, closing(sqlite3.connect(store)) as copy:
            source.backup(copy)
    return home, store


def chroma_seconds(
    work: Path, python: str, store: Path, queries: Sequence[str]
) -> dict[str, list[float]]:
    home = install(work, "chroma", python)
    np.save(
        home / "queries.npy", [each.vector for each in embedder.provider().get().embed(queries)]
    )
    arguments = [home / store.stem, store.with_suffix(".npy"), home / "queries.npy"]
    printed = subprocess.check_output(
        [home / "bin/python", SCRIPTS / "chroma.py", *arguments], env=environment()
    )
    seconds: dict[str, list[float]] = json.loads(printed)
    return seconds
