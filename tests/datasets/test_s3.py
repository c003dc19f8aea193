"""Against SeaweedFS on loopback. The client is given keys and an address, so it looks for neither."""

import json
import os
import socket
import subprocess
from contextlib import ExitStack, suppress
from importlib import import_module
from pathlib import Path

import httpx
import pytest

from tests.datasets.shards import images, rows, write_parquet, write_tars
from tests.deploy.tools import find_tool
from tests.servers import wait_until


@pytest.fixture
def s3(tmp_path, monkeypatch):
    program = find_tool("weed")
    s3fs = import_module("s3fs") if os.environ.get("CI") == "true" else pytest.importorskip("s3fs")
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    with ExitStack() as held:
        ports = {
            name: held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            for name in names
        }
    users = [
        {"name": name, "credentials": [{"accessKey": name, "secretKey": "secret"}], "actions": actions}
        for name, actions in {"owner": ["Admin"], "reader": ["Read", "List"]}.items()
    ]
    (store := tmp_path / "store").mkdir()
    (store / "users.json").write_text(json.dumps({"identities": users}))
    command = [program, "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=.", "-master.telemetry=false"]
    command += ["-s3", "-s3.config=users.json", "-s3.port.iceberg=0", "-master.volumeSizeLimitMB=16"]
    command += ["-volume.max=32", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
    command += ["-master.peers=none", *(f"-{name}={port}" for name, port in ports.items())]
    url = f"http://127.0.0.1:{ports['s3.port']}"
    for name, value in {
        "ENDPOINT_URL": url,
        "ACCESS_KEY_ID": "owner",
        "SECRET_ACCESS_KEY": "secret",
        "DEFAULT_REGION": "us-east-1",
        "EC2_METADATA_DISABLED": "true",
        "CONFIG_FILE": os.devnull,
        "SHARED_CREDENTIALS_FILE": os.devnull,
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)

    def answers():
        assert server.poll() is None, (store / "log").read_text()
        with suppress(httpx.TransportError):
            return httpx.get(url)

    with (
        (store / "log").open("wb") as log,
        subprocess.Popen(command, cwd=store, stdout=log, stderr=log) as server,
    ):
        try:
            wait_until(answers)
            yield s3fs.S3FileSystem()
        finally:
            s3fs.S3FileSystem.clear_instance_cache()
            server.kill()


def test_a_source_and_a_target(dataset, s3, monkeypatch):
    write_tars("data", 2, 3)
    write_parquet("data/hub.parquet", image=images([7]))
    dataset("data", out="local")
    s3.mkdir("pictures")
    s3.put("data", "pictures/data", recursive=True)
    whole = Path("data/00001.tar").read_bytes()
    s3.pipe("pictures/data/00001.tar", whole[:5000])

    result = dataset("s3://pictures/data/*.tar", "s3://pictures/data/hub.parquet", out="s3://pictures/out")
    assert result.exit_code == 1, result.stderr
    assert "s3://pictures/data/00001.tar is not done" in result.stderr
    assert s3.ls("pictures/out", refresh=True) == ["pictures/out/00000.parquet", "pictures/out/hub.parquet"]

    s3.pipe("pictures/data/00001.tar", whole)
    assert "1 written, 2 already done" in dataset("s3://pictures/data", out="s3://pictures/out").stderr
    s3.get("pictures/out", "fetched", recursive=True)
    assert rows("fetched") == rows("local")
    assert "--embed" in dataset("s3://pictures/data", "--embed", out="s3://pictures/out").stderr

    for user, place in [("reader", "s3://pictures/new"), ("stranger", "s3://pictures/data")]:
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", user)
        type(s3).clear_instance_cache()
        refused = dataset("s3://pictures/data", out="s3://pictures/new", load=pytest.fail)
        assert refused.exit_code == 2
        assert f"Cannot use {place}" in refused.stderr
