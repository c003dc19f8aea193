"""The choice of PyTorch's build, against indexes on loopback ports."""

import os
import socket
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from zipfile import ZipFile

import pytest

from deploy.install_cpu_torch import has_nvidia_driver, install
from tests.deploy.tools import run

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or has_nvidia_driver(), reason="PyPI's torch is right"
)


def script(index, target):
    env = {"PIP_CONFIG_FILE": os.devnull, "PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_TARGET": str(target)}
    return run(sys.executable, "deploy/install_cpu_torch.py", env=env | {"TORCH_INDEX": index})


def write_wheel(index, name):
    (index / name).mkdir(parents=True)
    with ZipFile(index / name / f"{name}-9+cpu-py3-none-any.whl", "w") as wheel:
        about = f"{name}-9+cpu.dist-info"
        wheel.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 9+cpu\n")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{about}/RECORD", "")


def test_the_cpu_build_is_taken_from_the_index(tmp_path):
    for name in ("torch", "torchvision"):
        write_wheel(tmp_path / "index", name)
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "index")
    ) as index:
        threading.Thread(target=index.serve_forever, args=(0.01,), daemon=True).start()
        assert "PyPI" not in script(f"http://127.0.0.1:{index.server_port}", tmp_path / "installed")
        index.shutdown()
    installed = sorted(path.stem for path in (tmp_path / "installed").iterdir())
    assert installed == ["torch-9+cpu", "torchvision-9+cpu"]


def test_an_index_that_refuses_or_is_silent_leaves_torch_to_pypi(tmp_path):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        index = f"http://127.0.0.1:{port.getsockname()[1]}"
        assert "Taking PyPI's torch" in script(index, tmp_path)
        port.listen()
        assert not install(index, seconds=0.1)
    assert script("", tmp_path) == ""
    assert not any(tmp_path.iterdir())
