"""`find_bundle` and the real hub client, against a mock hub on loopback."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.toys import toy_bundle
from unicap.model.bundle.folder import FILES, STARTER, load_bundle, save_bundle
from unicap.model.bundle.hub import find_bundle

# The client reads HF_ENDPOINT when it is imported, so it needs a process of its own.
FIND = """
import sys
from unicap.model.contract.errors import BundleError
from unicap.model.bundle.hub import find_bundle

for name in sys.stdin:
    try:
        print(find_bundle(name.strip()), flush=True)
    except BundleError as error:
        print(error, flush=True)
"""


def repository(revisions):
    """Each path that the hub serves for acme/captioner, with its body and headers."""
    replies = {}
    for revision, files in revisions.items():
        commit = hashlib.sha1(revision.encode()).hexdigest()
        digests = {name: hashlib.sha1(data).hexdigest() for name, data in files.items()}
        info = {"id": "acme/captioner", "sha": commit, "siblings": [{"rfilename": name} for name in files]}
        tree = [
            {"type": "file", "path": name, "size": len(files[name]), "oid": digests[name]} for name in files
        ]
        replies[f"/api/models/acme/captioner/revision/{revision}"] = json.dumps(info).encode(), {}
        replies[f"/api/models/acme/captioner/tree/{commit}"] = json.dumps(tree).encode(), {}
        for name, data in files.items():
            headers = {"X-Repo-Commit": commit, "ETag": f'"{digests[name]}"'}
            replies[f"/acme/captioner/resolve/{commit}/{name}"] = data, headers
    return replies


@contextmanager
def mock_hub(replies):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = urlsplit(self.path).path
            body, headers = replies.get(path, (b"{}", {"X-Error-Code": "RepoNotFound"}))
            self.send_response(200 if path in replies else 404)
            for name, value in (headers | {"Content-Length": str(len(body))}).items():
                self.send_header(name, value)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def find(tmp_path_factory):
    home, revisions = tmp_path_factory.mktemp("hub"), {}
    for revision in ("main", "v1"):
        save_bundle(toy_bundle().with_manifest(name=revision), home / revision)
        revisions[revision] = {name: (home / revision / name).read_bytes() for name in FILES}
        revisions[revision]["checkpoint.pt"] = b"not part of a bundle"
    with mock_hub(repository(revisions)) as url:
        env = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "HUGGING"))}
        env |= {"HF_ENDPOINT": url, "HF_HOME": str(home), "HF_HUB_DISABLE_TELEMETRY": "1", "no_proxy": "*"}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        root = Path(__file__).parents[2]
        with subprocess.Popen([sys.executable, "-c", FIND], env=env, cwd=root, **pipes) as process:

            def find(name):
                print(name, file=process.stdin, flush=True)
                return process.stdout.readline().strip()

            yield find


@pytest.mark.parametrize(("name", "revision"), [("acme/captioner", "main"), ("acme/captioner@v1", "v1")])
def test_a_repository_gives_a_bundle_and_nothing_else(find, name, revision):
    folder = Path(find(name))
    assert load_bundle(folder).manifest.name == revision
    assert {path.name for path in folder.iterdir()} == set(FILES)


def test_a_missing_repository_is_explained(find):
    assert find("acme/missing").startswith("acme/missing is not a folder here, and the model hub did not")


def test_a_folder_wins_over_a_repository_of_the_same_name(find):
    assert find("model/network") == "model/network"
    assert find_bundle(None) == STARTER
