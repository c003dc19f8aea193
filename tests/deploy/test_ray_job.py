"""The KubeRay job fits Kubernetes' schemas, its image and the program."""

import shlex

import kubernetes_validate
import pytest
import yaml

from tests.deploy.interface import parse
from tests.deploy.test_kubernetes import OLDEST_KUBERNETES
from tests.deploy.tools import CHECKOUT
from unicap.service.bulk.datasets.cluster import Layout
from unicap.service.settings import ModelSettings

JOB = yaml.safe_load((CHECKOUT / "deploy/ray/job.yaml").read_text())["spec"]
CLUSTER = JOB["rayClusterSpec"]


@pytest.mark.parametrize("group", [CLUSTER["headGroupSpec"], *CLUSTER["workerGroupSpecs"]])
def test_pods_fit_their_schema_and_are_confined(group):
    pod = {"apiVersion": "v1", "kind": "Pod", **group["template"]}
    assert kubernetes_validate.validate(pod, OLDEST_KUBERNETES, strict=True) == OLDEST_KUBERNETES
    assert pod["spec"]["enableServiceLinks"] is False
    assert pod["spec"]["securityContext"]["runAsNonRoot"]
    assert pod["spec"]["containers"][0]["securityContext"]["capabilities"] == {"drop": ["ALL"]}


def test_the_command_is_real_and_gives_each_gpu_a_model(monkeypatch):
    flags = parse(shlex.split(JOB["entrypoint"]), {}, monkeypatch)
    assert flags["ray"] == "auto"
    [workers] = CLUSTER["workerGroupSpecs"]
    limits = workers["template"]["spec"]["containers"][0]["resources"]["limits"]
    nodes = [{"CPU": int(limits["cpu"]), "GPU": int(limits["nvidia.com/gpu"])}] * workers["replicas"]
    layout = Layout.of(nodes, ModelSettings(device=flags["device"]))
    assert (layout.models, layout.gpus) == (workers["replicas"], 1)


def test_the_image_has_the_clusters_version_of_ray():
    assert f'=={CLUSTER["rayVersion"]}"' in (CHECKOUT / "deploy/ray/Dockerfile").read_text()
