"""The containers' commands, run as processes: export, then Triton, then the gateway.

Folders stand in for volumes, and free loopback ports for the containers' addresses.
"""

import os
from contextlib import closing

import httpx
import numpy as np
import pytest

from tests.deploy.containers import (
    CPU,
    compose_services,
    flag,
    image_command,
    image_environment,
    manifests,
    named,
    pod,
)
from tests.deploy.monitoring import alert_rules, panel_queries, prometheus_scraping
from tests.deploy.tools import find_tool, run
from tests.servers import UNICAP, unicap_serve
from tests.toys import WORDS, picture, toy_bundle
from tests.triton.server import TritonServer, find_tritonserver
from unicap.model.bundle.dictionary import Dictionary
from unicap.model.bundle.folder import Bundle, save_bundle
from unicap.model.encoders.spec import SIGLIP_SPEC
from unicap.model.encoders.triton.client import TritonImageEncoder
from unicap.model.network import Captioner

KEY = {"Authorization": "Bearer secret"}


def random_bundle():
    """The starter's encoder under a decoder that has learnt nothing."""
    toy, width = toy_bundle(), SIGLIP_SPEC.vector_width
    manifest = toy.manifest.model_copy(update={"clip": SIGLIP_SPEC})
    network = Captioner(manifest.architecture, manifest.sizes(len(toy.tokenizer))).eval()
    dictionary = Dictionary(WORDS, np.eye(len(WORDS), width, dtype=np.float32), np.zeros(width, np.float32))
    return Bundle(manifest, network, toy.tokenizer, dictionary)


@pytest.fixture(scope="module")
def volumes(tmp_path_factory):
    return tmp_path_factory.mktemp("volumes")


@pytest.fixture(scope="module")
def services(volumes):
    find_tritonserver()  # Before the slow export.
    save_bundle(random_bundle(), volumes / "bundle")
    return compose_services(CPU, UNICAP_MODEL=str(volumes / "bundle"), UNICAP_API_KEY="secret")


def outside(service, volumes, value):
    """A named volume becomes a folder; a bind mount's source is absolute, and stays."""
    mounts = {mount["target"]: str(volumes / mount["source"]) for mount in service["volumes"]}
    return mounts.get(value, value)


def environment(service, volumes):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("UNICAP_")}
    given = image_environment() | service["environment"]
    del given["XDG_CACHE_HOME"]  # The user's cache, so that CLIP is not fetched for every run.
    if cache := os.environ.get("UNICAP_CACHE_DIR"):
        inherited["UNICAP_CACHE_DIR"] = cache
    return inherited | {name: outside(service, volumes, value) for name, value in given.items()}


def triton_server(command, repository):
    """The server's own port flags come last, and so win."""
    program, *arguments = command
    assert program == "tritonserver"
    return TritonServer(repository, *(one for one in arguments if not one.startswith("--model-repository=")))


@pytest.fixture(scope="module")
def repository(services, volumes):
    export, triton = services["export"], services["triton"]
    program, *arguments = (outside(export, volumes, word) for word in image_command(export["command"]))
    assert program == "unicap"
    run(UNICAP, *arguments, cwd=volumes, env=environment(export, volumes))
    return outside(triton, volumes, flag(triton["command"], "model-repository"))


@pytest.fixture(scope="module")
def triton(services, repository):
    with triton_server(services["triton"]["command"], repository) as server:
        yield server


@pytest.fixture(scope="module")
def gateway(services, volumes, triton):
    service = services["gateway"]
    program, command, *flags = image_command(service.get("command"))
    assert (program, command) == ("unicap", "serve")
    env = environment(service, volumes) | {"UNICAP_HOST": "127.0.0.1", "UNICAP_TRITON_URL": triton.url}
    with unicap_serve(volumes / "gateway.log", *flags, env=env) as running:
        yield running


def caption(gateway, headers=KEY):
    return gateway.http.post("/caption", params={"max_tokens": 5}, content=picture(), headers=headers)


def test_the_gateway_captions_through_triton_with_the_given_bundle_and_key(gateway):
    assert caption(gateway).json()["model"] == "toy"
    assert "Triton" in gateway.http.get("/model", headers=KEY).text
    assert caption(gateway, {}).status_code == 401


def test_tritons_health_check_passes(services, triton):
    kind, program, *arguments, url = services["triton"]["healthcheck"]["test"]
    assert kind == "CMD"
    assert httpx.URL(url).port == int(flag(services["triton"]["command"], "http-port"))
    run(find_tool(program), *arguments, str(httpx.URL(url).copy_with(port=triton.http_port)))


def test_every_query_about_triton_finds_its_series(gateway, triton, tmp_path):
    autoscaler = named(manifests("gpu"), "HorizontalPodAutoscaler", "unicap-triton")
    with prometheus_scraping("triton", f"127.0.0.1:{triton.metrics_port}", tmp_path) as prometheus:
        prometheus.wait_for_scrapes()
        assert caption(gateway).is_success
        prometheus.wait_for_scrapes()
        for target in panel_queries("triton"):
            prometheus.check_panel(target)
        for rule in alert_rules("triton"):
            prometheus.check_quiet_alert(rule)
        prometheus.check_series(autoscaler["spec"]["metrics"][0]["pods"]["metric"]["name"])


def test_the_pods_triton_answers_its_probes_and_loses_no_call_as_connections_age(repository):
    [container] = pod(manifests("base"), "triton")["containers"]
    # About as long as one call to the encoder, so that connections end under calls.
    with triton_server([*container["args"], "--grpc-max-connection-age=100"], repository) as server:
        for kind in ("startupProbe", "livenessProbe", "readinessProbe"):
            probe = container[kind]["httpGet"]
            assert probe["port"] == "http"
            assert httpx.get(f"http://127.0.0.1:{server.http_port}{probe['path']}").status_code == 200
        with closing(TritonImageEncoder(server.url, SIGLIP_SPEC, timeout=60)) as encoder:
            pixels = np.zeros((1, SIGLIP_SPEC.image_size, SIGLIP_SPEC.image_size, 3), np.uint8)
            for _ in range(3):
                assert encoder.encode(pixels).vector.shape == (1, SIGLIP_SPEC.vector_width)
