"""Set up Django with one small app. Given a model's folder, also embed each line of stdin."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import django
from django.conf import settings


def embed(folder: str, texts: list[str]) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import numpy as np
    import onnxruntime
    from tokenizers import Tokenizer, Truncation

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(f"{folder}/onnx/model_quantized.onnx", options)
    tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json").compile()

    def run(text: str) -> None:
        ids = np.array(
            [tokenizer.encode(text, padding=None, truncation=Truncation(max_length=256)).ids]
        )
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        session.run(None, inputs)[0].mean(axis=1)

    with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), 8)) as pool:
        list(pool.map(run, texts))


if __name__ == "__main__":
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}
    settings.configure(INSTALLED_APPS=["bare_app"], DATABASES={"default": database})
    django.setup()
    if sys.argv[1:]:
        embed(sys.argv[1], sys.stdin.read().splitlines())
