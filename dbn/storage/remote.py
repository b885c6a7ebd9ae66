"""Reads a stored object by ranges, fetching those that will be needed side by side."""

import asyncio
import bisect
import io
from collections.abc import Iterable

from fsspec.asyn import sync

from dbn.errors import ChangedInputError
from dbn.storage.failures import storage_errors
from dbn.storage.listing import DataFile, version_of

_WHOLE_FILE = 4 * 2**20
_FOOTER = 2**18
# A gap this small costs less than another request; a request this large fills a connection.
_GAP = 2**16
_REQUEST = 16 * 2**20


class RemoteFile(io.RawIOBase):
    """Serves reads from the fetched ranges, and any other read by a request of its own."""

    def __init__(self, file: DataFile) -> None:
        self.file = file
        self.store, self.path = file.location.open_store()
        self.position = 0
        self.is_whole = file.size <= _WHOLE_FILE
        self.starts = [0 if self.is_whole else file.size - _FOOTER]
        self.parts = self._request([(self.starts[0], file.size)])

    def prefetch(self, ranges: Iterable[tuple[int, int]]) -> None:
        """Hold these ranges of bytes instead of the ones held so far."""
        if self.is_whole:
            return
        requests: list[tuple[int, int]] = []
        for start, end in sorted(ranges):
            if requests and start - requests[-1][1] <= _GAP and end - requests[-1][0] <= _REQUEST:
                start = requests.pop()[0]
            requests.append((start, min(end, self.file.size)))
        self.starts, self.parts = [start for start, _ in requests], []
        self.parts = self._request(requests)

    def read(self, size: int | None = -1) -> memoryview:
        start = self.position
        end = self.file.size if size is None or size < 0 else min(start + size, self.file.size)
        self.position = end
        at = bisect.bisect_right(self.starts, start) - 1
        if at >= 0 and end <= self.starts[at] + len(self.parts[at]):
            return self.parts[at][start - self.starts[at] : end - self.starts[at]]
        return self._request([(start, end)])[0]

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.position = offset + (0, self.position, self.file.size)[whence]
        return self.position

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self.position

    def close(self) -> None:
        self.starts, self.parts = [], []
        super().close()

    def _request(self, ranges: list[tuple[int, int]]) -> list[memoryview]:
        starts, ends = [start for start, _ in ranges], [end for _, end in ranges]
        with storage_errors(self.file.location):
            if self.file.location.is_s3:
                parts = sync(self.store.loop, self._from_s3, ranges)
            else:
                parts = self.store.cat_ranges([self.path] * len(ranges), starts, ends)
            for part in parts:
                if isinstance(part, Exception):
                    raise part
        return [memoryview(part) for part in parts]

    async def _from_s3(self, ranges: list[tuple[int, int]]) -> list[bytes | BaseException]:
        """A later check would cost a request, and miss a file that was changed and restored."""
        bucket, key, _ = self.store.split_path(self.path)

        async def get(start: int, end: int) -> bytes:
            span = f"bytes={start}-{end - 1}"
            response = await self.store._call_s3("get_object", Bucket=bucket, Key=key, Range=span)
            async with response["Body"]:
                if version_of(response) != self.file.version:
                    raise ChangedInputError(
                        f"{self.file.location} was rewritten during the run. Run the job again."
                    )
                return bytes(await response["Body"].read())

        return await asyncio.gather(*(get(*span) for span in ranges), return_exceptions=True)
