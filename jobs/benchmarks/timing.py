"""How everything is timed: medians of five, in turns with the decoding that it is compared to."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from dask.system import CPU_COUNT

REPEATS = 5
CLOSE_REPEATS = 21
"""For ratios that must be known more closely than the machine's noise allows in five."""
_QUICK_SECONDS = 10
DBN = (sys.executable, "-m", "dbn")

Action = Callable[[], Any]


def shards(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.parquet"))


def decode(files: Sequence[Any], columns: list[str], open_file: Callable[..., Any] = str) -> None:
    """D: decode the job's columns and do nothing else, on one thread for each core."""

    def read(file: Any) -> None:
        parquet = pq.ParquetFile(open_file(file))
        parquet.read(columns if parquet.metadata.num_columns > len(columns) else None, False)

    in_threads(read, files)


def in_threads(function: Callable[[Any], None], items: Iterable[Any]) -> None:
    with ThreadPoolExecutor(CPU_COUNT) as pool:
        list(pool.map(function, items))


def seconds(action: Action) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def in_turns(*actions: Action, repeats: int = REPEATS) -> list[float]:
    """Each action's median time. A first round, not counted, fills the caches."""
    rounds = [[seconds(action) for action in actions] for _ in range(repeats + 1)]
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


def beside_floor(floor: Action, *actions: Action, repeats: int = REPEATS) -> list[float]:
    """The times of the actions, and last of the floor at its best.

    A quick floor is run twice in each round, since the first may pay for fresh memory.
    """
    floors = [floor] * (2 if seconds(floor) < _QUICK_SECONDS else 1)
    times = in_turns(*actions, *floors, repeats=repeats)
    return [*times[: len(actions)], min(times[len(actions) :])]


def run_process(command: Sequence[Any], **variables: str) -> tuple[float, float]:
    """The seconds and the peak megabytes of one whole process."""
    # Linux counts a parent's memory in its child's peak, so a small process starts the command.
    starter = (
        "import resource as r, subprocess as s, sys, time; t = time.perf_counter();"
        "s.run(sys.argv[1:], check=True, stdout=s.DEVNULL);"
        "print(time.perf_counter() - t, r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    words = [sys.executable, "-c", starter, *map(str, command)]
    done = subprocess.run(words, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    taken, megabytes = map(float, done.stdout.split())
    return taken, megabytes


def whole_process(command: Sequence[Any], runs: int = REPEATS) -> tuple[float, float]:
    """The median seconds and the highest peak of several runs."""
    times, peaks = zip(*(run_process(command) for _ in range(runs)), strict=True)
    return statistics.median(times), max(peaks)
