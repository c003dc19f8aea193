"""Downloads from a stand-in for the model hub."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

COMMIT = "0123456789abcdef" * 2 + "01234567"
PROGRAM = f"""
from unicap.model.encoders.download import download
for _ in range(2):
    print(download("owner/name", "{COMMIT}", "weights.bin").stat().st_size)
"""


def test_a_log_gets_whole_lines_of_progress_and_a_pinned_file_is_fetched_once(tmp_path):
    asked, body = [], bytes(3_000_000)

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            for header in {"Content-Length": len(body), "ETag": '"1"', "X-Repo-Commit": COMMIT}.items():
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(body)

        def log_request(self, *_):
            asked.append((self.command, self.path))

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        env = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path)}
        done = subprocess.run([sys.executable, "-c", PROGRAM], env=env, capture_output=True, check=True)
        hub.shutdown()

    assert done.stdout.split() == [b"3000000"] * 2
    path = f"/owner/name/resolve/{COMMIT}/weights.bin"
    assert [method for method, where in asked if where == path] == ["HEAD", "GET"]
    assert done.stderr.splitlines()[-1].endswith(b"weights.bin: 3.00MB of 3.00MB")
    assert b"\r" not in done.stderr.replace(b"\r\n", b"\n")
