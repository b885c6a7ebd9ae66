"""A pass that reads only the files that are new, and takes the others from stored summaries.

The summaries are kept in segments, one for each task that made some. A segment never changes. It
has two objects: the summary of each of its files, and their total, which is all that a later run
needs while none of those files has changed. Nothing is ever subtracted. The ledger says which
version of which files each segment covers, and is replaced in one write.
"""

import logging
import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dbn.runtime.graphs import fold, map_reduce, summarize_blocks
from dbn.runtime.session import Runtime, require_rows
from dbn.stats.block import Layout
from dbn.stats.passes import Pass
from dbn.storage import summaries
from dbn.storage.dataset import Dataset
from dbn.storage.location import Location
from dbn.storage.parquet import ParquetChunk
from dbn.storage.summaries import DamagedStateError

logger = logging.getLogger(__name__)

# A segment that no ledger names may belong to a run that is still going.
_ORPHAN_SECONDS = 7 * 24 * 3600

Ledger = dict[str, dict[str, str]]
"""For each segment, the URL and the version of each of its files."""


@dataclass(frozen=True)
class Outcome:
    summary: Any
    files_read: int
    files_forgotten: int
    rebuilt_because: str | None


@dataclass(frozen=True)
class _Reuse:
    segment: str
    valid: Sequence[str] | None
    """The files that still count; None where all of them do."""


@dataclass(frozen=True)
class _Part:
    """A task's result: its rows' summary, and the segments that it wrote, with their files."""

    summary: Any
    written: Mapping[str, Sequence[str]]


class Incremental:
    def __init__(self, folder: Location, identity: Mapping[str, Any]) -> None:
        """`identity` names, in words, everything besides a file that its summary depends on."""
        self.folder = folder
        self.identity = identity

    def scan(
        self, runtime: Runtime, dataset: Dataset, layout: Layout, question: Pass[Any]
    ) -> Outcome:
        stored: Ledger = {}
        try:
            stored, reason = self._read_ledger()
            if reason is None:
                return self._update(runtime, dataset, layout, question, stored, stored, None)
        except DamagedStateError as error:
            reason = f"the stored summaries are damaged ({error})"
        logger.info("Reading every file again, because %s.", reason)
        return self._update(runtime, dataset, layout, question, {}, stored, reason)

    def _read_ledger(self) -> tuple[Ledger, str | None]:
        content = (self.folder / "ledger").read_if_present()
        if content is None:
            return {}, None
        identity, ledger = summaries.loads(content)
        changed = [what for what, value in self.identity.items() if identity.get(what) != value]
        return ledger, f"{' and '.join(changed)} changed" if changed else None

    def _update(
        self,
        runtime: Runtime,
        dataset: Dataset,
        layout: Layout,
        question: Pass[Any],
        usable: Ledger,
        stored: Ledger,
        reason: str | None,
    ) -> Outcome:
        versions = {str(file.location): file.version for file in dataset.files}
        ledger: Ledger = {}
        reuse, known = [], set()
        for segment, files in usable.items():
            valid = [url for url, version in files.items() if versions.get(url) == version]
            known.update(valid)
            if len(valid) == len(files):
                ledger[segment] = files
            if valid:
                reuse.append(_Reuse(segment, None if segment in ledger else valid))
        new = [at for at, url in enumerate(versions) if url not in known]
        items = [*reuse, *dataset.chunks_of(new)]
        job = map_reduce(_summarize, items, (self.folder, layout, question), _combine)
        result = runtime.compute(job, "Pass 1")
        for segment, urls in result.written.items():
            ledger[segment] = {url: versions[url] for url in urls}
        if ledger != stored:
            (self.folder / "ledger").write(summaries.dumps((self.identity, ledger)))
            self._remove_unused(ledger, stored)
        forgotten = {url for files in usable.values() for url in files} - versions.keys()
        return Outcome(require_rows(result.summary, dataset), len(new), len(forgotten), reason)

    def _remove_unused(self, ledger: Ledger, stored: Ledger) -> None:
        oldest = str(int(time.time() - _ORPHAN_SECONDS))
        for name in (self.folder / "segments").children():
            segment = name.lstrip(".").partition(".")[0]
            if segment not in ledger and (segment in stored or segment < oldest):
                (self.folder / "segments" / name).remove()


def _summarize(
    item: _Reuse | ParquetChunk, folder: Location, layout: Layout, question: Pass[Any]
) -> _Part:
    segments = folder / "segments"
    if isinstance(item, ParquetChunk):
        by_file, total = [], None
        for split, blocks in item.blocks_by_split(layout):
            summary = summarize_blocks(blocks, question)
            by_file.append((str(split.file.location), summaries.dumps(summary)))
            total = fold([total, summary])
    elif item.valid is None:
        return _Part(summaries.loads((segments / f"{item.segment}.total").read_if_present()), {})
    else:
        valid = set(item.valid)
        stored = summaries.loads((segments / f"{item.segment}.files").read_if_present())
        by_file = [(url, summary) for url, summary in stored if url in valid]
        total = fold(summaries.loads(summary) for _, summary in by_file)
    name = f"{int(time.time())}-{uuid.uuid4().hex}"
    # A power cut can only damage them, which their checksums show.
    (segments / f"{name}.files").write(summaries.dumps(by_file), durable=False)
    (segments / f"{name}.total").write(summaries.dumps(total), durable=False)
    return _Part(total, {name: [url for url, _ in by_file]})


def _combine(*parts: _Part) -> _Part:
    written = {name: urls for part in parts for name, urls in part.written.items()}
    return _Part(fold(part.summary for part in parts), written)
