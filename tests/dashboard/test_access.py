import http.client
import json
import socket
import urllib.parse

import psutil
import pytest

from benchside.dashboard.access import is_own_host
from benchside.journal.plan import DashboardSettings
from tests.rig import Rig, wait_for

pytestmark = pytest.mark.xdist_group("access")

READS = ["/", "/api/live", "/api/runs", "/api/runs/x/file", "/api/runs/x/report"]
ACTS = ["/api/new-run", "/api/pause", "/api/mark", "/api/decide", "/api/snapshot"]


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    rig = Rig(tmp_path_factory.mktemp("access"))
    try:
        rig.start("")
        rig.operator, rig.viewer = link(rig), link(rig, "--read-only")
        yield rig
    finally:
        rig.kill_all()


def link(rig, *options):
    return urllib.parse.urlsplit(rig.cli("open", "--print", *options).strip())


def ask(link, path, body=None, **headers):
    connection = http.client.HTTPConnection(link.netloc)
    try:
        method = "POST" if path in ACTS else "GET"
        connection.request(method, f"{path}?{link.query}", body and json.dumps(body), headers)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


@pytest.mark.parametrize("query", ["", "token=", "token=guess", "token=%ff%00"])
def test_no_data_and_no_action_without_the_secret(daemon, query):
    stranger = daemon.operator._replace(query=query)
    assert {ask(stranger, path, {"paused": True})[0] for path in READS + ACTS} == {403}
    assert {ask(stranger, path)[0] for path in ("/metrics", "/healthz")} == {200}
    assert daemon.status()["state"] == "recording"


def test_the_read_only_link_can_only_watch(daemon):
    assert ask(daemon.viewer, "/")[0] == 200
    assert {ask(daemon.viewer, path, {"paused": True})[0] for path in READS[2:] + ACTS} == {403}


@pytest.mark.parametrize(
    "headers", [{"Host": "other.example"}, {"Origin": "http://other.example"}, {"Origin": "null"}]
)
def test_a_foreign_host_or_origin_is_refused_even_with_the_secret(daemon, headers):
    assert {ask(daemon.operator, p, {"label": "x"}, **headers)[0] for p in ("/", "/api/mark")} == {
        403
    }


def test_a_bad_request_is_explained(daemon):
    status, text = ask(daemon.operator, "/api/new-run", {"name": "a", "metadata": {"b/c": ""}})
    assert (status, "cannot name" in text) == (400, True)
    late = {"run": 0, "stream": "trials", "row_time": "1", "value": "reject"}
    assert "has ended" in ask(daemon.operator, "/api/decide", late)[1]
    assert ask(daemon.operator, "/api/runs/..%2F..%2Fbenchside.toml/file")[0] == 404
    assert ask(daemon.operator, "/static/../access.py")[0] == 404


def test_the_secret_stays_out_of_the_log_and_outlives_a_restart(rig):
    before = link(rig.start(""))
    assert ask(before, "/")[0] == 200
    rig.stop()
    assert f"Dashboard: http://{before.netloc}/ " in rig.log()
    assert before.query.removeprefix("token=") not in rig.log()
    assert link(rig.start()).query == before.query


def test_other_names_and_addresses_need_configuring():
    local, open_to_all = (
        DashboardSettings(),
        DashboardSettings(host="0.0.0.0", names=("Raman.lab",)),
    )
    names = ["localhost", "127.0.0.1", "::1", "192.0.2.7", "raman.lab", "other.example"]
    assert [name for name in names if is_own_host(name, local)] == names[:3]
    assert [name for name in names if is_own_host(name, open_to_all)] == names[:5]


def test_nobody_else_can_take_the_port_while_the_web_server_restarts(rig):
    before = link(rig.start(""))
    web, supervisor = rig.process_of("web"), rig.process_of("supervisor")
    supervisor.suspend()
    web.kill()
    wait_for(lambda: web.status() == psutil.STATUS_ZOMBIE)
    with pytest.raises(OSError, match="in use"):
        socket.create_server((before.hostname, before.port))
    supervisor.resume()
    assert ask(before, "/")[0] == 200
