"""The compiled templates that are kept between runs."""

import shutil

from coterie.report import pages


def test_deleting_the_cache_folder_costs_no_report(tmp_path, monkeypatch):
    monkeypatch.setenv("COTERIE_HOME", str(home := tmp_path / "home"))
    environment = pages._built_in.__wrapped__()
    environment.get_template("study/limits.html")
    shutil.rmtree(home)
    environment.get_template("refresh/days.html")
    assert len(list(home.glob("templates-*/*"))) == 1
    assert home.stat().st_mode & 0o077 == 0
