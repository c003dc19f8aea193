"""The real Dockerfile and compose file under Podman, on stand-ins for the images that they name.

`make containers` runs this; its name keeps it out of `make test`. The tests share one stack, which starts
from empty volumes, and they run in order. Grafana has no stand-in and is not started.
"""

import io
import os
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path

import httpx
import pytest
from PIL import Image, ImageDraw
from prometheus_client.parser import text_string_to_metric_families

from deploy.install_cpu_torch import CPU_INDEX, answers
from tests.deploy.podman import ENVIRONMENT, docker_socket, inspect, podman
from tests.deploy.tools import CHECKOUT, find_tool, run

PROJECT = "unicap-trial"
IMAGE = f"localhost/{PROJECT}"
PYPI = "https://pypi.org/simple"
SIGN = b"""<svg xmlns="http://www.w3.org/2000/svg" width="640" height="200">
<rect width="640" height="200" fill="white"/>
<text x="40" y="125" font-family="Arial" font-size="72">Harbour Road</text></svg>"""


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if condition():
                return
        time.sleep(0.1)
    pytest.fail(f"not true within {seconds} s")


def container(service):
    return inspect(f"{PROJECT}-{service}-1")


def moment(service, event):
    return datetime.fromisoformat(container(service)["State"][event])


@pytest.fixture(scope="module")
def photo():
    """A red disc, unless PHOTO names a file with something red in it."""
    if path := os.environ.get("PHOTO"):
        return Path(path).read_bytes()
    image, file = Image.new("RGB", (640, 480), "white"), io.BytesIO()
    ImageDraw.Draw(image).ellipse((170, 90, 470, 390), fill="red")
    image.save(file, "JPEG")
    return file.getvalue()


@pytest.fixture(scope="module")
def image():
    index = os.environ.get("TORCH_INDEX", CPU_INDEX)
    arguments = {
        "BASE": "localhost/unicap-stand-in/python",
        "TORCH_INDEX": index if index and answers(index) else PYPI,
    }
    build = [
        "podman",
        "build",
        "--format=docker",
        "--layers",
        "--pull-never",
        "--network=host",
        f"--tag={IMAGE}",
    ]
    build += [f"--build-arg={name}={value}" for name, value in arguments.items()]
    subprocess.run([*build, CHECKOUT], env=ENVIRONMENT, check=True)
    sizes = [inspect(name)["Size"] / 1e9 for name in (IMAGE, arguments["BASE"])]
    print("The image takes {:.2f} GB, of which its base takes {:.2f}.".format(*sizes))


@pytest.fixture(scope="module")
def ports():
    with ExitStack() as held:
        names = ("UNICAP_PORT", "UNICAP_GRPC_PORT", "PROMETHEUS_PORT")
        listeners = {name: held.enter_context(socket.create_server(("127.0.0.1", 0))) for name in names}
        return {name: str(listener.getsockname()[1]) for name, listener in listeners.items()}


@pytest.fixture(scope="module")
def compose(image, ports, tmp_path_factory):
    """Runs docker-compose on the stack, which is up."""
    files = ["--file=docker-compose.yml", "--file=deploy/stand-ins/compose.yml", f"--env-file={os.devnull}"]
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("UNICAP_")}
    with docker_socket(tmp_path_factory.mktemp("podman"), PROJECT) as host:

        def compose(*arguments):
            env = inherited | ports | {"DOCKER_HOST": host}
            return run(find_tool("docker-compose"), f"--project-name={PROJECT}", *files, *arguments, env=env)

        compose("down", "--volumes")
        try:
            compose("up", "--detach", "--no-build", "gateway", "prometheus")
            yield compose
        finally:
            print(compose("logs", "--tail=30", "export", "triton", "gateway"))
            compose("down", "--volumes")


@pytest.fixture
def gateway(compose, ports):
    with httpx.Client(base_url=f"http://127.0.0.1:{ports['UNICAP_PORT']}", timeout=120) as client:
        yield client


def test_the_image_has_this_checkouts_code_whatever_layers_were_cached(image):
    sources = sorted(path for name in ("model", "service") for path in (CHECKOUT / name).rglob("*.py"))
    script = 'cd "$(python -c "import site; print(site.getsitepackages()[0])")" && cat "$@"'
    names = [path.relative_to(CHECKOUT) for path in sources]
    found = podman("run", "--rm", "--network=none", "--entrypoint=sh", IMAGE, "-c", script, "sh", *names)
    assert hash(found) == hash("".join(path.read_text() for path in sources))  # A diff would take minutes.


def test_the_stack_becomes_healthy_in_order(compose):
    until(lambda: container("gateway")["State"]["Health"]["Status"] == "healthy")
    assert container("export")["State"]["ExitCode"] == 0
    assert container("triton")["State"]["Health"]["Status"] == "healthy"
    assert moment("export", "FinishedAt") < moment("triton", "StartedAt") < moment("gateway", "StartedAt")
    assert "813MB of 813MB" in compose("logs", "export")


def test_a_picture_gets_its_caption_on_the_published_port(gateway, photo):
    reply = gateway.post("/caption", content=photo).json()
    print(reply["caption"])
    assert "red" in reply["caption"].lower()
    assert "Triton" in gateway.get("/model").text


def test_what_loads_on_first_use_works_in_a_read_only_container(gateway, photo):
    reply = gateway.post("/caption", params={"read_text": "always"}, content=SIGN).json()
    assert [line["text"] for line in reply["text"]] == ["Harbour Road"]
    captions = ["Something red.", "A dog on a beach."]
    reply = gateway.post("/score", files={"image": photo}, data={"caption": captions}).json()
    true, false = (one["score"] for one in reply["scores"])
    assert true > false


def test_prometheus_has_scraped_both_servers(compose, ports):
    def jobs(query):
        url = f"http://127.0.0.1:{ports['PROMETHEUS_PORT']}/api/v1/query"
        return [
            one["metric"]["job"] for one in httpx.get(url, params={"query": query}).json()["data"]["result"]
        ]

    until(lambda: sorted(jobs("up == 1")) == ["triton", "unicap"])
    until(lambda: jobs("unicap_batch_size_count > 0") and jobs("nv_inference_count > 0"))


def test_a_killed_triton_comes_back_and_the_gateway_with_it(gateway, photo):
    started = moment("gateway", "StartedAt")
    os.kill(container("triton")["State"]["Pid"], signal.SIGKILL)  # `podman kill` would count as a stop.
    assert gateway.post("/caption", content=photo).status_code == 503
    until(lambda: gateway.get("/readyz").is_success and gateway.post("/caption", content=photo).is_success)
    assert container("triton")["RestartCount"] == 1
    assert moment("gateway", "StartedAt") == started


def test_the_image_alone_serves_with_two_workers_and_no_network(compose, photo):
    """It finds the graph that the export left in the cache."""
    name = f"{PROJECT}-alone"
    confined = ["--read-only", "--cap-drop=ALL", "--network=none", f"--volume={PROJECT}_cache:/cache"]
    podman("run", "--detach", f"--name={name}", *confined, IMAGE, "serve", "--workers=2")
    try:
        until(lambda: inspect(name)["State"]["Health"]["Status"] == "healthy")
        client = "import httpx, sys; print(httpx.post(sys.argv[1], content=sys.stdin.buffer.read()).text)"
        command = ["podman", "exec", "-i", name, "python", "-c", client, "http://127.0.0.1:8000/caption"]
        assert b" red " in subprocess.check_output(command, input=photo, env=ENVIRONMENT).lower()
        podman("stop", "--time=45", name)
        assert inspect(name)["State"]["ExitCode"] == 0
    finally:
        subprocess.run(["podman", "logs", name], env=ENVIRONMENT, check=False)
        podman("rm", "--force", name)


def test_compose_down_loses_no_accepted_request(compose, gateway, photo):
    def queued():
        families = text_string_to_metric_families(gateway.get("/metrics").text)
        return next(one.samples[0].value for one in families if one.name == "unicap_queue_depth")

    def closed():
        try:
            gateway.get("/healthz")
        except httpx.TransportError:
            return True
        return False

    triton = container("triton")["State"]["Pid"]
    with ThreadPoolExecutor(13) as pool:
        os.kill(triton, signal.SIGSTOP)  # So that all are still unanswered when the gateway is told to stop.
        try:
            calls = [pool.submit(gateway.post, "/caption", content=photo) for _ in range(12)]
            until(lambda: queued() == len(calls), seconds=20)
            down = pool.submit(compose, "down")
            until(closed, seconds=20)
            assert not any(call.done() for call in calls)
        finally:
            os.kill(triton, signal.SIGCONT)
    down.result()
    assert [call.result().status_code for call in calls] == [200] * len(calls)
