"""The default model, checked by hash. It is in the package, or is else fetched once."""

import hashlib
import os
import time
from pathlib import Path

from weights import ModelError
from weights.cache import cache_folder, file_digest, repeat_recent_failure

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
FILES = {
    "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    "onnx/model_quantized.onnx": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
}
"""The model's files, each with its SHA-256."""
PACKAGED = Path(__file__).resolve().with_name(f"all-MiniLM-L6-v2-{REVISION[:8]}")
"""Where the wheel of `make dist` holds those files."""

# A failure that kept the user waiting is not tried again for a while. A quick one costs nothing.
SLOW_FAILURE_SECONDS = 2
PAUSE_SECONDS = 600


def default_folder() -> Path:
    """The package's copy of the model if it has a whole one, or else the place for the download."""
    return cache_folder() / "models" / PACKAGED.name if _missing_from(PACKAGED) else PACKAGED


def missing_files() -> list[str]:
    """List the default model's files that are not there, or do not have their pinned hash."""
    return _missing_from(default_folder())


def _missing_from(folder: Path) -> list[str]:
    return [
        name
        for name, digest in FILES.items()
        if not (folder / name).is_file() or file_digest(folder / name) != digest
    ]


def fetch_default(*, insist: bool = False) -> Path:
    """Download the default model if need be, and return its folder.

    After a slow failure, this fails at once for a while, unless told to `insist`.
    """
    folder = default_folder()
    if not missing_files():
        return folder
    if os.environ.get("HF_HUB_OFFLINE", "").lower() in {"1", "true", "yes", "on"}:
        raise ModelError("the model is not downloaded and HF_HUB_OFFLINE is set")

    from filelock import FileLock

    folder.mkdir(parents=True, exist_ok=True)
    failure = folder / "last-failure"
    with FileLock(folder / "download.lock"):
        for name in missing_files():  # Another process may have fetched them meanwhile.
            if not insist:
                repeat_recent_failure(failure, PAUSE_SECONDS)
            started = time.monotonic()
            try:
                _download(name, folder / name)
            except ModelError as error:
                if time.monotonic() - started > SLOW_FAILURE_SECONDS:
                    failure.write_text(str(error), "utf-8")
                raise
        failure.unlink(missing_ok=True)
    return folder


def _download(name: str, target: Path) -> None:
    """Fetch one file. It gets its name only when it is whole and has the pinned hash."""
    import httpx2
    from tqdm import tqdm

    hub = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
    url = f"{hub}/{REPOSITORY}/resolve/{REVISION}/{name}"
    timeout = httpx2.Timeout(float(os.environ.get("HF_HUB_DOWNLOAD_TIMEOUT") or 10), connect=5)
    target.parent.mkdir(exist_ok=True)
    partial = target.with_suffix(".partial")
    digest = hashlib.sha256()
    try:
        with httpx2.stream("GET", url, follow_redirects=True, timeout=timeout) as response:
            if not response.is_success:
                raise ModelError(f"the model's download answered HTTP {response.status_code}")
            size = int(response.headers.get("content-length", 0)) or None
            bar = tqdm(desc=f"Downloading {target.name}", total=size, unit="B", unit_scale=True)
            with bar, partial.open("wb") as file:
                for chunk in response.iter_bytes():
                    digest.update(chunk)
                    bar.update(file.write(chunk))
        if digest.hexdigest() != FILES[name]:
            raise ModelError(f"the download of {target.name} does not match its pinned hash")
        partial.replace(target)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise ModelError(f"the model's download failed ({error or 'timed out'})") from error
    finally:
        partial.unlink(missing_ok=True)
