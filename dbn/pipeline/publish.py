"""The output folder of a fit, in which a reader always finds one whole model."""

import logging
import re
import secrets
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from operator import call

from dbn.errors import DbnError, InputError
from dbn.formats import model_json
from dbn.formats.parameters import NUMBER_COLUMNS, TEXT_COLUMNS, parameter_columns
from dbn.model.network import Network
from dbn.report import page
from dbn.runtime.passes import Checkpoints
from dbn.storage.location import Location, at_once
from dbn.storage.output import typed_parquet_bytes

logger = logging.getLogger(__name__)

_RUN_ID = re.compile(r"\d{8}T\d{6}\.\d{3}Z-[0-9a-f]{6}")
_RUN_FILES = ("model.json", "parameters.parquet", "report.html")
_LONGEST_PUBLISHING = timedelta(hours=1)


def new_run_id() -> str:
    """These sort by time, and two runs that finish together still differ."""
    return f"{_stamp(datetime.now(UTC))}-{secrets.token_hex(3)}"


def _stamp(time: datetime) -> str:
    return f"{time:%Y%m%dT%H%M%S.%f}"[:-3] + "Z"


class Output:
    def __init__(self, root: Location) -> None:
        self.root = root
        self.current = root / "model.json"
        self.runs = root / "runs"
        self.state = root / "_state"
        self.checkpoints = Checkpoints(root / "_resume")
        self.started = datetime.now(UTC)

    @property
    def owned(self) -> tuple[Location, ...]:
        """What is never data, even where the output lies within the input."""
        return self.runs, self.current

    def check(self) -> None:
        """Fail now, and not after hours of reading, if nothing can be written here."""
        if self.root.name.endswith(".json"):
            raise InputError(f"{self.root}: the output is a folder, which will hold model.json.")
        probe = self.root / f".dbn-{secrets.token_hex(6)}"
        try:
            probe.write(b"dbn checks that it can write here.\n", durable=False)
        except DbnError as error:
            raise type(error)(str(error).replace(str(probe), str(self.root), 1)) from None

        def remove_probe() -> None:
            with suppress(DbnError):  # A role may be allowed to write but not to delete.
                probe.remove_file()

        at_once(call, [remove_probe, self.checkpoints.find])

    def publish(self, network: Network) -> None:
        """The run's own files come first. Replacing model.json, in one write, is the commit."""
        run, document = self.runs / network.fit["run"], model_json.dumps(network)
        report = page.render(network, self._read_current()).encode()
        contents = zip(_RUN_FILES, (document, _parameters(network), report), strict=True)
        at_once(lambda file: (run / file[0]).write(file[1]), contents)
        self.current.write(document)
        logger.info("Published %s", self.current)

    def tidy(self, run: str, keep_runs: int | None) -> None:
        """The model is already out, so a failure here is only told."""
        try:
            self.checkpoints.clear()
            if keep_runs is not None:
                self._prune(run, keep_runs)
        except DbnError as error:
            logger.warning("The model is published, but old files remain: %s", error)

    def _prune(self, own: str, keep: int) -> None:
        """Never touches the current model's run, or one that may still be publishing."""
        names = [name for name in self.runs.children() if _RUN_ID.fullmatch(name)]
        listed = at_once(lambda name: (self.runs / name).children(), names)
        whole = [n for n, files in zip(names, listed, strict=True) if set(_RUN_FILES) <= set(files)]
        current = self._read_current()
        spared = {own, current.fit.get("run") if current else None, *whole[-keep:]}
        started, abandoned = _stamp(self.started), _stamp(self.started - _LONGEST_PUBLISHING)
        old = {n for n in whole if n < started} | {n for n in names if n < abandoned}
        at_once(lambda name: (self.runs / name).remove(), old - spared)

    def _read_current(self) -> Network | None:
        with suppress(InputError):
            content = self.current.read_if_present()
            return None if content is None else model_json.loads(content, str(self.current))
        return None


def _parameters(network: Network) -> memoryview:
    columns = parameter_columns(network)
    text, numbers = ({n: columns[n] for n in names} for names in (TEXT_COLUMNS, NUMBER_COLUMNS))
    return typed_parquet_bytes(text, numbers)
