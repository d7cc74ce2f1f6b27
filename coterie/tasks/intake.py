"""Tasks that read the spec and its table."""

from datetime import date

import pandas as pd
from prefect.context import FlowRunContext

from coterie.runs.storing.writing import check_report_settings
from coterie.schemas.dataset import Dataset
from coterie.spec.settings import Spec
from coterie.spec.sources import request
from coterie.tables.intake import load_dataset
from coterie.tasks.base import step
from coterie.tasks.handover import Handover, handover
from coterie.tasks.secrets import secret_url


@step("Read the spec")
def read_spec(source: str, data: str | None = None, as_of: date | None = None) -> Spec:
    given = handover.get() or Handover()
    settings = {"data": data} | ({"as_of": as_of} if as_of else {})
    spec, given.frame = request(*given.settings or (source, settings))
    check_report_settings(spec)
    if spec.name and (context := FlowRunContext.get()) and context.flow and context.flow_run:
        action = context.flow.name.removeprefix("coterie ")
        context.client.set_flow_run_name(context.flow_run.id, f"{action} of {spec.name}")
    return spec


@step("Read and check the table", retry=True, stage=1)
def read_table(spec: Spec) -> Dataset:
    return load_dataset(spec, given_frame(), url=secret_url(spec.data))


def given_frame() -> pd.DataFrame | None:
    """The table, if a Python caller gave it as a DataFrame."""
    return (handover.get() or Handover()).frame
