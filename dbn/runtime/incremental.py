"""A pass that reads only the files that are new, and takes the others from stored summaries.

The summaries are kept in segments, one for each task that made some. A segment never changes. It
has two objects: the summary of each of its files, and their total, which is all that a later run
needs while none of those files has changed. Nothing is ever subtracted. The ledger says which
version of which files each segment covers, and is replaced in one write.
"""

import hashlib
import logging
import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dbn.errors import DbnError
from dbn.runtime.graphs import fold, map_reduce, summarize_blocks
from dbn.runtime.session import Runtime, require_rows
from dbn.stats.block import Layout
from dbn.stats.passes import Pass
from dbn.storage import summaries
from dbn.storage.dataset import Dataset
from dbn.storage.listing import DataFile
from dbn.storage.location import Location, at_once
from dbn.storage.parquet import ParquetChunk
from dbn.storage.summaries import DamagedStateError

logger = logging.getLogger(__name__)

STATE_FORMAT = 1
"""Raise this when a stored summary changes its meaning but keeps its class and its fields."""

# A segment that no ledger names may belong to a run that is still going.
_ORPHAN_SECONDS = 7 * 24 * 3600
_SPARE_SEGMENTS = 16
# It follows from the graph and the options too, so it is blamed only where they are the same.
_FORM = "the form in which dbn keeps summaries"

Ledger = dict[str, Sequence[str]]
"""For each segment, the keys of its files. A large file may be spread over several segments."""


@dataclass(frozen=True)
class Outcome:
    summary: Any
    files_read: int
    files_forgotten: int
    """Deleted, rewritten or no longer within the filter."""
    rebuilt_because: str | None


@dataclass(frozen=True)
class _Repack:
    """Make one new segment of the files that still count in some old ones."""

    valid: Ledger


@dataclass(frozen=True)
class _Part:
    """A task's result: its rows' summary, and the segments that it wrote."""

    summary: Any
    written: Ledger


@dataclass(frozen=True)
class Incremental:
    folder: Location
    identity: Mapping[str, Any]
    """Names, in words, everything besides a file that its summary depends on."""

    def scan(
        self, runtime: Runtime, dataset: Dataset, layout: Layout, question: Pass[Any]
    ) -> Outcome:
        identity = {**self.identity, _FORM: [STATE_FORMAT, summaries.digest(question)]}
        keys = [_key(file) for file in dataset.files]

        def update(usable: Ledger, reason: str | None) -> Outcome:
            known = {key for files in usable.values() for key in files}
            new = [at for at, key in enumerate(keys) if key not in known]
            logger.info("Reading %s of the %s files", f"{len(new):,}", f"{len(keys):,}")
            reused = _reuse(usable, set(keys), len(dataset.chunks))
            shared = (self.folder / "segments", layout, question)
            job = map_reduce(_summarize, [*reused, *dataset.chunks_of(new)], shared, _combine)
            result = runtime.compute(job, "Pass 1")
            summary = require_rows(result.summary, dataset)
            kept = {segment: usable[segment] for segment in reused if isinstance(segment, str)}
            self._commit(identity, kept | result.written, stored)
            return Outcome(summary, len(new), len(known.difference(keys)), reason)

        stored: Ledger = {}
        try:
            stored, reason = self._read_ledger(identity)
            if reason is None:
                return update(stored, None)
        except DamagedStateError as error:
            reason = str(error)
        logger.info("The stored summaries cannot be used, because %s.", reason)
        return update({}, reason)

    def _read_ledger(self, identity: Mapping[str, Any]) -> tuple[Ledger, str | None]:
        """With it comes the reason, if there is one, why its segments cannot be used."""
        earlier, lines = summaries.read(self.folder / "ledger", absent=(identity, {}))
        ledger: Ledger = {segment: line.split() for segment, line in lines.items()}
        changed = [what for what, value in identity.items() if earlier.get(what) != value]
        causes = [what for what in changed if what != _FORM] or changed
        return ledger, f"{' and '.join(causes)} changed" if causes else None

    def _commit(self, identity: Mapping[str, Any], ledger: Ledger, stored: Ledger) -> None:
        if ledger == stored:
            return
        lines = {segment: " ".join(keys) for segment, keys in ledger.items()}
        summaries.write(self.folder / "ledger", (identity, lines))
        segments, oldest = self.folder / "segments", str(int(time.time() - _ORPHAN_SECONDS))

        def is_unused(name: str) -> bool:
            segment = name.lstrip(".").partition(".")[0]
            return segment not in ledger and (segment in stored or segment < oldest)

        try:
            unused = [segments / name for name in segments.children() if is_unused(name)]
            at_once(Location.remove_file, unused)
        except DbnError as error:
            logger.warning("Summaries that are no longer used remain: %s", error)


def _key(file: DataFile) -> str:
    """Names one version of one file. It is a hash, since a URL may hold a secret."""
    text = f"{file.location.url} {file.version}".encode(errors="surrogateescape")
    return hashlib.blake2b(text, digest_size=12).hexdigest()


def _reuse(ledger: Ledger, current: set[str], tasks: int) -> list[str | _Repack]:
    """The segments that serve as they are, and how to rewrite the others.

    Each run adds segments. Once they far outnumber a fresh fit's tasks, small ones are joined.
    """
    crowded = len(ledger) > 2 * tasks + _SPARE_SEGMENTS
    room = sum(map(len, ledger.values())) / tasks if crowded else 0
    groups: list[Ledger] = []
    filled = 0
    for segment, keys in ledger.items():
        if valid := [key for key in keys if key in current]:
            if not groups or filled + len(valid) > room:
                groups.append({})
                filled = 0
            groups[-1][segment] = valid
            filled += len(valid)

    def plan(group: Ledger) -> str | _Repack:
        first = next(iter(group))
        return first if group == {first: ledger[first]} else _Repack(group)

    return [plan(group) for group in groups]


def _summarize(
    item: str | _Repack | ParquetChunk, segments: Location, layout: Layout, question: Pass[Any]
) -> _Part:
    if isinstance(item, str):
        return _Part(summaries.read(segments / f"{item}.total"), {})
    by_file, total = [], None
    if isinstance(item, _Repack):
        for segment, keys in item.valid.items():
            valid, pairs = set(keys), summaries.read(segments / f"{segment}.files")
            by_file += [(key, stored) for key, stored in pairs if key in valid]
        total = fold(summaries.loads(stored) for _, stored in by_file)
    else:
        for split, blocks in item.blocks_by_split(layout):
            summary = summarize_blocks(blocks, question)
            by_file.append((_key(split.file), summaries.dumps(summary)))
            total = fold([total, summary])
    name = f"{int(time.time())}-{uuid.uuid4().hex}"
    summaries.write(segments / f"{name}.files", by_file)
    summaries.write(segments / f"{name}.total", total)
    return _Part(total, {name: [key for key, _ in by_file]})


def _combine(*parts: _Part) -> _Part:
    written = {name: keys for part in parts for name, keys in part.written.items()}
    return _Part(fold(part.summary for part in parts), written)
