"""The commands of the tutorial and the refresh page, run as a reader would."""

import shutil

from tests.commands import PROJECT, three_groups, wait_for
from tests.pages import blocks, environment, shell
from tests.refresh.months import segments
from tests.servers import background


def test_the_tutorial(server, tmp_path):
    for name in ("customers.csv", "make_months.py"):
        shutil.copy(PROJECT / "examples" / name, tmp_path)
    init, *steps, serve = blocks("tutorial.md", "sh")
    shell(init, tmp_path)
    assert "average_basket" in (tmp_path / "customers.yaml").read_text()
    spec = blocks("tutorial.md", "yaml")[0] + "report: {formats: []}\n"
    (tmp_path / "customers.yaml").write_text(spec)
    printed = shell("".join(steps), tmp_path)
    for line in ("exit code 1", *"".join(blocks("tutorial.md", "text")).splitlines()):
        assert line in printed
    published = segments(tmp_path / "coterie-runs/customers/assignments.csv")
    assert published.filter(like="S").eq(6).mean() > 0.95

    def scheduled():
        schedules = [s for d in server.post("deployments/filter") for s in d["schedules"]]
        return "0 6 1 * *" in [entry["schedule"].get("cron") for entry in schedules]

    with background(["bash", "-c", serve], tmp_path / "log", cwd=tmp_path, env=environment()):
        wait_for(scheduled, every=0.3)


def test_the_refresh_page(server, shop, monkeypatch):
    shop.settings["name"] = "shop"
    shop.write(three_groups()[::2]).rename(shop.folder / "customers.yaml")
    assert "released a hold" in shell(blocks("refresh.md", "sh")[0], shop.folder)
    monkeypatch.chdir(shop.folder)
    exec(blocks("refresh.md", "python")[0], names := {})
    assert names["outcome"].repeated and len(segments(shop.published)) == 120
