"""The output folder of a fit, in which a reader always finds one whole model."""

import logging
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from dbn.errors import DbnError, InputError
from dbn.formats import model_json
from dbn.formats.parameters import NUMBER_COLUMNS, TEXT_COLUMNS, parameter_columns
from dbn.model.network import Network
from dbn.report import page
from dbn.storage.location import Location
from dbn.storage.output import typed_parquet_bytes

logger = logging.getLogger(__name__)

_RUN_ID = re.compile(r"\d{8}T\d{6}\.\d{3}Z-[0-9a-f]{6}")


def new_run_id() -> str:
    """These sort by time, and two runs that start together still differ."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"[:-3] + f"Z-{secrets.token_hex(3)}"


@dataclass(frozen=True)
class Output:
    root: Location

    @property
    def state(self) -> Location:
        return self.root / "_state"

    @property
    def checkpoints(self) -> Location:
        return self.root / "_resume"

    @property
    def owned(self) -> tuple[Location, ...]:
        """What is never data, even where the output lies within the input."""
        return self.root / "runs", self.root / "model.json"

    def check(self) -> None:
        """Fail now, and not after hours of reading, if nothing can be written here."""
        if self.root.name.endswith(".json"):
            raise InputError(f"{self.root}: the output is a folder, which will hold model.json.")
        probe = self.root / f".dbn-{secrets.token_hex(6)}"
        probe.write(b"", durable=False)
        with suppress(DbnError):  # A role may be allowed to write but not to delete.
            probe.remove()

    def publish(self, network: Network) -> None:
        """The run's own files come first. Replacing model.json, in one write, is the commit."""
        run, document = self.root / "runs" / network.fit["run"], model_json.dumps(network)
        columns = parameter_columns(network)
        text, numbers = ({n: columns[n] for n in names} for names in (TEXT_COLUMNS, NUMBER_COLUMNS))
        (run / "parameters.parquet").write(typed_parquet_bytes(text, numbers))
        (run / "report.html").write(page.render(network, self._current()).encode())
        (run / "model.json").write(document)
        (self.root / "model.json").write(document)
        logger.info("Published %s", self.root / "model.json")

    def tidy(self, run: str, keep_runs: int | None) -> None:
        """The model is already out, so a failure here is only told."""
        try:
            self.checkpoints.remove()
            if keep_runs is not None:
                self._prune(run, keep_runs)
        except DbnError as error:
            logger.warning("The model is published, but old files remain: %s", error)

    def _prune(self, own: str, keep: int) -> None:
        """A run that did not finish is not one of those kept, but may still be publishing."""
        runs, current = self.root / "runs", self._current()
        spared = {own, current.fit.get("run") if current else None}
        for name in reversed([name for name in runs.children() if _RUN_ID.fullmatch(name)]):
            if keep > 0:
                keep -= (runs / name / "model.json").exists()
            elif name not in spared:
                (runs / name).remove()

    def _current(self) -> Network | None:
        location = self.root / "model.json"
        content = location.read_if_present()
        with suppress(InputError):
            return None if content is None else model_json.loads(content, str(location))
        return None
