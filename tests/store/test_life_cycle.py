"""docs/prefect.md from end to end: a server, a worker that clones for each run, and a bucket."""

import json
import re
import shutil

import pytest

from coterie.api.scaffolding import scaffold
from coterie.runs.audit.verifying import verify
from coterie.store.study_store import StudyStore
from tests.commands import three_groups, wait_for, write_study
from tests.pages import blocks, environment, shell
from tests.refresh.months import quiet
from tests.servers import background
from tests.store.s3 import SECRET

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A clone of a repository that holds a table."""
    (tmp_path / "gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    shell(f"git init -q --bare crm.git && git clone -q file://{tmp_path}/crm.git project", tmp_path)
    three_groups().to_csv(tmp_path / "project/customers.csv", index=False)
    shell(
        "git add . && git commit -m 'Add the table' && git push -u origin HEAD",
        tmp_path / "project",
    )
    return tmp_path / "project"


def test_the_deployments_find_a_spec_below_the_root_and_hold_no_token(project):
    shell("mkdir uk && git remote set-url origin https://me:token@example.com/crm.git", project)
    table, out = str(project / "customers.csv"), str(project / "uk/shop.yaml")
    text = scaffold(table, out, prefect=True, store="s3://crm/coterie/")[1].read_text()
    assert 'spec: "uk/shop.yaml"' in text and 'store: "s3://crm/coterie"' in text
    assert 'repository: "https://example.com/crm.git"' in text


def test_study_approve_refresh_hold_and_release_on_fresh_disks(server, s3, project, tmp_path):
    from prefect import get_client
    from prefect.blocks.system import Secret

    store = f"{s3.new_bucket()}/coterie"
    page = blocks("prefect.md", "sh")[1].replace("s3://BUCKET/coterie", store)
    init, *setup, worker = page.splitlines()
    shell(init, project)
    spec = write_study(tmp_path, data="customers.csv", report={"formats": ["html"], "tsne": False})
    spec.replace(project / "customers.yaml")
    file = project / "prefect.yaml"
    file.write_text(file.read_text().replace("# COTERIE_STORE_SECRET", "COTERIE_STORE_SECRET"))
    Secret(value=s3.settings).save("bucket-credentials")
    shell("\n".join(setup), project)
    deployed = server.post("deployments/filter", deployments={"name": {"any_": ["customers"]}})
    flows = {deployment["entrypoint"].partition(":")[2]: deployment for deployment in deployed}
    assert set(flows) == {"study", "refresh", "approve", "reject"}
    assert flows["refresh"]["schedules"][0]["schedule"]["cron"] == "0 6 * * 1"
    assert flows["refresh"]["global_concurrency_limit"]["limit"] == 1
    server.post(f"deployments/{flows['refresh']['id']}/pause_deployment")
    client = get_client(sync_client=True)  # It tries again when the server is busy.
    log, seen = tmp_path / "worker.log", [deployed]

    def run(flow, ends_as="Completed", **parameters):
        """Gives the run's artifact."""
        made = client.create_flow_run_from_deployment(flows[flow]["id"], parameters=parameters)
        wait_for(lambda: client.read_flow_run(made.id).state.is_final(), seconds=400, every=0.5)
        ended = client.read_flow_run(made.id).model_dump(mode="json")
        assert ended["state_name"] == ends_as, log.read_text()[-6000:]
        (artifact,) = server.of_run("artifacts", ended)
        seen.extend([ended, artifact, server.of_run("logs", ended)])
        return artifact["data"].replace("\\", "")

    def deliver(table):
        table.to_csv(project / "customers.csv", index=False)
        shell("git commit -am 'Deliver a table' && git push", project)

    # The worker has the bucket's credentials only through the block.
    settings = {name: value for name, value in environment().items() if "ACCESS_KEY" not in name}
    settings |= {"PREFECT_WORKER_QUERY_SECONDS": "1", "TMPDIR": str(tmp_path)}
    shop = StudyStore.named(store, "customers")
    with client, background(worker.split(), log, cwd="/", env=settings):
        shown = run("study")
        run_dir = re.search(r"Run folder: (\S+)", shown)[1]
        assert f"Report: {run_dir}/report.html" in shown
        assert f"Published: {shop.published}" in run("approve", run_dir=run_dir, by="Ada")
        deliver(today := quiet(three_groups(), 1))
        assert "kept" in run("refresh")
        published = shop.published_file().read_text()
        deliver(today.head(100))
        assert re.search("(?s)held.*override_by", run("refresh", "Held"))
        assert shop.published_file().read_text() == published
        run("refresh", override_by="Bo", override_reason="A region was sold")

    entries = shop.entries()
    assert [entry.event for entry in entries] == ["approved", "kept", "held", "kept"]
    assert (entries[0].by, entries[-1].by, shop.live().path) == ("Ada", "Bo", run_dir)
    assert len(shop.published_file().read_text().splitlines()) == 101 and verify(store).ok
    assert len({run.manifest.spec_file for run in shop.runs()}) == 4
    assert SECRET not in json.dumps(seen) + log.read_text()
