"""Where the steps of a flow run: on its own threads, or on Dask."""

from collections.abc import Iterator
from contextlib import contextmanager

from prefect.context import FlowRunContext

from coterie.schemas.extras import require_extra
from coterie.schemas.spec import Compute


@contextmanager
def computing(compute: Compute) -> Iterator[None]:
    """Submit the block's steps to Dask if the spec says so.

    A deployment learns this only once it is running, which is too late for `with_options`.
    """
    context = FlowRunContext.get()
    if compute.dask is None or context is None:
        yield
        return
    require_extra("prefect_dask", "dask")
    from coterie.flows.dask_runner import dask_runner

    with dask_runner(compute.dask) as runner, context.model_copy(update={"task_runner": runner}):
        yield
