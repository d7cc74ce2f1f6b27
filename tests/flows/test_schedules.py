"""The commands of docs/prefect.md, against a real server and scheduler."""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import coterie
from coterie.api.scaffolding import deployments_text
from coterie.flows.approve import approve
from coterie.flows.reject import reject
from coterie.flows.runtime.engine import Engine
from coterie.store.study_store import StudyStore
from tests.commands import PROJECT, three_groups, wait_for, write_study
from tests.pages import blocks, environment
from tests.servers import background

# Prefect reads a sixth field as seconds.
OFTEN = "* * * * * */5"
PROMPTLY = {"PREFECT_RUNNER_POLL_FREQUENCY": "1", "PREFECT_WORKER_QUERY_SECONDS": "1"}


@pytest.fixture
def live(server, tmp_path):
    """An approved segmentation in `tmp_path`, whose table has since gained 60 rows."""
    spec = write_study(tmp_path).rename(tmp_path / "customers.yaml")
    coterie.run(spec, store=tmp_path / "coterie-runs").approve(by="Ada")
    three_groups(300, seed=1).to_csv(tmp_path / "shop.csv", index=False)
    return StudyStore.named(tmp_path / "coterie-runs", "customers")


def wait_for_publication(live, process, log):
    def is_published():
        assert process.poll() is None, log.read_text()
        return len(live.published.read_text().splitlines()) == 301

    wait_for(is_published, seconds=180, every=0.2)


def test_the_projects_prefect_yaml_is_the_one_that_init_writes():
    assert (PROJECT / "prefect.yaml").read_text() == deployments_text("examples/customers.yaml")


def test_serve_refreshes_without_a_server_and_stops_cleanly(live, tmp_path):
    command = "exec " + blocks("prefect.md", "sh")[0].replace("0 6 * * 1", OFTEN)
    settings = {**environment(), **PROMPTLY}
    del settings["PREFECT_API_URL"]
    log = tmp_path / "serve.log"
    with background(["bash", "-c", command], log, cwd=tmp_path, env=settings) as process:
        wait_for_publication(live, process, log)
        process.terminate()
        assert process.wait(120) == 0
    assert "Traceback" not in log.read_text()


def test_serve_refuses_a_bad_schedule(cli, server, tmp_path):
    failed = cli("serve", write_study(tmp_path), "--cron", "every monday")
    assert failed.status == 2 and "0 6 * * 1" in failed.err


@pytest.fixture
def alerts(server, monkeypatch):
    """The texts that the page's automations send."""
    received = []

    class Webhook(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(
                json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"]
            )
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Webhook) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        monkeypatch.setenv("ALERT_URL", f"http://127.0.0.1:{listener.server_port}/")
        exec(blocks("prefect.md", "python")[0], {})
        yield received
        listener.shutdown()
        server.delete_automations()


def test_the_pages_alerts_tell_of_all_that_needs_attention(server, live, alerts, tmp_path):
    spec, store = tmp_path / "customers.yaml", tmp_path / "coterie-runs"
    for flow, name in ("another team's", "their job"), ("coterie study", "killed study"):
        run = server.post("flow_runs/", flow_id=server.post("flows/", name=flow)["id"], name=name)
        server.post(f"flow_runs/{run['id']}/set_state", state={"type": "CRASHED"}, force=True)
    with pytest.raises(coterie.CoterieError):
        coterie.run(spec, store=store, data="absent.csv")
    coterie.run(spec, store=store, require={"min_silhouette": 0.999})
    proposal = coterie.refresh(spec, store=store, k=2)
    coterie.refresh(spec, store=store, data=three_groups().eval("spend = spend * 100"))
    wait_for(lambda: len(alerts) >= 5, seconds=60)
    expected = [
        ("killed study: Crashed",),
        ("study of customers: Failed", "DataError"),
        ("study of customers: Unmet", "ilhouette"),
        ("customers: ", f"Run: {proposal.run_dir}"),
        ("refresh of customers: Held", "spend"),
    ]
    found = [[text for text in alerts if all(part in text for part in parts)] for parts in expected]
    assert [len(texts) for texts in found] == [1] * 5 == [1] * len(alerts), alerts


def test_a_reviewer_is_told_in_prefect_what_came_of_an_answer(server, two_runs):
    live, other = map(str, two_runs)
    with Engine() as engine, engine.connected():
        approve(live, by="Ada")
        refused = reject(live, by="Bo", reason="No", return_state=True)
        done = reject(other, by="Bo", reason="Too *coarse*", return_state=True)
        assert "Bo rejected this run" in approve(other, by="Ada").warnings[-1]
    assert refused.is_failed() and "is live" in refused.message
    (artifact,) = server.of_run("artifacts", {"id": str(done.state_details.flow_run_id)})
    assert "rejected by Bo" in artifact["data"] and r"Too \*coarse\*" in artifact["data"]
    assert "stays live" in artifact["data"]


def test_a_deployed_refresh_that_finds_no_store_fails_and_says_why(server, tmp_path):
    flow = server.post("flows/", name="coterie refresh")
    deployment = server.post("deployments/", name="fresh disk", flow_id=flow["id"])
    parameters = {"spec": str(write_study(tmp_path, name="homeless")), "store": str(tmp_path / "s")}
    run = server.post(f"deployments/{deployment['id']}/create_flow_run", parameters=parameters)
    settings = {**environment(), "PREFECT__FLOW_ENTRYPOINT": "coterie.flows.refresh:refresh"}
    subprocess.run([sys.executable, "-m", "prefect.engine", run["id"]], env=settings, check=False)
    (ended,) = server.post("flow_runs/filter", flow_runs={"id": {"any_": [run["id"]]}})
    assert ended["state_name"] == "Failed" and "found no store" in ended["state"]["message"]
    assert not (tmp_path / "s").exists()
