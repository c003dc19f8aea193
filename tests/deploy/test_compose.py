"""The compose files agree with the program, and with the files that they mount."""

from pathlib import Path

import pytest
import yaml

from tests.deploy.containers import CPU, GPU, compose, compose_services, flag, image_command, instructions
from tests.deploy.interface import default, parse, variables
from tests.deploy.monitoring import CONFIG, DASHBOARD
from tests.deploy.tools import run
from tests.servers import toy_server
from unicap.model.encoders.triton.configs import config_path
from unicap.model.encoders.triton.repository import BUILD_SCRIPT


@pytest.fixture(scope="module", params=[CPU, GPU], ids=["cpu", "gpu"])
def services(request):
    return compose_services(request.param)


def on_host(service, path):
    [mount] = (one for one in service["volumes"] if Path(path).is_relative_to(one["target"]))
    return Path(mount["source"]) / Path(path).relative_to(mount["target"])


@pytest.mark.parametrize("files", [CPU, GPU], ids=["cpu", "gpu"])
def test_compose_accepts_the_files(files):
    assert compose(files, "config", "-q") == ""


def test_only_the_override_asks_for_a_gpu(services):
    with_gpu = {name for name, service in services.items() if "deploy" in service}
    assert with_gpu == ({"engines", "triton", "gateway"} if "engines" in services else set())


def test_ports_are_published_on_loopback_and_never_tritons(services):
    assert {port["host_ip"] for one in services.values() for port in one.get("ports", [])} == {"127.0.0.1"}
    assert [port["target"] for port in services["gateway"]["ports"]] == [
        default("port"),
        default("grpc_port"),
    ]
    assert "ports" not in services["triton"]


def test_every_variable_and_flag_is_real(services, monkeypatch):
    for service in (services["export"], services["gateway"]):
        command = image_command(service.get("command"))
        assert set(service["environment"]) <= variables(command[1])
        assert (
            on_host(service, parse(command, service["environment"], monkeypatch)["model"]).name == "starter"
        )
        assert set(service["build"].get("args", {})) <= {one.partition("=")[0] for one in instructions("ARG")}


def test_triton_serves_what_the_export_writes(services, monkeypatch):
    export, triton = services["export"], services["triton"]
    asked = parse(image_command(export["command"]), export["environment"], monkeypatch)
    assert on_host(export, asked["out"]) == on_host(triton, flag(triton["command"], "model-repository"))
    assert asked["cpu_only"] == ("engines" not in services)
    assert [triton["user"]] == instructions("USER")


def test_the_services_find_each_other(services):
    triton = services["triton"]["command"]
    assert services["gateway"]["environment"]["UNICAP_TRITON_URL"] == f"triton:{flag(triton, 'grpc-port')}"
    assert {job["job_name"]: job["static_configs"][0]["targets"] for job in CONFIG["scrape_configs"]} == {
        "unicap": [f"gateway:{default('port')}"],
        "triton": [f"triton:{flag(triton, 'metrics-port')}"],
    }
    assert (
        yaml.safe_load(on_host(services["prometheus"], "/etc/prometheus/prometheus.yml").read_text())
        == CONFIG
    )


def test_the_gateway_answers_prometheus_and_no_foreign_name(services):
    allowed = services["gateway"]["environment"]["UNICAP_ALLOWED_HOSTS"]
    [scraped] = CONFIG["scrape_configs"][0]["static_configs"][0]["targets"]
    with toy_server(allowed_hosts=allowed) as running:
        replies = [
            running.http.get("/metrics", headers={"Host": host}) for host in (scraped, "other.example")
        ]
    assert [one.status_code for one in replies] == [200, 400]


def test_stopping_waits_for_the_drain(services):
    gateway, triton = (int(services[name]["stop_grace_period"].rstrip("s")) for name in ("gateway", "triton"))
    assert gateway > default("drain_timeout")
    assert triton > int(flag(services["triton"]["command"], "exit-timeout-secs"))


def test_grafana_is_given_the_dashboard_and_its_data_source(services):
    grafana = services["grafana"]

    def provisioned(kind):
        [file] = on_host(grafana, f"/etc/grafana/provisioning/{kind}").iterdir()
        return yaml.safe_load(file.read_text())

    [source], [provider] = provisioned("datasources")["datasources"], provisioned("dashboards")["providers"]
    assert source["url"] == f"http://prometheus:{services['prometheus']['ports'][0]['target']}"
    assert source["jsonData"]["timeInterval"] == CONFIG["global"]["scrape_interval"]
    home = on_host(grafana, grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert home in on_host(grafana, provider["options"]["path"]).iterdir()
    [variable] = DASHBOARD["templating"]["list"]
    assert variable["query"] == source["type"]
    assert {panel["datasource"]["uid"] for panel in DASHBOARD["panels"]} == {f"${{{variable['name']}}}"}


@pytest.mark.parametrize(("config", "builds"), [("", True), ("gpu", False)])
def test_engines_are_built_only_for_tensorrt(tmp_path, config, builds):
    services = compose_services(GPU, TRITON_CONFIG=config)
    engines, triton = services["engines"], services["triton"]
    (tmp_path / BUILD_SCRIPT).write_text("print('built')")
    repository = flag(triton["command"], "model-repository")
    output = run(*(word.replace(repository, str(tmp_path)) for word in engines["command"]))
    assert ("built" in output) == builds
    chosen = flag(triton["command"], "model-config-name")
    assert f"configs/{chosen}.pbtxt" == config_path("tensorrt" if builds else "gpu")
    assert engines["image"] == triton["image"]  # An engine is tied to the TensorRT that built it.
    assert triton["depends_on"]["engines"]["condition"] == "service_completed_successfully"
