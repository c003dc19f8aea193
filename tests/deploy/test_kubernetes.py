"""The manifests fit Kubernetes' schemas, each other and the program."""

import kubernetes_validate
import pytest

from tests.deploy.containers import flag, image_command, manifests, named, pod
from tests.deploy.interface import default, parse, variables
from tests.deploy.tools import CHECKOUT
from tests.servers import toy_server
from unicap.model.encoders.triton.repository import BUILD_SCRIPT

OLDEST_KUBERNETES = "1.30"  # The first with the preStop sleep action on by default.
DNS_CACHE_SECONDS = 30


@pytest.fixture(scope="module", params=["base", "gpu"])
def resources(request):
    return manifests(request.param)


def of_kind(resources, kind):
    return [one for one in resources if one["kind"] == kind]


def settings(resources):
    [config] = of_kind(resources, "ConfigMap")
    return config["data"]


def ports(container):
    return {port["name"]: port["containerPort"] for port in container["ports"]}


def test_every_resource_fits_its_schema(resources):
    for resource in resources:
        assert kubernetes_validate.validate(resource, OLDEST_KUBERNETES, strict=True) == OLDEST_KUBERNETES


def test_the_schema_check_catches_a_misspelt_field():
    service = {"apiVersion": "v1", "kind": "Service", "spec": {"clusterIp": "None"}}
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(service, OLDEST_KUBERNETES, strict=True)


def test_every_variable_and_flag_is_real(resources, monkeypatch):
    assert set(settings(resources)) <= variables("serve", "export")
    [gateway], [triton] = (pod(resources, name)["containers"] for name in ("gateway", "triton"))
    export, *engines = pod(resources, "triton")["initContainers"]
    [config] = of_kind(resources, "ConfigMap")
    serving, exporting = (
        parse(image_command(one["args"]), settings(resources), monkeypatch) for one in (gateway, export)
    )
    for container in (gateway, export):
        assert {"configMapRef": {"name": config["metadata"]["name"]}} in container["envFrom"]
    assert serving["threads"] == int(gateway["resources"]["requests"]["cpu"])
    assert exporting["triton_threads"] == int(triton["resources"]["requests"]["cpu"])
    assert str(exporting["out"]) == flag(triton["args"], "model-repository")
    assert exporting["cpu_only"] == (not engines)
    for container in engines:
        assert container["args"][-1] == f"{exporting['out']}/{BUILD_SCRIPT}"
        assert flag(triton["args"], "model-config-name") == "tensorrt"


def test_triton_has_one_version_everywhere(resources):
    triton = pod(resources, "triton")
    [image] = {one["image"] for one in triton["initContainers"] + triton["containers"]} - {"unicap"}
    assert f"image: {image}\n" in (CHECKOUT / "docker-compose.yml").read_text()


def test_pods_are_confined_and_get_no_variables_from_services(resources):
    for spec in (pod(resources, "gateway"), pod(resources, "triton")):
        assert spec["enableServiceLinks"] is False
        assert spec["securityContext"]["runAsNonRoot"]
        for container in spec["containers"] + spec.get("initContainers", []):
            assert container["securityContext"]["capabilities"] == {"drop": ["ALL"]}
            assert {one["name"] for one in container["volumeMounts"]} <= {v["name"] for v in spec["volumes"]}


@pytest.mark.parametrize(
    ("component", "service", "metrics"),
    [("gateway", "unicap", "http"), ("triton", "unicap-triton", "metrics")],
)
def test_each_tier_has_its_own_service_autoscaler_and_budget(resources, component, service, metrics):
    name = f"unicap-{component}"
    deployment = named(resources, "Deployment", name)["spec"]
    metadata, [container] = deployment["template"]["metadata"], pod(resources, component)["containers"]
    spec = named(resources, "Service", service)["spec"]
    assert spec["selector"] == metadata["labels"]
    assert {port["targetPort"]: port["port"] for port in spec["ports"]}.items() <= ports(container).items()
    assert int(metadata["annotations"]["prometheus.io/port"]) == ports(container)[metrics]
    assert named(resources, "HorizontalPodAutoscaler", name)["spec"]["scaleTargetRef"]["name"] == name
    assert "replicas" not in deployment
    assert (
        named(resources, "PodDisruptionBudget", name)["spec"]["selector"]["matchLabels"] == metadata["labels"]
    )


def test_the_gateways_probes_answer_without_a_key(resources):
    [gateway] = pod(resources, "gateway")["containers"]
    assert ports(gateway) == {"http": default("port"), "grpc": default("grpc_port")}
    with toy_server(api_key="secret") as running:
        for kind in ("startupProbe", "livenessProbe", "readinessProbe"):
            assert gateway[kind]["httpGet"]["port"] == "http"
            assert running.http.get(gateway[kind]["httpGet"]["path"]).status_code == 200


def test_a_gateway_may_reach_every_triton(resources):
    [triton] = pod(resources, "triton")["containers"]
    assert ports(triton) == {name: int(flag(triton["args"], f"{name}-port")) for name in ports(triton)}
    host, port = settings(resources)["UNICAP_TRITON_URL"].split(":")
    assert named(resources, "Service", host)["spec"]["clusterIP"] == "None"
    assert int(port) == ports(triton)["grpc"]
    calls, _ = named(resources, "NetworkPolicy", host)["spec"]["ingress"]
    gateways = named(resources, "Service", "unicap")["spec"]["selector"]
    assert calls == {"from": [{"podSelector": {"matchLabels": gateways}}], "ports": [{"port": "grpc"}]}


def test_the_grace_periods_cover_the_drains(resources):
    def sleep(spec):
        return spec["containers"][0]["lifecycle"]["preStop"]["sleep"]["seconds"]

    gateway, triton = pod(resources, "gateway"), pod(resources, "triton")
    drain, arguments = float(settings(resources)["UNICAP_DRAIN_TIMEOUT"]), triton["containers"][0]["args"]
    assert drain > default("timeout")
    assert gateway["terminationGracePeriodSeconds"] > sleep(gateway) + drain
    assert triton["terminationGracePeriodSeconds"] > sleep(triton) + int(flag(arguments, "exit-timeout-secs"))
    age = 1.1 * int(flag(arguments, "grpc-max-connection-age")) / 1000  # gRPC adds up to a tenth.
    assert sleep(triton) > DNS_CACHE_SECONDS + age
    assert sleep(triton) > sleep(gateway) + drain  # When both stop, the gateways finish first.


def test_a_rollout_needs_no_spare_gpu_and_otherwise_loses_no_replica(resources):
    for deployment in of_kind(resources, "Deployment"):
        [container] = deployment["spec"]["template"]["spec"]["containers"]
        on_gpu = "nvidia.com/gpu" in container["resources"]["limits"]
        wanted = {"maxSurge": 0, "maxUnavailable": 1} if on_gpu else {"maxUnavailable": 0}
        assert deployment["spec"]["strategy"]["rollingUpdate"] == wanted
