"""Commands that approve runs and account for them."""

from coterie import DEFAULT_STORE
from coterie.cli import terminal
from coterie.cli.app import FAILED, Data, Json, Reply, RunDir, Store, app
from coterie.schemas.paths import near
from coterie.schemas.text import counted


@app.command(sort_key=5)
def approve(
    run_dir: RunDir,
    /,
    *,
    by: str,
    reason: str | None = None,
    override: bool = False,
    json: Json = False,
) -> Reply:
    """Make a run's model the live one and publish it. Approving an older run rolls back.

    Parameters
    ----------
    by
        Who approves, for the log.
    reason
        Why, for the log.
    override
        Approve despite a verdict of none or an unmet requirement. Needs --reason.
    """
    from coterie import api

    approval = api.load(run_dir).approve(by=by, reason=reason, override=override)
    return Reply(approval.model_dump(mode="json") if json else terminal.approved(approval))


@app.command(sort_key=5.5)
def reject(run_dir: RunDir, /, *, by: str, reason: str, json: Json = False) -> Reply:
    """Turn a proposal down. The live model stays, and refreshes do not propose the same again.

    Parameters
    ----------
    by
        Who rejects it, for the log.
    reason
        Why, for the log.
    """
    from coterie.runs.publication import approving
    from coterie.store.run_folder import RunFolder

    done = approving.reject(RunFolder.open(run_dir), by=by, reason=reason)
    text = terminal.lines(
        f"Run {done.entry.run} was rejected by {done.entry.by}.",
        f"Run {done.live} stays live." if done.live else "No run is live.",
    )
    return Reply(done.model_dump(mode="json") if json else text)


@app.command(sort_key=7)
def runs(store: Store = DEFAULT_STORE, *, json: Json = False) -> Reply:
    """List the runs of a store, and who approved and published what."""
    from coterie.runs.audit.listing import history

    found = history(store)
    return Reply(found.model_dump(mode="json") if json else terminal.history(found))


@app.command(sort_key=8)
def diff(run_a: RunDir, run_b: RunDir, /, *, json: Json = False) -> Reply:
    """Show what changed between two runs: data, spec, libraries, result and rows."""
    from coterie.runs.audit.comparing import compare
    from coterie.store.run_folder import RunFolder

    difference = compare(RunFolder.open(run_a), RunFolder.open(run_b))
    return Reply(difference.model_dump(mode="json") if json else terminal.difference(difference))


@app.command(sort_key=10)
def verify(
    run_dir: str | None = None,
    /,
    *,
    store: Store = DEFAULT_STORE,
    replay: bool = False,
    data: Data = None,
    json: Json = False,
) -> Reply:
    """Check a run, or a whole store, against the manifests and the log.

    Parameters
    ----------
    run_dir
        A run folder or a store. Without it, the store is checked.
    replay
        Also recompute the run from its recorded data and spec, and compare the assignments.
    """
    from coterie import api

    with terminal.progress():
        outcome = api.verify(run_dir or store, replay=replay, data=data)
    document = {"ok": outcome.ok, **outcome.model_dump(mode="json")}
    return Reply(document if json else terminal.verification(outcome), 0 if outcome.ok else FAILED)


@app.command(sort_key=10.5)
def prune(
    *,
    older_than: str,
    store: Store = DEFAULT_STORE,
    by: str = "coterie prune",
    dry_run: bool = False,
    snapshots: bool = False,
    json: Json = False,
) -> Reply:
    """Remove the files of old runs that hold single rows, and log it. Reports and models stay.

    Parameters
    ----------
    older_than
        An age, such as "24 months" or "90 days".
    by
        Who prunes, for the log.
    dry_run
        Only list what would be removed.
    snapshots
        Also remove the last year's snapshots, by which a refresh tells a season from a new group.
    """
    from coterie.refresh.baseline import needed_runs, needed_snapshots
    from coterie.runs.audit import pruning

    needed = pruning.Needed(needed_runs, (lambda _: set()) if snapshots else needed_snapshots)
    done = pruning.prune(store, older_than, by=by, dry_run=dry_run, needed=needed)
    seasons = (
        f"Kept snapshot.json in {counted(len(done.snapshots_kept), 'run')}, as a refresh compares "
        "with the same month last year. --snapshots removes these too."
    )
    verb, files = "Would remove" if dry_run else "Removed", sum(len(r.files) for r in done.removed)
    text = terminal.lines(
        f"{verb} {counted(files, 'file')} of {counted(len(done.removed), 'run')} "
        f"made before {done.before:%Y-%m-%d %H:%M} UTC.",
        [f"  {near(run.run_dir)}: {', '.join(run.files)}" for run in done.removed],
        [f"Kept {near(run.run_dir)}, as {run.reason}." for run in done.kept],
        [seasons] if done.snapshots_kept else [],
    )
    return Reply(done.model_dump(mode="json") if json else text)
