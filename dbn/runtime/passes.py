"""Answers a fit's passes: from the data, from stored summaries, or from a run that was killed."""

import logging
import time
from dataclasses import dataclass, field
from typing import Any

from dbn.errors import DbnError
from dbn.runtime.incremental import Incremental, Outcome
from dbn.runtime.session import Runtime
from dbn.stats.block import Layout
from dbn.stats.passes import Pass
from dbn.storage import summaries
from dbn.storage.dataset import Dataset
from dbn.storage.location import Location
from dbn.storage.summaries import DamagedStateError

logger = logging.getLogger(__name__)

_SLOW_PASS_SECONDS = 2.0


@dataclass
class Checkpoints:
    """The summary of each finished pass. Estimators are deterministic, so these replay a run.

    They only save time, so trouble with them never fails a run.
    """

    folder: Location
    earlier: set[str] = field(default_factory=set)
    saved_any: bool = False

    def find(self) -> None:
        try:
            self.earlier = set(self.folder.children())
        except DbnError as error:
            logger.warning("An earlier run cannot be resumed: %s", error)

    def load(self, job: str, question: Pass[Any]) -> Any:
        if self.earlier and (name := _name(job, question)) in self.earlier:
            try:
                return summaries.read(self.folder / name)
            except (DamagedStateError, DbnError) as error:
                logger.info("A pass of the earlier run must be repeated: %s", error)
        return None

    def save(self, job: str, question: Pass[Any], summary: Any) -> None:
        self.saved_any = True
        try:
            summaries.write(self.folder / _name(job, question), summary, whole=True)
        except DbnError as error:
            logger.warning("If this run is stopped, it will repeat this pass: %s", error)

    def clear(self) -> None:
        if self.earlier or self.saved_any:
            self.folder.remove()


def _name(job: str, question: Pass[Any]) -> str:
    """With the question in the name, a run that takes another turn cannot be misanswered."""
    return f"{job}-{summaries.digest(question)}"


@dataclass
class Passes:
    runtime: Runtime
    dataset: Dataset
    layout: Layout
    incremental: Incremental | None = None
    checkpoints: Checkpoints | None = None
    job: str = ""
    """A digest of the inputs' versions and the options, which another job's checkpoints lack."""

    seconds: list[float] = field(default_factory=list)
    """Of each pass so far."""
    resumed: int = 0
    full_scans: int = 0
    outcome: Outcome | None = None
    _unsaved: tuple[Pass[Any], Any] | None = None

    def answer(self, question: Pass[Any]) -> Any:
        started, number = time.perf_counter(), len(self.seconds) + 1
        self._save()
        summary = self.checkpoints.load(self.job, question) if self.checkpoints else None
        if summary is not None:
            logger.info("Pass %d: resumed from an earlier run", number)
            self.resumed += 1
        else:
            summary = self._scan(number, question)
            # A quick pass is saved when the next is asked for, so the last one costs no write.
            self._unsaved = (question, summary)
            if time.perf_counter() - started > _SLOW_PASS_SECONDS:
                self._save()
        self.seconds.append(time.perf_counter() - started)
        return summary

    @property
    def files_read(self) -> int:
        if self.full_scans:
            return len(self.dataset.files)
        return self.outcome.files_read if self.outcome else 0

    def _save(self) -> None:
        if self.checkpoints and self._unsaved:
            self.checkpoints.save(self.job, *self._unsaved)
        self._unsaved = None

    def _scan(self, number: int, question: Pass[Any]) -> Any:
        if number == 1 and self.incremental and question.storable:
            self.outcome = self.incremental.scan(self.runtime, self.dataset, self.layout, question)
            return self.outcome.summary
        self.full_scans += 1
        return self.runtime.scan(self.dataset, self.layout, question, f"Pass {number}")
