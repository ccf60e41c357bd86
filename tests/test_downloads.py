"""Downloads, against a server on this machine."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from fixtures import downloads, mnist
from fixtures.downloads import DataUnavailableError, Source

CONTENT = b"0123456789" * 1000
BODIES = {"/good": CONTENT, "/truncated": CONTENT[:999], "/corrupt": CONTENT[::-1]}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        """Keep the log out of what the tests capture."""

    def do_GET(self):
        self.server.requests += 1
        self.send_response(200 if self.path in BODIES else 404)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(BODIES.get(self.path, CONTENT))


@pytest.fixture
def serve(monkeypatch, tmp_path):
    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.requests = 0
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    monkeypatch.delenv("TFCONFORM_DATA", raising=False)
    monkeypatch.setattr("pooch.os_cache", lambda _: tmp_path / "cache")

    def offer(path):
        source = Source(
            f"http://127.0.0.1:{server.server_port}/{path}", hashlib.sha256(CONTENT).hexdigest()
        )
        monkeypatch.setattr(downloads, "SOURCES", {"set/file": source})
        return server

    yield offer
    server.shutdown()
    server.server_close()


def test_a_file_is_downloaded_once(serve):
    server = serve("good")
    assert [downloads.locate("set/file").read_bytes() for _ in range(2)] == [CONTENT] * 2
    assert server.requests == 1


@pytest.mark.parametrize(
    ("path", "cause"),
    [("truncated", "could not download"), ("corrupt", "SHA-256"), ("absent", "could not download")],
)
def test_a_bad_download_is_refused_and_leaves_nothing(path, cause, serve, tmp_path, capsys):
    serve(path)
    assert downloads.fetch_all(tmp_path) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_fetched_folder_serves_offline_and_fetch_repairs_it(serve, tmp_path, monkeypatch):
    server = serve("good")
    monkeypatch.setenv("TFCONFORM_DATA", str(tmp_path))
    with pytest.raises(DataUnavailableError, match="lacks set/file"):
        downloads.locate("set/file")
    assert downloads.fetch_all(tmp_path) == 0
    downloads.locate("set/file").write_bytes(b"spoiled")
    with pytest.raises(DataUnavailableError, match="damaged"):
        downloads.locate("set/file")
    assert downloads.fetch_all(tmp_path) == 0
    assert downloads.locate("set/file").read_bytes() == CONTENT
    assert server.requests == 2


def test_mnist_is_whole():
    assert mnist.train().X.shape == (60_000, 784)
    assert mnist.train().X.mean(dtype=float) == pytest.approx(0.1307, abs=1e-4)
    assert np.bincount(mnist.test().y)[:3].tolist() == [980, 1135, 1032]
