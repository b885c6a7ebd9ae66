"""Runs a job on Dask's threaded scheduler, in this process."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import dask
import dask.threaded
from dask.system import CPU_COUNT
from threadpoolctl import ThreadpoolController

from dbn.runtime.graphs import Job
from dbn.runtime.progress import Progress


class Threads:
    name = "threads"

    def compute(self, job: Job, progress: Progress) -> Any:
        waiting = set(job.steps)

        def after_task(key: Any, *_: Any) -> None:
            if key in waiting:
                waiting.remove(key)
                progress.show(len(job.steps) - len(waiting))

        pool = ThreadPoolExecutor(dask.config.get("num_workers", None) or CPU_COUNT, "dbn")
        try:
            with _native_pools().limit(limits=1):  # The tasks already fill the cores.
                callbacks = [(None, None, None, after_task, None)]
                return dask.threaded.get(job.graph, job.result, pool=pool, callbacks=callbacks)
        except Exception:
            pool.shutdown(cancel_futures=True)  # No task may write after its job has failed.
            raise
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


@cache
def _native_pools() -> ThreadpoolController:
    return ThreadpoolController()
