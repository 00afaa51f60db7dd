import os
import signal
import uuid

import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests.support.daemon import with_model
from tests.support.model import HANG, bash, call, say, script
from tests.support.opentool import unruly
from tests.support.waiting import until


def scrape(daemon):
    """By name and label values, as in `roost_tokens_total in local`."""
    response = daemon.http.get("/v1/metrics")
    assert response.headers["Content-Type"] == "text/plain; version=0.0.4; charset=utf-8"
    return {
        " ".join([sample.name, *sample.labels.values()]): sample.value
        for family in text_string_to_metric_families(response.text)
        for sample in family.samples
    }


def test_rhos_names_count_its_ports_requests_in_both_formats(daemon):
    daemon.start().http.get("/v1/status", headers={"X-API-Key": "wrong"})
    daemon.get("/v1/health")
    daemon.opentool.tools()
    metrics = scrape(daemon)
    assert metrics["http_requests_total"] == metrics["http_request_duration_ms_count"] == 2
    assert (metrics["auth_denied_total"], metrics["http_rate_limited_total"]) == (1, 0)
    assert metrics["roost_http_responses_total rho status_snapshot 401"] == 1
    assert {"rho_daemon_uptime_seconds", "process_resident_memory_bytes"} <= set(metrics)

    as_json = daemon.get("/v1/metrics", format="JSON")
    assert str([as_json["auth_denied_total"], as_json["http.rate_limited_total"]]) == str(
        [{"value": 1}, {"value": 0}]
    )
    timer = as_json["http.request_duration_ms"]
    assert 1000 < timer["min"] <= timer["mean"] <= timer["max"] < timer["total"]
    assert timer["count"] == 3
    depth = {"name": "roost_mailbox_depth", "labels": {"actor": "tool"}, "value": 0}
    assert depth in as_json["roost_mailbox_depth"]["samples"]


def test_the_work_of_agents_is_counted(daemon, model):
    daemon.start(with_model(model) | {"prices": {"local": {"input": 1, "output": 5}}})
    unused = scrape(daemon)
    assert unused["roost_generations_total error"] == unused["roost_tokens_total in local"] == 0
    chat = daemon.chat(script([call("LS"), call("Read", path="missing"), bash("true")]))
    metrics = scrape(daemon)
    tokens = [metrics[f"roost_tokens_total {kind} local"] for kind in ("in", "out")]
    assert tokens == [chat["tokens_in"], chat["tokens_out"]]
    assert round(metrics["roost_cost_usd_total local"], 10) == chat["cost_usd"]
    calls = {
        name.split(" ", 1)[1] for name in metrics if "tool_call_duration_seconds_count" in name
    }
    assert (calls, metrics["tool_exec_total"]) == ({"ok LS", "error Read"}, 2)

    session_id = daemon.detach(script([say("Hm"), HANG]))
    daemon.detach("queued", session_id=session_id)
    daemon.wait_phase(session_id, "streaming")
    metrics = scrape(daemon)
    assert (metrics["roost_prompts streaming"], metrics["roost_prompts queued"]) == (1, 1)
    assert metrics["rho_daemon_chat_concurrency_used"] == 1
    assert metrics["rho_daemon_active_sessions"] == 2

    daemon.cancel(session_id, all=True)
    metrics = scrape(daemon)
    assert metrics["roost_cancel_duration_seconds_count"] == 1
    assert metrics["roost_generations_total cancelled"] == 2
    assert metrics["rho_daemon_chat_concurrency_used"] == 0


def test_restarts_calls_and_waiting_messages_of_tools_are_counted(daemon, census):
    stubborn = {"protocol": "process", "command": census.argv("ignore-sigterm"), "stop_grace": 60}
    daemon.start({"tools": {"t": unruly(), "stubborn": stubborn}})
    os.kill(daemon.order("t", "start")["pid"], signal.SIGKILL)
    daemon.wait_tool("t", restarts=1, state="running")
    daemon.order("t", "restart")
    daemon.opentool.call("t", "echo")
    [guardian] = [p for p in psutil.Process(daemon.process.pid).children() if p.name() == "sh"]
    guardian.kill()
    until(lambda: scrape(daemon)["roost_restarts_total service"] == 1)
    metrics = scrape(daemon)
    assert (metrics["roost_restarts_total tool"], metrics["roost_tools running"]) == (1, 2)
    assert metrics["roost_tool_call_duration_seconds_count ok opentool"] == 1

    [pid] = census.wait_for(1)
    with daemon.connect() as stopper:
        stopper.sendall(daemon.request_head("POST", "/v1/tools/stubborn/stop"))
        until(lambda: scrape(daemon)["roost_mailbox_depth tool"] == 1)
    os.kill(pid, signal.SIGKILL)
    until(lambda: scrape(daemon)["roost_mailbox_depth tool"] == 0)


def test_nothing_that_a_caller_or_a_model_writes_becomes_a_label(roost):
    def act():
        word = uuid.uuid4().hex
        roost.chat(script([call(word)]), model=f"local/{word}")
        for path in (f"/{word}", f"/v1/sessions/{word}", f"/v1/projects/{word}/graph"):
            roost.http.get(path)
        roost.http.request(word.upper(), "/v1/health")
        scrape(roost)
        return set(scrape(roost))

    assert act() == act()
