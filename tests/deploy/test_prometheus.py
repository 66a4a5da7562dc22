"""The files in deploy/, under promtool and in a real Prometheus that scrapes a real daemon."""

import contextlib
import json
import math
import re
import socket
import subprocess
import time
from urllib.parse import urlencode

import pytest

from benchside.dashboard.access import DEFAULT_PORT
from benchside.simulators.skalar.adc import TextBoard
from benchside.simulators.skalar.device import Device
from benchside.simulators.skalar.link import SocketLink
from benchside.simulators.skalar.model import DualMode
from benchside.simulators.skalar.tracker import Signals
from tests.deploy.monitoring import DEPLOY, address_of, assert_promtool_passes, get, program
from tests.rig import Rig, wait_for

pytestmark = pytest.mark.xdist_group("prometheus")

SCRAPING = DEPLOY / "prometheus" / "prometheus.yml"
RULES = DEPLOY / "prometheus" / "alerts.yml"
GRAFANA = DEPLOY / "grafana" / "benchside.json"

CONFIGURATION = """
[sources]
steady = {{ driver = "skalar", port = "{steady.port}", rate_hz = 200 }}
unplugged = {{ driver = "skalar", port = "{unplugged.port}", rate_hz = 200 }}
never_up = {{ driver = "skalar", port = '{folder}/absent.tty' }}
quiet_folder = {{ driver = "hr800", folder = "exports" }}
idle_script = {{ driver = "script" }}

[stages]
halved = {{ type = "decimate", input = "steady", factor = 2 }}
"""


class Prometheus:
    def __init__(self, address, target):
        self.address, self.target = address, target

    def ask(self, path, **parameters):
        status, text = get(self.address, f"/api/v1/{path}?{urlencode(parameters)}")
        assert status == 200, text
        return json.loads(text)["data"]

    def query(self, expression):
        return self.ask("query", query=expression)["result"]

    def is_ready(self):
        with contextlib.suppress(ConnectionError):
            return get(self.address, "/-/ready")[0] == 200


def configuration_for(target):
    """The shipped configuration, with `target` as its only address and shorter intervals."""
    text = SCRAPING.read_text()
    for shipped, ours in {
        f'"127.0.0.1:{DEFAULT_PORT}"': f'"{target}"',
        "- alerts.yml": f"- '{RULES}'",
        "scrape_interval: 10s": "scrape_interval: 2s",
        "scrape_timeout: 5s": "scrape_timeout: 2s",
        "evaluation_interval: 10s": "evaluation_interval: 2s",
    }.items():
        assert text.count(shipped) == 1
        text = text.replace(shipped, ours)
    assert re.findall(r"targets: (\[.*?\])", text) == [f'["{target}"]']
    assert not re.search("alerting:|remote_|_sd_configs", text)
    return text


@contextlib.contextmanager
def running_prometheus(executable, folder, target):
    (configuration := folder / "prometheus.yml").write_text(configuration_for(target))
    with socket.create_server(("127.0.0.1", 0)) as free:
        prometheus = Prometheus(f"127.0.0.1:{free.getsockname()[1]}", target)
    command = [
        executable,
        f"--config.file={configuration}",
        f"--storage.tsdb.path={folder / 'series'}",
        f"--web.listen-address={prometheus.address}",
    ]
    with subprocess.Popen(command) as process:
        try:
            wait_for(lambda: process.poll() is not None or prometheus.is_ready(), interval_s=0.1)
            assert process.poll() is None
            yield prometheus
        finally:
            process.kill()


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory, missing):
    """Once it has seen one tracker unplugged in mid-recording, and has raised an alert for that."""
    executable, rig = program("prometheus", missing), Rig(tmp_path_factory.mktemp("monitored"))
    (rig.folder / "exports").mkdir()
    signals = Signals.of(DualMode().session(3))
    with contextlib.ExitStack() as stack, contextlib.ExitStack() as cable:
        stack.enter_context(Device(TextBoard(signals), steady := SocketLink(), repeat=True))
        cable.enter_context(Device(TextBoard(signals), unplugged := SocketLink(), repeat=True))
        stack.callback(rig.kill_all)
        rig.start(CONFIGURATION.format(folder=rig.folder, steady=steady, unplugged=unplugged))
        server = stack.enter_context(running_prometheus(executable, rig.folder, address_of(rig)))
        wait_for(lambda: rig.status()["sources"]["unplugged"]["total_rows"], interval_s=0.2)
        cable.close()
        alert = 'ALERTS{alertstate="firing", stream="unplugged"}'
        wait_for(lambda: server.query(alert), interval_s=0.5)
        yield server


def test_promtool_passes_the_configuration_and_the_rules(missing):
    assert_promtool_passes(missing, "check", "config", "--lint-fatal", SCRAPING)
    assert_promtool_passes(missing, "check", "rules", "--lint-fatal", RULES)


def test_every_alert_has_unit_tests_that_pass(missing):
    unit_tests = RULES.with_suffix(".test.yml")
    tested = set(re.findall(r'alertname="(\w+)"', unit_tests.read_text()))
    assert tested == set(re.findall(r"- alert: (\w+)", RULES.read_text()))
    assert_promtool_passes(missing, "test", "rules", unit_tests)


def test_the_silent_trackers_raise_the_alert_and_no_other_source_does(prometheus):
    alerts = [
        alert
        for alert in prometheus.ask("alerts")["alerts"]
        if alert["state"] == "firing" and "stream" in alert["labels"]
    ]
    assert {
        (alert["labels"]["alertname"], alert["annotations"]["summary"]) for alert in alerts
    } == {
        ("BenchsideSourceSilent", f"No samples from {stream} on {prometheus.target}.")
        for stream in ("unplugged", "never_up")
    }


def test_the_rules_evaluate_and_use_only_metrics_that_exist(prometheus):
    [group] = prometheus.ask("rules")["groups"]
    assert {rule["health"] for rule in group["rules"]} == {"ok"}
    used = set(re.findall(r"benchside_\w+", RULES.read_text() + GRAFANA.read_text()))
    assert used <= set(prometheus.ask("label/__name__/values"))


def test_the_manual_lists_every_metric_and_alert(prometheus):
    manual = (DEPLOY.parent / "docs" / "monitoring.md").read_text(encoding="utf-8")
    metrics = [name for name in prometheus.ask("metadata") if name.startswith("benchside_")]
    alerts = re.findall(r"- alert: (\w+)", RULES.read_text())
    assert metrics
    assert [name for name in metrics + alerts if f"`{name}`" not in manual] == []


def test_every_query_of_the_grafana_dashboard_returns_data(prometheus):
    dashboard = json.loads(GRAFANA.read_text())
    [choice] = [v["query"] for v in dashboard["templating"]["list"] if v["type"] == "query"]
    selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", choice).groups()
    [instance] = prometheus.ask(f"label/{label}/values", **{"match[]": selector})
    variables = {"$instance": instance, "$__rate_interval": "1m", "$__range": "1h"}
    targets = [target for panel in dashboard["panels"] for target in panel["targets"]]
    assert len(targets) >= len(dashboard["panels"]) > 0
    for target in targets:
        query = re.sub(r"\$\w+", lambda match: variables[match[0]], target["expr"])
        if target.get("instant"):
            values = [series["value"] for series in prometheus.query(query)]
        else:
            span = {"start": time.time() - 10, "end": time.time(), "step": 5}
            found = prometheus.ask("query_range", query=query, **span)["result"]
            values = [value for series in found for value in series["values"]]
        assert values, query
        assert all(math.isfinite(float(value)) for _, value in values), query
