"""Watches an output folder as a reader would, and says what was wrong, partial or lost."""

import io
import json
import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd
from fsspec import AbstractFileSystem

_RUN_FILES = ("model.json", "parameters.parquet", "report.html")


def same(ours: Any, theirs: Any) -> bool:
    """Whether two parts of a model's JSON agree. Incremental runs merge in another order."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return ours.keys() == theirs.keys() and all(same(ours[k], theirs[k]) for k in ours)
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(same, ours, theirs))
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-12)
    return bool(ours == theirs)


class Audit:
    def __init__(self, store: AbstractFileSystem, out: str) -> None:
        self.store, self.out = store, out
        self.seen: set[bytes | None] = set()

    def read(self) -> bytes | None:
        try:
            return bytes(self.store.cat_file(f"{self.out}/model.json", start=0))
        except FileNotFoundError:
            return None

    @contextmanager
    def watching(self) -> Iterator[None]:
        done = threading.Event()

        def watch() -> None:
            while not done.wait(0.03):
                self.seen.add(self.read())

        reader = threading.Thread(target=watch)
        reader.start()
        try:
            yield
        finally:
            done.set()
            reader.join()

    def violations(self, ever: Sequence[Any], now: Sequence[Any]) -> Iterator[str]:
        """`ever` are the nodes that a reader may have seen, and `now` those it may see now."""
        for content in self.seen:
            yield from _judge(content, ever, "a reader saw")
        current = self.read()
        if faults := list(_judge(current, now, "the run left")):
            yield from faults
            return
        run = json.loads(current or "")["fit"]["run"]
        paths = self.store.find(f"{self.out}/runs")
        for name in _RUN_FILES:
            if not any(path.endswith(f"{run}/{name}") for path in paths):
                yield f"lost: the current run has no {name}"
        for path in paths:
            if not _is_whole(path.rpartition("/")[2], self.store.cat_file(path)):
                yield f"partial: {path}"


def _judge(content: bytes | None, allowed: Sequence[Any], who: str) -> Iterator[str]:
    if content is None:
        yield f"lost: {who} no model"
    elif not _is_whole("model.json", content):
        yield f"partial: {who} a broken model"
    elif not any(same(json.loads(content)["nodes"], nodes) for nodes in allowed):
        yield f"wrong: {who} a model that no undisturbed fit gives"


def _is_whole(name: str, content: bytes) -> bool:
    """A hidden file is a draft that a killed run left."""
    try:
        if name == "model.json":
            json.loads(content)
        elif name == "parameters.parquet":
            pd.read_parquet(io.BytesIO(content))
    except (ValueError, OSError):
        return False
    return name != "report.html" or content.rstrip().endswith(b"</html>")
