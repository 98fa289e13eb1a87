"""Time chromadb's query alone, on our vectors. Arguments: its folder, the vectors, the queries."""

import json
import sys
import time

import chromadb
import numpy as np

if __name__ == "__main__":
    folder, stored, asked = sys.argv[1], np.load(sys.argv[2]), np.load(sys.argv[3])
    client = chromadb.PersistentClient(folder, chromadb.Settings(anonymized_telemetry=False))
    collection = client.get_or_create_collection(
        "memories", embedding_function=None, metadata={"hnsw:space": "cosine"}
    )
    for first in range(collection.count(), len(stored), 5000):
        places = range(first, min(first + 5000, len(stored)))
        halves = [{"half": at % 2} for at in places]
        collection.add([str(at) for at in places], stored[places], halves)

    seconds: dict[str, list[float]] = {"half": [], "all": []}
    for name, where in (("half", {"half": 0}), ("all", None)):
        for vector in asked:
            started = time.perf_counter()
            collection.query(vector, n_results=10, where=where, include=["distances"])
            seconds[name].append(time.perf_counter() - started)
    print(json.dumps(seconds))
