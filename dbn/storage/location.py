"""A path or URL, and whole-object reads and writes on it."""

import os
import posixpath
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fsspec

from dbn.errors import DbnError, InfrastructureError, InputError

Url = str | os.PathLike[str]

# A store that hangs or cannot be reached must fail within minutes, not hold a job for ever.
_STORE_OPTIONS: dict[str, dict[str, Any]] = {
    "s3": {
        "config_kwargs": {
            "connect_timeout": 5,
            "read_timeout": 30,
            "max_pool_connections": 64,
            "retries": {"total_max_attempts": 2},
        }
    }
}


def redact(text: str) -> str:
    """The text without the passwords and signed queries of any URL in it."""
    text = re.sub(r"(?<=://)[^/\s]*:[^/\s]*@", "***@", text)
    return re.sub(r"(://[^\s?]*)\?[^\s'\"=]+=[^\s'\"]*", r"\1?***", text)


@contextmanager
def storage_errors(where: object) -> Iterator[None]:
    """Turn whatever a file system raises into an error that says whether to retry."""
    try:
        yield
    except DbnError:
        raise
    except Exception as error:
        raise _explain(redact(str(where)), error) from None


def _explain(where: str, error: Exception) -> DbnError:
    cause = redact(str(error)) or type(error).__name__
    if isinstance(error, FileNotFoundError):
        return InputError(f"{where}: no such file, folder or bucket. Check the path.")
    if isinstance(error, IsADirectoryError | NotADirectoryError | FileExistsError):
        return InputError(f"{where}: {error.strerror or cause}. Check the path.")
    if isinstance(error, PermissionError) or "Credentials" in type(error).__name__:
        return InputError(
            f"{where}: access was refused ({cause}). Check the credentials and permissions, "
            "on the driver and on every worker."
        )
    return InfrastructureError(f"{where}: storage failed ({cause}). A retry may help.")


@dataclass(frozen=True)
class Location:
    """Holds no connection and no credentials: each process opens the store from its environment."""

    url: str

    @classmethod
    def of(cls, url: Url) -> "Location":
        """Local paths become absolute, since a worker has a working folder of its own."""
        text = os.fspath(url).removeprefix("file://")
        return cls(text if "://" in text else os.path.normpath(Path(text).expanduser().absolute()))

    def __str__(self) -> str:
        return redact(self.url)

    def __truediv__(self, name: str) -> "Location":
        return Location(f"{self.url.rstrip('/')}/{name}")

    @property
    def name(self) -> str:
        return posixpath.basename(self.url.rstrip("/"))

    @property
    def is_local(self) -> bool:
        return "://" not in self.url

    def open_store(self) -> tuple[fsspec.AbstractFileSystem, str]:
        """The file system and the path within it."""
        protocol = "file" if self.is_local else self.url.partition("://")[0]
        options = _STORE_OPTIONS.get(protocol.replace("s3a", "s3"), {})
        try:
            store, path = fsspec.core.url_to_fs(self.url, use_listings_cache=False, **options)
        except (ImportError, ValueError) as error:
            raise InputError(f"{self}: cannot open this kind of URL. {error}") from None
        return store, path

    def exists(self) -> bool:
        store, path = self.open_store()
        with storage_errors(self):
            return bool(store.exists(path))

    def is_folder(self) -> bool:
        store, path = self.open_store()
        with storage_errors(self):
            return bool(store.isdir(path))

    def size(self) -> int:
        store, path = self.open_store()
        with storage_errors(self):
            return int(store.size(path))

    def children(self) -> list[str]:
        """The names directly inside this folder; none if it does not exist."""
        store, path = self.open_store()
        with storage_errors(self):
            try:
                found = [entry.rstrip("/") for entry in store.ls(path, detail=False)]
            except FileNotFoundError:
                return []
        return sorted(posixpath.basename(entry) for entry in found if entry != path.rstrip("/"))

    def read(self) -> bytes:
        store, path = self.open_store()
        with storage_errors(self):
            return bytes(store.cat_file(path))

    def read_if_present(self) -> bytes | None:
        store, path = self.open_store()
        with storage_errors(self):
            try:
                return bytes(store.cat_file(path))
            except FileNotFoundError:
                return None

    def write(self, content: bytes | memoryview, *, durable: bool = True) -> None:
        """Replace the object in one step, so that a reader sees the old one or the new one.

        A `durable` local file also survives a power cut. Files that can be made again need not.
        """
        store, path = self.open_store()
        with storage_errors(self):
            if self.is_local:
                _replace_file(Path(path), content, durable)
            else:
                store.pipe_file(path, bytes(content))

    def move_to(self, target: "Location") -> None:
        store, path = self.open_store()
        with storage_errors(self):
            if self.is_local:
                Path(path).replace(target.open_store()[1])
            else:
                store.cp_file(path, target.open_store()[1])
                store.rm_file(path)

    def remove(self) -> None:
        """Delete the file or the whole folder, if it is there."""
        store, path = self.open_store()
        with storage_errors(self):
            try:
                if self.is_local:
                    store.rm(path, recursive=True)
                else:  # One by one, since `rm` would read the path as a glob.
                    for found in store.find(path):
                        store.rm_file(found)
            except FileNotFoundError:
                return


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
