"""A real Prometheus scrapes the real service. test_stack.py does the same for Triton."""

import base64
import re

import grpc
import pytest
import yaml

from tests.deploy.monitoring import FOLDER, RULES, alert_rules, panel_queries, prometheus_scraping, selectors
from tests.deploy.tools import CHECKOUT, find_tool, run
from tests.servers import toy_server, wait_until
from tests.toys import picture
from unicap.service.core.metrics import Metrics
from unicap.service.rpc import unicap_pb2 as pb

ALERT_CASES = CHECKOUT / "tests" / "deploy" / "alert_cases.yml"


def send_traffic(running):
    assert running.http.post("/caption", content=picture()).status_code == 200
    assert running.http.post("/caption", content=b"not a picture").status_code == 415
    assert running.http.post("/models/toy", content=picture()).status_code == 200
    url = f"data:image/png;base64,{base64.b64encode(picture()).decode()}"
    message = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}}]}
    assert running.http.post("/v1/chat/completions", json={"model": "toy", "messages": [message]}).is_success
    with grpc.insecure_channel(running.grpc) as channel:
        caption = channel.unary_unary("/unicap.v1.Captioner/Caption")
        caption(pb.CaptionRequest(image=picture()).SerializeToString(), timeout=60)


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prometheus")
    with (
        toy_server() as running,
        prometheus_scraping("unicap", running.url.removeprefix("http://"), folder) as prometheus,
    ):
        for _ in range(2):  # A rate needs a series to exist, and then to grow.
            send_traffic(running)
            prometheus.wait_for_scrapes()
        yield prometheus


@pytest.mark.parametrize("target", panel_queries("unicap"))
def test_every_panel_draws_something(prometheus, target):
    prometheus.check_panel(target)


@pytest.mark.parametrize("rule", alert_rules("unicap"), ids=lambda rule: rule["alert"])
def test_every_alert_finds_its_series_and_is_quiet_on_a_healthy_service(prometheus, rule):
    prometheus.check_quiet_alert(rule)


def test_prometheus_evaluates_every_rule(prometheus):
    def health():
        groups = prometheus.http.get("/api/v1/rules").json()["data"]["groups"]
        return {rule["name"]: rule["health"] for group in groups for rule in group["rules"]}

    wait_until(lambda: "unknown" not in health().values())
    assert health() == {rule["alert"]: "ok" for rule in RULES}


def test_no_name_in_a_query_goes_unchecked():
    query = 'sum by (le) (rate(typo{code=~"a|b"}[5m])) / absent(up == 1) > 0.5'
    assert list(selectors(query)) == ['typo{code="a"}', 'typo{code="b"}', "up"]


def test_promtool_accepts_the_config_and_its_rules():
    report = run(find_tool("promtool"), "check", "config", FOLDER / "prometheus.yml")
    assert f"{len(RULES)} rules found" in report


def test_every_alert_fires_when_it_should_and_not_before():
    assert "SUCCESS" in run(find_tool("promtool"), "test", "rules", ALERT_CASES)
    cases = [
        case for test in yaml.safe_load(ALERT_CASES.read_text())["tests"] for case in test["alert_rule_test"]
    ]
    covered = {(case["alertname"], "exp_alerts" in case) for case in cases}
    assert covered == {(rule["alert"], fires) for rule in RULES for fires in (False, True)}


def test_the_manual_lists_every_metric_and_alert():
    page = (CHECKOUT / "docs" / "deployment.md").read_text(encoding="utf-8")
    metrics = {
        family.name + "_total" * (family.type == "counter")
        for family in Metrics().registry.collect()
        if family.name.startswith("unicap_")
    }
    listed = set(re.findall(r"^\| `(unicap_\w+|Unicap\w+)`", page, re.MULTILINE))
    assert listed == metrics | {rule["alert"] for rule in RULES}
