"""Tells the log how far a job is. The command line draws these records as a bar."""

import logging
import time

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 15


class Progress:
    def __init__(self, label: str, total: int) -> None:
        self.label = label
        self.total = total
        self.started = self.last_line = time.monotonic()
        self.show(0)

    def show(self, done: int) -> None:
        level, now = logging.DEBUG, time.monotonic()
        if now - self.last_line > _SECONDS_BETWEEN_LINES:
            level, self.last_line = logging.INFO, now
        self._log(level, done, f"{done:,} of {self.total:,} tasks")

    def finish(self) -> None:
        self._log(logging.INFO, self.total, f"done in {time.monotonic() - self.started:.2f} s")

    def _log(self, level: int, done: int, state: str) -> None:
        logger.log(level, "%s: %s", self.label, state, extra={"progress": (done, self.total)})
