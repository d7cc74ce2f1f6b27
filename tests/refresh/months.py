"""A shop's months, and refreshes of them that run the flow's steps without a Prefect API."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import coterie
from coterie.flows.refresh import refresh
from coterie.tasks.handover import Handover, handover
from tests.commands import three_groups, write_study


def quiet(frame, seed=1):
    """The same customers but for one in twenty, in another order and with a little noise."""
    rng = np.random.default_rng(seed)
    today = frame.sample(frac=1, random_state=rng).reset_index(drop=True)
    today.loc[: len(today) // 20 - 1, "id"] += f"-{seed}"
    today[["spend", "visits"]] += rng.normal(0, 0.05, (len(today), 2)).round(3)
    return today


def with_group(frame, spend, visits, rows=21, name="new"):
    points = np.random.default_rng(5).normal([spend, visits], 0.7, (rows, 2)).round(3)
    added = pd.DataFrame(points, columns=["spend", "visits"])
    added = added.assign(id=[f"{name}{n}" for n in range(rows)], group=9)
    return pd.concat([frame, added], ignore_index=True)


def segments(path):
    path = Path(path)
    return pd.read_csv(path / "assignments.csv" if path.is_dir() else path, index_col=0)["segment"]


@dataclass
class Shop:
    folder: Path
    settings: dict

    @property
    def store(self):
        return self.folder / "coterie-runs"

    @property
    def published(self):
        return self.store / "shop" / "assignments.csv"

    def write(self, frame):
        return write_study(self.folder, frame, **self.settings)

    def refresh(self, frame=None, **override):
        """With no frame, the files are left as they are."""
        if frame is not None:
            self.write(frame)
        token = handover.set(given := Handover())
        try:
            refresh.fn(str(self.folder / "shop.yaml"), str(self.store), **override)
        finally:
            handover.reset(token)
        if given.error:
            raise given.error
        return given.outcome

    def approve(self, outcome):
        return coterie.load(outcome.run_dir).approve(by="Test")

    def open(self, frame=None):
        """Run the first study and approve it."""
        outcome = self.refresh(three_groups() if frame is None else frame)
        self.approve(outcome)
        return coterie.load(outcome.run_dir)
