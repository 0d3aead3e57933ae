"""Pieces of a job on Ray Data, which runs a piece again if its worker dies."""

import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import redirect_stdout
from typing import Any

from headstart.data.table import Table
from headstart.errors import UserError, needs_extra


class _Worker:
    def __init__(self, shipped: list[Any], folder: str) -> None:
        import ray

        self.work = ray.get(shipped[0])
        if os.path.isdir(folder):
            os.chdir(folder)

    def __call__(self, job: dict[str, Any]) -> dict[str, Any]:
        import ray

        try:
            return {"name": job["name"], "result": self.work(ray.cloudpickle.loads(job["table"])), "error": ""}
        except UserError as error:
            return {"name": job["name"], "result": b"", "error": str(error)}


def on_ray(
    address: str, work: Callable[[Table], bytes], jobs: Iterable[tuple[str, Table]]
) -> Iterator[tuple[str, bytes]]:
    """A worker for each GPU, or else for each core. The results come in any order."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError as error:
        raise needs_extra("Runs on Ray", "ray") from error
    with redirect_stdout(sys.stderr):
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, include_dashboard=False)
        except (ConnectionError, ValueError) as error:
            raise UserError(f"Ray cannot be reached at {address}: {error}") from error
        try:
            logging.getLogger("ray.data").setLevel(logging.ERROR)
            ray.data.DataContext.get_current().enable_progress_bars = False
            items = [{"name": name, "table": ray.cloudpickle.dumps(table)} for name, table in jobs]
            has = ray.cluster_resources()
            workers = min(len(items), int(has.get("GPU") or has.get("CPU", 1)))
            results = ray.data.from_items(items, override_num_blocks=len(items)).map(
                _Worker,
                fn_constructor_args=([ray.put(work)], os.getcwd()),
                compute=ray.data.ActorPoolStrategy(size=workers),
                num_cpus=1,
                num_gpus=int("GPU" in has),
            )
            for each in results.iter_rows():
                if each["error"]:
                    raise UserError(each["error"])
                yield each["name"], each["result"]
        finally:
            ray.shutdown()
