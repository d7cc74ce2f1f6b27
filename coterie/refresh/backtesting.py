"""Following a scratch store through an order log's past, and summing up each refresh."""

from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from coterie.analysis.profile.labels import STALE_LABEL
from coterie.runs.publication import approving
from coterie.runs.publication.history_columns import last_assigned
from coterie.runs.publication.matching import UNKNOWN, Assigned, positions
from coterie.runs.storing.writing import write_pages
from coterie.schemas.atomic import writing_to
from coterie.schemas.backtest import Backtest, PastRefresh, Period
from coterie.schemas.errors import CoterieError
from coterie.schemas.events import LAPSED_LABEL
from coterie.schemas.record import Finding
from coterie.schemas.refresh import Override, Refreshed
from coterie.spec.delivery import Report
from coterie.spec.settings import Spec
from coterie.store import run_folder
from coterie.store.files import write_text
from coterie.store.run_folder import RunFolder
from coterie.store.study_store import StudyStore
from coterie.tables.events.findings import SHORT_LOG
from coterie.tables.events.log import OrderLog

BACKTEST = "backtest.json"
_REPORTS = (run_folder.HTML, run_folder.PDF)
RELEASE = Override(by="coterie backtest", reason="so that the later refreshes can be seen")


def refresh_days(log: OrderLog, start: date, end: date | None, every: Period) -> list[date]:
    """After `start`, and within the log. A month's last day is followed by the next one's."""
    first, last = pd.Timestamp(start), min(end or log.last_day, log.last_day)
    if every == "week" or first.is_month_end:
        days = list(pd.date_range(first, last, freq="7D" if every == "week" else "ME")[1:])
    else:
        months = range(1, (last - start).days // 28 + 1)
        days = [first + pd.DateOffset(months=count) for count in months]
    if start < log.first_day or not days or days[0].date() > last:
        raise CoterieError(
            "bad_command",
            f"--from {start}: the log runs from {log.first_day} to {log.last_day}. Choose a day "
            f"within it that leaves at least one {every} to replay.",
        )
    return [day.date() for day in days if day.date() <= last]


def as_of(declared: Spec, day: date) -> Spec:
    """The spec on that day, with nothing published, drawn or kept."""
    bare = {"publish": None, "report": Report(formats=[], tsne=False), "keep_input": False}
    return declared.model_copy(update=bare | {"as_of": day})


class Follower:
    """What a reader of the scratch store's published file would have seen."""

    def __init__(self, study_store: StudyStore, first: Refreshed) -> None:
        self._store, self._proposed = study_store, {first.run_dir}
        self.first = RunFolder.open(first.run_dir)
        self.refreshes: list[PastRefresh] = []
        self.findings = [f for f in self.first.result().findings if f.code == SHORT_LOG]
        self.approve(first)
        self._last = self._published()
        self._before_last = np.full(len(self._last.ids), UNKNOWN)

    def approve(self, outcome: Refreshed) -> None:
        candidate = RunFolder.open(outcome.run_dir)
        approving.approve(candidate, **RELEASE.model_dump(), override=True, secrets=lambda _: None)

    def note(self, day: date, outcome: Refreshed, final: Refreshed) -> None:
        """`final` is the same refresh, with any hold released."""
        record, today = final.details, self._published()
        at = positions(today.ids, self._last.ids)
        was, was_before = (
            np.append(s, UNKNOWN)[at] for s in (self._last.segments, self._before_last)
        )
        now = today.segments
        moved = (was > 0) & (now > 0) & (was != now)
        proposal = final.run_dir if record.refit else None
        self.refreshes.append(
            PastRefresh(
                as_of=day,
                decision=outcome.decision,
                reasons=outcome.reasons,
                is_new_proposal=bool(proposal) and proposal not in self._proposed,
                gain=record.notes.gain,
                sizes=pd.Series(now).value_counts().sort_index().to_dict(),
                stayed_active=np.count_nonzero((was > 0) & (now > 0)),
                moved=np.count_nonzero(moved),
                bounced=np.count_nonzero(moved & (now == was_before)),
                new=np.count_nonzero(was == UNKNOWN),
                won_back=np.count_nonzero((was == 0) & (now > 0)),
                lapsed=np.count_nonzero((was > 0) & (now == 0)),
            )
        )
        self._note_untrue_labels(day, record.findings)
        self._proposed.update(filter(None, [proposal]))
        self._last, self._before_last = today, was

    def _note_untrue_labels(self, day: date, findings: list[Finding]) -> None:
        """Each segment's, the first time."""
        told = [finding.segments for finding in self.findings]
        self.findings += [
            finding.model_copy(update={"message": f"{day}: {finding.message}"})
            for finding in findings
            if finding.code == STALE_LABEL and finding.segments not in told
        ]

    def summary(self, declared: Spec, start: date, every: Period, *, approved: bool) -> Backtest:
        result, labels = self.first.result(), {0: LAPSED_LABEL}
        for entry in self._store.entries():
            labels |= entry.segments
        return Backtest(
            name=result.name,
            start=start,
            every=every,
            stickiness=declared.refresh.stickiness,
            approved=approved,
            method=result.chosen.name,
            verdict=result.verdict,
            labels=labels,
            sizes=self.first.snapshot().sizes,
            refreshes=self.refreshes,
            findings=self.findings,
        )

    def _published(self) -> Assigned:
        return last_assigned(self._store, self._store.publications())


def check_out(out: Path) -> None:
    """A report is replaced only if a backtest wrote it."""
    has_report = any((out / name).exists() for name in _REPORTS)
    if out.is_file() or (has_report and not (out / BACKTEST).exists()):
        raise CoterieError(
            "bad_command", f"{out} holds other work. Choose another folder as --out."
        )


def write_backtest(backtest: Backtest, settings: Report, out: Path) -> Backtest:
    """`out` gets `backtest.json`, and the report in the spec's formats."""

    def page() -> str:
        from coterie.report.backtest import render_backtest

        return render_backtest(backtest, settings)

    with writing_to(out):
        out.mkdir(parents=True, exist_ok=True)
        for name in _REPORTS:
            (out / name).unlink(missing_ok=True)
        findings = backtest.findings + write_pages(page, backtest, BACKTEST, settings.formats, out)
        reports = [out / name for name in _REPORTS if (out / name).exists()]
        report = str(reports[0].resolve()) if reports else None
        backtest = backtest.model_copy(update={"report": report, "findings": findings})
        write_text(out / BACKTEST, backtest.model_dump_json(indent=2))
    return backtest
