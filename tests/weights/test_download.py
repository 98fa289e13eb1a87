import functools
import json
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from weights import ModelError, download

PREFIX = f"/{download.REPOSITORY}/resolve/{download.REVISION}"
GRAPH = "onnx/model_quantized.onnx"


class Hub(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.path = self.path.removeprefix(PREFIX)
        self.server.asked.append(self.path[1:])
        if self.server.fault == "silence":
            self.server.released.wait()
        elif self.server.fault == "refusal":
            self.send_error(503)
        else:
            super().do_GET()

    def copyfile(self, source, output):
        data = source.read()
        faults = {"cut": data[:1000], "swap": data[::-1]}
        output.write(faults.get(self.server.fault, data))

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(model_folder, monkeypatch, tmp_path):
    """A model hub on loopback, and an empty cache."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Hub, directory=model_folder))
    server.asked, server.fault, server.released = [], None, threading.Event()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    yield server
    server.released.set()
    server.shutdown()
    server.server_close()


def test_processes_that_start_together_download_once(cli, hub):
    processes = [cli.start("set", f"Fact {n}", "-t", "a") for n in range(4)]
    outputs = [process.communicate() for process in processes]
    assert sorted(json.loads(out)["id"] for out, _ in outputs) == [1, 2, 3, 4]
    assert sum(b"Downloading" in errors for _, errors in outputs) == 1
    assert sorted(hub.asked) == sorted(download.FILES)
    assert cli("status", "--json")[0]["awaiting_vectors"] == 0


@pytest.mark.parametrize(
    ("fault", "cause"), [("refusal", "503"), ("cut", "failed"), ("swap", "hash")]
)
def test_a_bad_download_leaves_keywords_working(cli, hub, fault, cause):
    hub.fault = fault
    written, found = (
        cli.run("set", "Deploys go out on Tuesdays", "-t", "a"),
        cli.run("get", "tuesday"),
    )
    assert json.loads(written.stdout)["id"] == json.loads(found.stdout)["id"] == 1
    assert cause in written.stderr
    assert "Only keywords" in found.stderr
    assert download.missing_files() == list(download.FILES)


def test_a_slow_failure_is_not_waited_for_again(hub, monkeypatch):
    hub.fault = "silence"
    monkeypatch.setenv("HF_HUB_DOWNLOAD_TIMEOUT", "0.2")
    monkeypatch.setattr(download, "SLOW_FAILURE_SECONDS", 0.1)
    for _ in range(3):
        with pytest.raises(ModelError, match="download failed"):
            download.fetch_default()
    assert len(hub.asked) == 1
    hub.fault = None
    monkeypatch.setenv("HF_HUB_DOWNLOAD_TIMEOUT", "60")
    download.fetch_default(insist=True)
    assert download.missing_files() == []


def test_a_cached_file_that_was_cut_short_is_fetched_again(hub, monkeypatch):
    graph = download.fetch_default() / GRAPH
    graph.write_bytes(graph.read_bytes()[:1000])
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(ModelError, match="HF_HUB_OFFLINE"):
        download.fetch_default()
    monkeypatch.delenv("HF_HUB_OFFLINE")
    download.fetch_default()
    assert (hub.asked.count(GRAPH), len(hub.asked), download.missing_files()) == (2, 3, [])


def test_a_whole_model_in_the_package_is_used_and_a_damaged_one_is_not(
    hub, model_folder, monkeypatch, tmp_path
):
    packaged = shutil.copytree(model_folder, tmp_path / download.PACKAGED.name)
    monkeypatch.setattr(download, "PACKAGED", packaged)
    assert (download.fetch_default(), hub.asked) == (packaged, [])
    (packaged / GRAPH).write_bytes(b"cut")
    assert download.fetch_default().is_relative_to(tmp_path / "cache")
    assert download.missing_files() == []
