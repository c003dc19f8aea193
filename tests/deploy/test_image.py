"""The Dockerfile's own steps, run without Docker."""

import os
import shutil
import subprocess
import sys
import threading
import tomllib
from pathlib import Path
from zipfile import ZipFile

from tests.deploy.containers import image_command, image_environment, image_health_check, instructions
from tests.deploy.interface import default, parse, variables
from tests.deploy.tools import CHECKOUT, run
from tests.servers import toy_engine, toy_server, wait_until
from tests.toys import toy_pipeline

PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def test_the_copied_files_build_a_whole_wheel(tmp_path):
    admitted = (CHECKOUT / ".dockerignore").read_text().splitlines()
    for *sources, target in (line.split() for line in instructions("COPY") if "--from" not in line):
        for source in sources:
            assert f"!{source}" in admitted
            if (CHECKOUT / source).is_dir():
                shutil.copytree(
                    CHECKOUT / source,
                    tmp_path / target,
                    symlinks=True,
                    ignore=shutil.ignore_patterns("__pycache__"),
                )
            else:
                shutil.copy(CHECKOUT / source, tmp_path / target)
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
    included = project["tool"]["hatch"]["build"]["targets"]["wheel"]["only-include"]
    assert all((tmp_path / name).exists() for name in included)  # The build would pass over a missing one.
    files = [path for name in included for path in (tmp_path / name).rglob("*.py")]

    requirements, build = (step for step in instructions("RUN") if step.startswith("python "))
    for step in (requirements, f"{build} --no-build-isolation --no-index"):
        run("sh", "-c", step, cwd=tmp_path, env=os.environ | {"PATH": PATH})

    assert (tmp_path / "requirements.txt").read_text().splitlines() == project["project"]["dependencies"]
    [wheel] = (tmp_path / "dist").glob("*.whl")
    with ZipFile(wheel) as archive:
        assert "unicap/model/starter/weights.safetensors" in archive.namelist()
        assert {f"unicap/{path.relative_to(tmp_path).as_posix()}" for path in files} <= set(
            archive.namelist()
        )


def test_the_image_serves_on_the_ports_it_exposes_and_not_as_root(monkeypatch):
    environment = image_environment()
    assert {name for name in environment if name.startswith("UNICAP_")} <= variables("serve")
    assert parse(image_command(), environment, monkeypatch)["host"] == "0.0.0.0"
    assert instructions("EXPOSE") == [f"{default('port')} {default('grpc_port')}"]
    assert f"or {default('port')})" in image_health_check()[-1]
    assert int(instructions("USER")[-1].partition(":")[0]) > 0


def test_the_health_check_passes_only_once_the_model_is_loaded():
    loaded = threading.Event()

    def load():
        assert loaded.wait(60)
        return toy_engine(toy_pipeline())

    with toy_server(load=load, api_key="secret") as running:

        def check():
            env = {**os.environ, "PATH": PATH, "UNICAP_PORT": str(running.server.port)}
            return subprocess.run(image_health_check(), env=env, capture_output=True, text=True, timeout=60)

        loading = check()
        loaded.set()
        assert loading.returncode == 1  # Docker reserves 2.
        assert "loading" in loading.stdout
        wait_until(lambda: running.http.get("/readyz").is_success)
        assert check().returncode == 0
