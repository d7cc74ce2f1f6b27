"""Prefect's API on a loopback port, as a child process. `local_api` starts and configures it.

It prints its port when it is ready, and stops when its input closes, which also happens when its
parent is killed.
"""

import asyncio
import gc
import os
import socket
import sys
import threading
from contextlib import nullcontext
from pathlib import Path
from typing import Any

USED_BY_A_RUN = ("/flows", "/flow_runs", "/logs", "/artifacts", "/events", "/admin")


async def create_database(database: Path) -> None:
    """Migrate a draft and then rename it, so that no run ever opens half a database."""
    from filelock import FileLock
    from prefect.server.database import provide_database_interface
    from prefect.server.database.configurations import AioSqliteConfiguration
    from prefect.server.database.dependencies import temporary_database_config

    with FileLock(database.with_suffix(".lock")):
        if database.exists():
            return
        draft = database.with_suffix(".draft")
        for leftover in database.parent.glob(f"{draft.name}*"):
            leftover.unlink()
        with temporary_database_config(AioSqliteConfiguration(f"sqlite+aiosqlite:///{draft}")):
            interface = provide_database_interface()
            await interface.create_db()
            await (await interface.engine()).dispose()
        draft.replace(database)


async def first_request(app: Any) -> None:
    """Routes and queries are built on first use, so use them while the parent is still busy."""
    import httpx

    user, _, password = os.environ["PREFECT_SERVER_API_AUTH_STRING"].partition(":")
    transport = httpx.ASGITransport(app)
    async with httpx.AsyncClient(transport=transport, auth=(user, password)) as client:
        await client.post("http://127.0.0.1/api/artifacts/filter", json={"limit": 1})


def create_app(*, lasting: bool) -> Any:
    """Prefect's own app, less what would only delay the start and the end of one run."""
    from prefect.server.api import background_workers, server
    from prefect.settings import Settings

    if not lasting:
        # A request builds every router that it passes on the way to its own.
        routers = sorted(server.API_ROUTERS, key=lambda router: router.prefix not in USED_BY_A_RUN)
        server.API_ROUTERS = routers  # type: ignore[assignment]
        # It runs the jobs of schedules and work pools, and is slow to stop.
        background_workers.background_worker = lambda *_, **__: nullcontext()  # type: ignore[assignment]
        # The key tells the apps of one process apart, and there is only one.
        Settings.hash_key = lambda self: ""  # type: ignore[method-assign]
    return server.create_app(ephemeral=not lasting)


async def serve(database: Path, ready: threading.Event, stop: threading.Event) -> None:
    import uvicorn

    await create_database(database)
    app = create_app(lasting="--schedule" in sys.argv)
    config = uvicorn.Config(app, log_config=None, access_log=False, ws_per_message_deflate=False)
    server = uvicorn.Server(config)
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    serving = asyncio.create_task(server.serve([listener]))
    while not (server.started or serving.done()):
        await asyncio.sleep(0.005)
    if server.started:
        await first_request(app)
        gc.freeze()
        gc.enable()
        ready.set()
        print(listener.getsockname()[1], flush=True)
        await asyncio.to_thread(stop.wait)
        server.should_exit = True
    await serving


def watch_parent(ready: threading.Event, stop: threading.Event) -> None:
    # A thread that waits inside sys.stdin would abort Python at exit, and hide the real error.
    os.read(sys.stdin.fileno(), 1)
    if not ready.is_set():
        os._exit(0)
    stop.set()


def main() -> None:
    gc.disable()
    ready, stop = threading.Event(), threading.Event()
    threading.Thread(target=watch_parent, args=(ready, stop), daemon=True).start()
    asyncio.run(serve(Path(sys.argv[1]), ready, stop))
    # The history is written by now, and the parent is waiting.
    os._exit(0)


if __name__ == "__main__":
    main()
