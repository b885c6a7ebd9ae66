"""A path or URL, and whole-object reads and writes on it."""

import os
import posixpath
import uuid
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fsspec

from dbn.errors import InputError
from dbn.storage.failures import Result, redact, retrying, storage_errors

Url = str | os.PathLike[str]

_S3 = ("s3://", "s3a://")
# A store that hangs must fail in a minute or two, not hold a job for ever.
_S3_CLIENT = {
    "connect_timeout": 5,
    "read_timeout": 15,
    "max_pool_connections": 64,
    "retries": {"total_max_attempts": 3},
}
_REQUESTS_AT_ONCE = 16


@dataclass(frozen=True, repr=False)
class Location:
    """Holds no connection and no credentials: each process opens the store from its environment."""

    url: str

    @classmethod
    def of(cls, url: Url) -> "Location":
        """Local paths become absolute, since a worker has a working folder of its own."""
        text = os.fspath(url).removeprefix("file://")
        if text.startswith(_S3) and ":" in text.split("/")[2] and "@" in text:
            raise InputError(
                f"{redact(text)}: keys do not belong in a URL. Set AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY, and write s3://bucket/path."
            )
        return cls(text if "://" in text else os.path.normpath(Path(text).expanduser().absolute()))

    def __repr__(self) -> str:
        """Also in the logs of Dask, which shows the arguments of a task that fails."""
        return redact(self.url)

    def __truediv__(self, name: str) -> "Location":
        return Location(f"{self.url.rstrip('/')}/{name}")

    @property
    def name(self) -> str:
        return posixpath.basename(self.url.rstrip("/"))

    @property
    def is_local(self) -> bool:
        return "://" not in self.url

    @property
    def is_s3(self) -> bool:
        return self.url.startswith(_S3)

    def open_store(self) -> tuple[fsspec.AbstractFileSystem, str]:
        """The file system and the path within it."""
        options: dict[str, Any] = {"use_listings_cache": False}
        if self.is_s3:
            configured = fsspec.config.conf.get("s3", {}).get("config_kwargs", {})
            # A whole object is then read by one request, and so is of one version.
            options |= {"config_kwargs": _S3_CLIENT | configured, "max_concurrency": 1}
        try:
            store, path = fsspec.core.url_to_fs(self.url, **options)
        except (ImportError, ValueError) as error:
            cause = redact(str(error))
            raise InputError(f"{self}: cannot open this kind of URL. {cause}") from None
        if self.is_s3:
            store.retries = 1  # Its own would multiply each of the client's time-outs by 25.
        return store, path

    def exists(self) -> bool:
        return self._call(lambda store, path: bool(store.exists(path)))

    def is_folder(self) -> bool:
        return self._call(_is_folder)

    def size(self) -> int:
        return self._call(lambda store, path: int(store.size(path)))

    def children(self) -> list[str]:
        """The names directly inside this folder; none if it does not exist."""
        return self._call(_children)

    def read(self) -> bytes:
        return self._call(lambda store, path: bytes(store.cat_file(path)))

    def read_if_present(self) -> bytes | None:
        return self._call(_read_if_present)

    def write(self, content: bytes | memoryview, *, durable: bool = True) -> None:
        """Replace the object in one step, so that a reader sees the old one or the new one.

        A `durable` local file also survives a power cut. Files that can be made again need not.
        """
        if self.is_local:
            self._call(lambda _, path: _replace_file(Path(path), content, durable))
        else:
            self._call(lambda store, path: store.pipe_file(path, bytes(content)))

    def move_to(self, target: "Location") -> None:
        _, destination = target.open_store()
        if self.is_local:
            self._call(lambda _, path: Path(path).replace(destination))
        else:
            self._call(lambda store, path: store.cp_file(path, destination))
            self.remove_file()

    def remove_file(self) -> None:
        """Delete the file, if it is there. This is one request, where `remove` is several."""
        self._call(_remove_file)

    def remove(self) -> None:
        """Delete the file or the whole folder, if it is there."""
        self._call(_remove_local if self.is_local else _remove_objects)

    def _call(self, action: Callable[[Any, str], Result]) -> Result:
        store, path = self.open_store()

        def attempt() -> Result:
            with storage_errors(self):
                return action(store, path)

        return retrying(attempt)


def at_once(action: Callable[[Any], Result], items: Iterable[Any]) -> list[Result]:
    """`action` of each item, side by side, so that the waits for a store overlap."""
    pool = ThreadPoolExecutor(_REQUESTS_AT_ONCE)
    try:
        return list(pool.map(action, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _is_folder(store: Any, path: str) -> bool:
    """`isdir` would take a store that fails for a missing folder."""
    with suppress(FileNotFoundError, NotADirectoryError):
        return bool(store.info(path)["type"] == "directory")
    return False


def _children(store: Any, path: str) -> list[str]:
    with suppress(FileNotFoundError):
        found = [entry.rstrip("/") for entry in store.ls(path, detail=False)]
        return sorted(posixpath.basename(entry) for entry in found if entry != path.rstrip("/"))
    return []


def _read_if_present(store: Any, path: str) -> bytes | None:
    with suppress(FileNotFoundError):
        return bytes(store.cat_file(path))
    return None


def _remove_file(store: Any, path: str) -> None:
    with suppress(FileNotFoundError):
        store.rm_file(path)


def _remove_local(store: Any, path: str) -> None:
    with suppress(FileNotFoundError):
        store.rm(path, recursive=True)


def _remove_objects(store: Any, path: str) -> None:
    """Each by its name, since `rm` would read the path as a glob."""
    with suppress(FileNotFoundError):
        at_once(lambda found: _remove_file(store, found), store.find(path))


def _replace_file(path: Path, content: bytes | memoryview, durable: bool) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        with draft.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
