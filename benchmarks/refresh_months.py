"""Simulated months of a real table: quiet ones, drifting ones, broken feeds and new segments."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

ID = "id"
TURNOVER = 0.05
NOISE = 0.02
DRIFT = 0.03
NEW_SHARE = 0.08
FAULTS = ("x 100", "30% zeroed", "swapped", "swapped, alike", "half lost")


@dataclass
class Population:
    """A table's customers, and real rows held back to be the ones who join later."""

    table: pd.DataFrame
    waiting: pd.DataFrame
    rng: np.random.Generator
    issued: int = 0

    @classmethod
    def of(cls, rows: pd.DataFrame, rng: np.random.Generator) -> "Population":
        rows = rows.sample(frac=1, random_state=rng).reset_index(drop=True)
        cut = len(rows) * 4 // 5
        population = cls(rows[:cut], rows[cut:], rng)
        population.table = population.named(population.table)
        return population

    @property
    def numeric(self) -> list[str]:
        return list(self.table.select_dtypes("number"))

    @property
    def measured(self) -> list[str]:
        """The numeric columns that are more than flags and small counts."""
        return [name for name in self.numeric if self.table[name].nunique() > 10]

    def named(self, rows: pd.DataFrame) -> pd.DataFrame:
        first, self.issued = self.issued, self.issued + len(rows)
        return rows.assign(**{ID: [f"c{n:07}" for n in range(first, self.issued)]})

    def next_month(self) -> pd.DataFrame:
        """5% leave and as many join. Measurements vary by 2% of a standard deviation."""
        leaving = self.rng.permutation(len(self.table)) < round(TURNOVER * len(self.table))
        joining, count = self.waiting, int(leaving.sum())
        self.waiting = pd.concat([joining[count:], self.table[leaving].drop(columns=ID)])
        self.table = pd.concat(
            [self.table[~leaving], self.named(joining[:count])], ignore_index=True
        )
        today = self.table.sample(frac=1, random_state=self.rng).reset_index(drop=True)
        for name in self.measured:
            cells = today[name]
            # An amount varies in proportion to its size, and nothing stays nothing.
            scale = np.minimum(cells.abs(), cells.std())
            today[name] = cells + NOISE * scale * self.rng.normal(size=len(cells))
        return today

    def drifted(self, today: pd.DataFrame, months: int = 1) -> pd.DataFrame:
        return today.assign(**{n: today[n] * (1 + DRIFT) ** months for n in self.numeric})

    def broken(self, today: pd.DataFrame, fault: str) -> tuple[pd.DataFrame, list[str]]:
        """The feed, and the columns at fault."""
        today, names = today.copy(), self.rng.permutation(self.numeric).tolist()
        if fault == "half lost":
            return today[: len(today) // 2], []
        if fault == "x 100":
            today[names[0]] *= 100
            return today, names[:1]
        if fault == "30% zeroed":
            today.loc[self.rng.random(len(today)) < 0.3, names[0]] = 0
            return today, names[:1]
        pair = names[:2]
        if fault == "swapped, alike":
            deciles = today[names].quantile(np.linspace(0.1, 0.9, 9))
            apart = deciles.sub(deciles[names[0]], axis=0).abs().sum()
            pair = [names[0], str(apart.drop(names[0]).idxmin())]
        today[pair] = today[pair[::-1]].to_numpy()
        return today, pair

    def with_segment(self, today: pd.DataFrame, *, outside: bool) -> pd.DataFrame:
        """Add 8% of new customers, whose ids start with "new", around one point.

        Inside, each of the point's values lies between its column's 5th and 95th percentiles, and
        the point is the emptiest of 20 such. Outside, a third of its measurements, and at least
        two, pass their maximum. The rows spread by a fifth of each interquartile range, and four in
        five have the point's level in each other column.
        """
        count, names = round(len(today) * NEW_SHARE / (1 - NEW_SHARE)), self.measured
        cells = today[names]
        spread = (
            (cells.quantile(0.75) - cells.quantile(0.25)).replace(0, np.nan).fillna(cells.std())
        )
        tried = self.rng.uniform(0.05, 0.95, (20, len(names)))
        ranks = cells.rank(pct=True).fillna(0.5).to_numpy()
        room = [np.quantile(np.abs(ranks - point).sum(axis=1), 0.02) for point in tried]
        beyond = self.rng.permutation(names)[: max(len(names) // 3, 2) * outside]
        rows = today.sample(count, replace=True, random_state=self.rng).reset_index(drop=True)
        for name, rank in zip(names, tried[np.argmax(room)], strict=True):
            centre = (
                cells[name].max() + spread[name] if name in beyond else cells[name].quantile(rank)
            )
            values = centre + 0.2 * spread[name] * self.rng.normal(size=count)
            rows[name] = np.maximum(values, cells[name].min())
        for name in today.columns.difference([*names, ID]):
            rows.loc[self.rng.random(count) < 0.8, name] = self.rng.choice(today[name].dropna())
        rows = self.named(rows)
        return pd.concat([today, rows.assign(**{ID: "new" + rows[ID]})], ignore_index=True)
