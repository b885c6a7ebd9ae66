"""Opens Parquet files, and makes sure that each is still the version that was listed."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from fsspec.implementations.local import LocalFileSystem

from dbn.errors import ChangedInputError, DbnError, InputError
from dbn.storage.failures import storage_errors
from dbn.storage.listing import DataFile, version_of
from dbn.storage.remote import RemoteFile

_LOOKAHEAD = 16
_LOCAL = LocalFileSystem()


class Shard:
    """One open file. Read it only within `reading()`."""

    def __init__(self, file: DataFile) -> None:
        self.file = file
        self.remote: RemoteFile | None = None
        self.checked = False
        with self._explained():
            if file.location.is_local:
                with storage_errors(file.location):
                    self.source: Any = pa.OSFile(file.location.url)
            else:
                self.source = self.remote = RemoteFile(file)
                self.checked = file.location.is_s3  # There, each response names its version.
                if self.remote.is_whole and not self.checked:
                    self._check_version()
                    self.checked = True
            self.parquet = self.reopen()

    def reopen(self, **options: Any) -> pq.ParquetFile:
        return pq.ParquetFile(
            self.source, pre_buffer=False, page_checksum_verification=True, **options
        )

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            with self._explained():
                yield
        finally:
            self.source.close()
        if not self.checked:
            self._check_version()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Name the file in any failure, unless the cause is that the file has changed."""
        try:
            yield
        except ChangedInputError:
            raise
        except (DbnError, pa.ArrowException, OSError) as error:
            self._check_version()
            where = str(self.file.location)
            if isinstance(error, DbnError):
                named = str(error).startswith(where)
                raise error if named else type(error)(f"{where}: {error}") from None
            with storage_errors(where):
                if isinstance(error, MemoryError) or getattr(error, "errno", None):
                    raise
                raise InputError(f"{where}: {self._diagnosis(error)}") from None

    def _diagnosis(self, error: Exception) -> str:
        store, path = self.file.location.open_store()
        if store.cat_file(path, 0, 4) in (b"PAR1", b"PARE"):
            return (
                f"this Parquet file is truncated or damaged ({str(error).strip()}). "
                "Write it again, or leave it out."
            )
        return (
            "this is not a Parquet file. Convert it first, for example with "
            "pandas.read_csv('data.csv').to_parquet('data.parquet')."
        )

    def _check_version(self) -> None:
        location = self.file.location
        store, path = (_LOCAL, location.url) if location.is_local else location.open_store()
        with storage_errors(location):
            try:
                if version_of(store.info(path)) == self.file.version:
                    return
                change = "rewritten"
            except FileNotFoundError:
                change = "deleted"
        raise ChangedInputError(f"{location} was {change} during the run. Run the job again.")


def open_shards(files: Sequence[DataFile]) -> Iterator[Shard]:
    """Open files in order. Remote ones are opened ahead, to hide the latency of the store."""
    if len(files) == 1 or all(file.location.is_local for file in files):
        yield from map(Shard, files)
        return
    with ThreadPoolExecutor(_LOOKAHEAD) as pool:
        opening: deque[Future[Shard]] = deque()
        for file in files:
            opening.append(pool.submit(Shard, file))
            if len(opening) > _LOOKAHEAD:
                yield opening.popleft().result()
        while opening:
            yield opening.popleft().result()
