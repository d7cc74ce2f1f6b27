"""The command that makes a new run from a stored one."""

import re
from typing import Annotated

from cyclopts import Parameter

from coterie.cli import terminal
from coterie.cli.app import Json, Reply, RunDir, app
from coterie.cli.studying import study_reply
from coterie.schemas.errors import CoterieError
from coterie.schemas.text import quoted


@app.command(sort_key=3.5)
def revise(
    run_dir: RunDir,
    /,
    *,
    k: Annotated[int | None, Parameter(name="--k")] = None,
    merge: str | None = None,
    split: int | None = None,
    label: list[str] | None = None,
    data: str | None = None,
    json: Json = False,
) -> Reply:
    """Make a new run from a study: another k, a merge, a split or new names.

    Parameters
    ----------
    k
        Take the option with this many segments, as the report shows it.
    merge
        Make these segments one, as in 2,4.
    split
        Divide this segment in two.
    label
        Name a segment, as in "3=At risk". Repeat it for others.
    data
        The table that the run studied, if the run did not keep its rows.
    """
    from coterie import api

    merged, labels = None if merge is None else _ids(merge), _labels(label or [])
    with terminal.progress():
        done = api.load(run_dir).revise(k=k, merge=merged, split=split, labels=labels, data=data)
    return study_reply(done, json=json)


def _ids(text: str) -> list[int]:
    if not re.fullmatch(r"[\s,]*(\d{1,9}([\s,]+|$))+", text):
        raise CoterieError("bad_command", f"--merge {quoted(text)}: give ids, as in --merge 2,4.")
    return list(map(int, re.findall(r"\d+", text)))


def _labels(texts: list[str]) -> dict[int, str]:
    labels: dict[int, str] = {}
    for text in texts:
        if not (parts := re.fullmatch(r"\s*(\d{1,9})\s*=(.*)", text, re.S)):
            message = f'--label {quoted(text)}: give an id and a name, as in --label "3=At risk".'
            raise CoterieError("bad_command", message)
        if labels.setdefault(int(parts[1]), parts[2]) != parts[2]:
            raise CoterieError("bad_command", f"--label gives segment {parts[1]} two names.")
    return labels
