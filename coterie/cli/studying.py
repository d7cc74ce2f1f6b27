"""Commands that lead from a table to a study."""

from typing import TYPE_CHECKING

from coterie import DEFAULT_STORE
from coterie.cli import terminal
from coterie.cli.app import Data, Json, Reply, Source, Store, app, exit_status
from coterie.cli.options import AsOf, settings_of

if TYPE_CHECKING:
    from coterie.api import Run


@app.command(sort_key=1)
def run(
    source: Source,
    /,
    *,
    store: Store = DEFAULT_STORE,
    data: Data = None,
    as_of: AsOf = None,
    json: Json = False,
) -> Reply:
    """Run the whole study and write its report."""
    from coterie import api

    with terminal.progress():
        done = api.run(source, store=store, data=data, **settings_of(as_of))
    return study_reply(done, json=json)


def study_reply(done: "Run", *, json: bool) -> Reply:
    from coterie.cli.study_text import studied

    result = done.result
    status = exit_status(result.findings, ok=result.requirements_met)
    if json:
        return Reply({**result.model_dump(mode="json"), "run_dir": str(done.path)}, status)
    return Reply(studied(result, done.folder), status)


@app.command(sort_key=2)
def init(
    table: str,
    /,
    *,
    out: str | None = None,
    prefect: bool = False,
    store: Store = DEFAULT_STORE,
    json: Json = False,
) -> Reply:
    """Write a commented spec for a table. No file is overwritten.

    Parameters
    ----------
    table
        A CSV, TSV, Excel or Parquet file.
    out
        The spec's path; by default the table's name with .yaml, in this folder.
    prefect
        Also write a prefect.yaml that deploys the study, a weekly refresh and their review.
    """
    from coterie.api.scaffolding import scaffold

    paths = scaffold(table, out, prefect=prefect, store=store)
    document = {"spec": str(paths[0]), "files": [str(path) for path in paths]}
    return Reply(document if json else terminal.written(paths))


@app.command(sort_key=3)
def check(source: Source, /, *, store: Store = DEFAULT_STORE, json: Json = False) -> Reply:
    """List every problem in a spec, its data and its target, without fitting."""
    from coterie import api

    dataset = api.check(source, store=store)
    if not json:
        return Reply(terminal.dataset(dataset))
    features = dataset.spec.features or {}
    return Reply(
        {
            "ok": True,
            "problems": [],
            "rows": len(dataset.frame),
            "id": dataset.ids.name,
            "features": {name: {"type": feature.type} for name, feature in features.items()},
            "left_out": dataset.left_out,
            "findings": [finding.model_dump(mode="json") for finding in dataset.findings],
        }
    )
