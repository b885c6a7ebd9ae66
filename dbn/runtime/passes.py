"""Answers a fit's passes: from the data, from stored summaries, or from a run that was killed."""

import logging
import time
from dataclasses import dataclass, field
from typing import Any

from dbn.runtime.incremental import Incremental, Outcome
from dbn.runtime.session import Runtime
from dbn.stats.block import Layout
from dbn.stats.passes import Pass
from dbn.storage import summaries
from dbn.storage.dataset import Dataset
from dbn.storage.location import Location
from dbn.storage.summaries import DamagedStateError

logger = logging.getLogger(__name__)


@dataclass
class Checkpoints:
    """The summary of each finished pass. Estimators are deterministic, so these replay a run."""

    folder: Location
    job: str
    """A digest of the inputs' versions and the options. Another job's summaries are never used."""

    def __post_init__(self) -> None:
        self.stored = set(self.folder.children())

    def load(self, number: int, question: Pass[Any]) -> Any:
        if self._name(number, question) in self.stored:
            try:
                return summaries.loads(
                    (self.folder / self._name(number, question)).read_if_present()
                )
            except DamagedStateError as error:
                logger.info("Pass %d must run again: %s.", number, error)
        return None

    def save(self, number: int, question: Pass[Any], summary: Any) -> None:
        (self.folder / self._name(number, question)).write(summaries.dumps(summary), durable=False)

    def _name(self, number: int, question: Pass[Any]) -> str:
        # With the question in the name, a run that takes another turn cannot be misanswered.
        return f"{self.job}-{number}-{summaries.digest(question)}"


@dataclass
class Passes:
    runtime: Runtime
    dataset: Dataset
    layout: Layout
    incremental: Incremental | None = None
    checkpoints: Checkpoints | None = None

    seconds: list[float] = field(default_factory=list)
    """Of each pass so far."""
    resumed: int = 0
    full_scans: int = 0
    outcome: Outcome | None = None
    _unsaved: tuple[int, Pass[Any], Any] | None = None

    def answer(self, question: Pass[Any]) -> Any:
        started, number = time.perf_counter(), len(self.seconds) + 1
        # A pass is saved when the next is asked for, so a fit of one pass writes nothing.
        if self.checkpoints and self._unsaved:
            self.checkpoints.save(*self._unsaved)
        self._unsaved = None
        if self.checkpoints and (summary := self.checkpoints.load(number, question)) is not None:
            logger.info("Pass %d: resumed from an earlier run", number)
            self.resumed += 1
        else:
            summary = self._scan(number, question)
            self._unsaved = (number, question, summary)
        self.seconds.append(time.perf_counter() - started)
        return summary

    @property
    def files_read(self) -> int:
        if self.full_scans:
            return len(self.dataset.files)
        return self.outcome.files_read if self.outcome else 0

    def _scan(self, number: int, question: Pass[Any]) -> Any:
        if number == 1 and self.incremental and question.storable:
            self.outcome = self.incremental.scan(self.runtime, self.dataset, self.layout, question)
            return self.outcome.summary
        self.full_scans += 1
        return self.runtime.scan(self.dataset, self.layout, question, f"Pass {number}")
